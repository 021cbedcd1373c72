"""Eager growth that nobody flagged, beside repetition that looks like it. The leaks last until the program ends."""

import tensorflow as tf

keras = tf.keras
TURNS = 40

ensemble = [keras.Sequential() for _ in range(TURNS)]
shards = tf.data.Dataset.range(1)
for _ in range(TURNS):
    shards = shards.concatenate(tf.data.Dataset.range(1))
bucketed = tf.function(lambda bucket: tf.constant(bucket))
for turn in range(TURNS):
    bucketed(turn % 8)

graph, kept = tf.Graph(), []
scale = tf.function(lambda factor: tf.constant(factor))
for turn in range(TURNS):
    keras.Sequential()  # leak models
    kept.append(tf.compat.v1.Session(graph=graph))  # leak sessions
    scale(turn)  # leak traces

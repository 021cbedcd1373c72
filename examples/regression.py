"""The model of train.py."""

import tensorflow.compat.v1 as tf


class Regression:
    def __init__(self):
        self.x = tf.placeholder(tf.float32, [None])
        self.y = tf.placeholder(tf.float32, [None])
        self.slope = tf.Variable(0.0)
        self.offset = tf.Variable(0.0)
        self.rate = tf.Variable(0.5, trainable=False)
        loss = tf.reduce_mean(tf.square(self.slope * self.x + self.offset - self.y))
        self.step = tf.train.GradientDescentOptimizer(self.rate).minimize(loss)

    def train(self, sess, x, y):
        sess.run(self.step, {self.x: x, self.y: y})

    def set_rate(self, sess, rate):
        sess.run(tf.assign(self.rate, rate))

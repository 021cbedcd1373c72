"""TensorFlow 2.15 keeps each generator that a dataset was made from."""

import numpy as np
import tensorflow as tf

for _ in range(24):
    rows = np.ones((2, 65536), "float32")
    tf.data.Dataset.from_generator(lambda rows=rows: iter(rows), tf.float32)  # leak TFL304

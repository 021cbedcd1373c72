"""Fits a line by gradient descent, in graph mode. Every step is slower than the last."""

import numpy as np
import tensorflow.compat.v1 as tf

from regression import Regression

tf.disable_eager_execution()

inputs = np.linspace(0, 1, 32)
model = Regression()

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(300):
        model.train(sess, inputs, 3 * inputs + 1)
        print(step, sess.run(model.slope + model.offset))
        if step % 10 == 0:
            model.set_rate(sess, 0.5 * 0.999**step)

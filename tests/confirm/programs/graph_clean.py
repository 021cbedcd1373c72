"""Programs that build ops again and again and do not leak, each in a graph of its own."""

import functools
import multiprocessing
import random
import threading

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
STEPS = 40


def train(sess, op):
    for _ in range(STEPS):
        sess.run(op)


def cache_of_three_buckets(sess, x):
    ops = {}
    for step in range(STEPS):
        if step % 3 not in ops:
            ops[step % 3] = x * float(step)  # clean cache_of_three_buckets
        sess.run(ops[step % 3])


def cache_that_fills_late(sess, x):
    @functools.lru_cache(None)
    def scaled(key):
        return x * float(key)  # clean cache_that_fills_late

    for step in range(STEPS):
        sess.run(scaled(step % 24))


def cache_with_random_keys(sess, x):
    keys, ops = random.Random(1), {}
    for _ in range(150):
        key = keys.randrange(50)
        if key not in ops:
            ops[key] = x + float(key)  # clean cache_with_random_keys
        sess.run(ops[key])


def cache_of_callables(sess, x):
    calls = {}
    for step in range(STEPS):
        if step % 6 not in calls:
            calls[step % 6] = sess.make_callable(x - float(step))  # clean cache_of_callables
        calls[step % 6]()


def lazy_set_up(sess, x):
    op = None
    for step in range(STEPS):
        sess.run(x)
        if step >= 10:
            if op is None:
                op = tf.sqrt(x)  # rare lazy_set_up
            sess.run(op)


def never_executed(sess, x):
    for step in range(STEPS):
        if step > STEPS:
            sess.run(x + x)  # rare never_executed


def warm_up(sess, x):
    rate = tf.Variable(0.0)
    for step in range(STEPS):
        if step < 6:
            sess.run(rate.assign(step))  # clean warm_up
        sess.run(x)


def milestones(sess, x):
    rate = tf.Variable(0.0)
    for step in range(STEPS):
        if step in (5, 10, 20):
            sess.run(rate.assign(step))  # clean milestones
        sess.run(x)


def weights_loaded_once(sess, x):
    weights = [tf.Variable(np.zeros((2, 2))) for _ in range(STEPS)]
    for weight in weights:
        sess.run(weight.assign(np.ones((2, 2))))  # clean weights_loaded_once


def weights_converted_and_loaded(sess, x):
    weights = [tf.Variable(np.zeros((2, 2))) for _ in range(STEPS)]
    sess.run(tf.global_variables_initializer())
    for weight in weights:
        value = sess.run(tf.transpose(np.ones((2, 2))))  # clean weights_converted
        feed = tf.placeholder(tf.float64)  # clean weights_fed
        sess.run(weight.assign(feed), {feed: value})  # clean weights_assigned
    train(sess, weights)


def variables_initialized_one_by_one(sess, x):
    for weight in [tf.Variable(0.0) for _ in range(24)]:
        sess.run(tf.variables_initializer([weight]))  # clean variables_initialized_one_by_one


def layerwise_pretraining(sess, x):
    flow = x
    for _ in range(4):
        kernel = tf.Variable(0.5)  # clean pretraining_variable
        loss = tf.square(flow * kernel - flow)  # clean pretraining_loss
        step = tf.train.GradientDescentOptimizer(0.1).minimize(loss, var_list=[kernel])  # clean pretraining_step
        sess.run(kernel.initializer)
        train(sess, step)
        flow = tf.tanh(flow * kernel)  # clean pretraining_output
    train(sess, tf.train.GradientDescentOptimizer(0.1).minimize(flow))


def deep_model_initialized_from_data(sess, x):
    flow = x
    for _ in range(36):
        kernel = tf.Variable(0.5)  # clean deep_variable
        sess.run(kernel.initializer)
        sess.run(kernel.assign(1.0 / sess.run(flow)))  # clean deep_scaling
        flow = flow * kernel  # clean deep_output
    train(sess, flow)


def ensemble_in_one_graph(sess, x):
    members = []
    for _ in range(5):
        weight = tf.Variable(0.5)  # clean ensemble_variable
        members.append(x * weight)  # clean ensemble_member
        sess.run(weight.initializer)
        train(sess, members[-1])
    sess.run(tf.add_n(members))


def towers(sess, x):
    losses = []
    for _ in range(STEPS):
        losses.append(tf.square(x))  # clean towers
    train(sess, tf.add_n(losses))


def table_of_which_little_is_used(sess, x):
    above = []
    for threshold in range(STEPS):
        above.append(x > float(threshold))  # clean table_of_which_little_is_used
    train(sess, above[3])


def model_built_beside_a_running_thread(sess, x):
    done, ran = threading.Event(), threading.Event()

    def keep_running():
        while not done.is_set():
            sess.run(x)
            ran.set()

    runner = threading.Thread(target=keep_running)
    runner.start()
    flow = x
    for _ in range(24):
        flow = tf.tanh(flow)  # clean model_built_beside_a_running_thread
        ran.clear()
        ran.wait()
    done.set()
    runner.join()
    train(sess, flow)


def numbers_and_not_tensors(sess, x):
    for _ in range(STEPS):
        value = sess.run(x)
        value = value + value  # clean numbers_and_not_tensors


def fresh_graphs(*_):
    for _ in range(12):
        with tf.Graph().as_default(), tf.Session() as own:
            for _ in range(10):
                own.run(tf.constant(1.0) * 2.0)  # clean fresh_graphs


def resets():
    for _ in range(STEPS):
        tf.reset_default_graph()
        with tf.Session() as own:
            own.run(tf.constant(1.0) + 2.0)  # clean resets


def in_child():
    with tf.Session() as own:
        own.run(tf.constant(1.0) - 2.0)  # clean child_per_trial


def own_finalize(sess, x):
    sess.graph.finalize()
    try:
        tf.negative(x)
    except RuntimeError:
        return
    raise SystemExit("the program's own finalize() no longer raises")


def main():
    for _ in range(5):
        child = multiprocessing.get_context("fork").Process(target=in_child)
        child.start()
        child.join()
    resets()
    for name, scenario in list(globals().items()):
        if getattr(scenario, "__module__", "") == __name__ and name not in ("main", "in_child", "resets", "train"):
            with tf.Graph().as_default(), tf.Session() as sess:
                scenario(sess, tf.constant(1.0))

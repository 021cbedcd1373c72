"""Leaks, each in a graph of its own. A marker gives the nodes a turn where all versions agree, and the turns."""

import multiprocessing
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
STEPS = 40


def plain(sess, x):
    for _ in range(STEPS):
        sess.run(x + x)  # leak plain 1 40


def every_tenth_step(sess, x):
    for step in range(STEPS):
        sess.run(x)
        if step % 10 == 0:
            sess.run(-x)  # leak every_tenth_step 1 4


def best_so_far(sess, x):
    best = tf.Variable(0.0)
    for step in range(STEPS):
        sess.run(x)
        if step < 25:
            sess.run(best.assign(x))  # leak best_so_far 1 25


def swallowed_error(sess, x):
    for _ in range(STEPS):
        try:
            doubled = x * 2.0  # leak swallowed_error 2 40
        except Exception:
            raise SystemExit("the program saw the finalized graph")
        sess.run(doubled)


def several_lines(sess, x):
    for _ in range(STEPS):
        sess.run(  # leak several_lines 2 40
            tf.sqrt(
                tf.abs(x),
            ),
        )


def computed_name(sess, x):
    for step in range(STEPS):
        sess.run(getattr(tf, ("sin", "cos")[step % 2])(x))  # leak computed_name 1 40


def worker_thread(sess, x):
    def work():
        for _ in range(STEPS):
            sess.run(x * x)  # leak worker_thread 1 40

    worker = threading.Thread(target=work)
    worker.start()
    worker.join()


def thread_per_request(sess, x):
    def handle():
        sess.run(x - x)  # leak thread_per_request 1 40

    for _ in range(STEPS):
        handler = threading.Thread(target=handle)
        handler.start()
        handler.join()


def workers_side_by_side(sess, x):
    together = threading.Barrier(4)

    def work(_):
        op = tf.asinh(x)  # leak workers_side_by_side - 37
        together.wait()
        sess.run(op)
        together.wait()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(STEPS)))


def library_call_in_a_thread(sess, x):
    with ThreadPoolExecutor(1) as pool:
        for _ in range(STEPS):
            sess.run(pool.submit(tf.negative, x).result())  # leak library_call_in_a_thread 1 40


def built_in_one_thread_run_in_another(sess, x):
    orders, ops = queue.Queue(), queue.Queue()

    def produce():
        while orders.get():
            ops.put(tf.square(x))  # leak built_in_one_thread_run_in_another 1 40

    threading.Thread(target=produce).start()
    for _ in range(STEPS):
        orders.put(True)
        sess.run(ops.get())
    orders.put(False)


def generator(sess, x):
    def batches():
        while True:
            yield tf.exp(x)  # leak generator 1 40

    for _, batch in zip(range(STEPS), batches()):
        sess.run(batch)


def recursion(sess, x, left=STEPS):
    sess.run(tf.tanh(x))  # leak recursion 1 39
    if left > 1:
        recursion(sess, x, left - 1)


def session_per_turn(_, x):
    for _ in range(STEPS):
        with tf.Session() as own:
            own.run(tf.sign(x))  # leak session_per_turn 1 40


def callable_per_turn(sess, x):
    for _ in range(STEPS):
        sess.make_callable(tf.floor(x))()  # leak callable_per_turn 1 40


def imported_graph(sess, x):
    definition = sess.graph.as_graph_def()
    for _ in range(STEPS):
        tf.import_graph_def(definition)  # leak imported_graph 1 40
        sess.run(x)


def chain(sess, x):
    total = x
    for _ in range(STEPS):
        total = total + x  # leak chain 1 40
        sess.run(total)


def growing_fetch_list(sess, x):
    fetches = []
    for _ in range(STEPS):
        fetches.append(tf.round(x))  # leak growing_fetch_list 1 40
        sess.run(fetches)


def weights_loaded_on_every_step(sess, x):
    weights = [tf.Variable(0.0) for _ in range(5)]
    for step in range(8):
        for weight in weights:
            sess.run(weight.assign(step))  # leak weights_loaded_on_every_step 2 40


def variable_and_saver_per_trial(sess, x):
    for _ in range(STEPS):
        fresh = tf.Variable(1.0)  # leak variable_and_saver_per_trial - 40
        sess.run(fresh.initializer)
        tf.train.Saver([fresh])  # leak saver - 40


def short_leak_then_a_long_clean_loop(sess, x):
    for _ in range(24):
        sess.run(tf.ceil(x))  # leak short_leak_then_a_long_clean_loop 1 24
    for _ in range(500):
        sess.run(x)


def iterator_per_epoch(sess, x):
    iterator = tf.data.make_one_shot_iterator(tf.data.Dataset.range(1000))
    for _ in range(24):
        batch = iterator.get_next()  # leak iterator_per_epoch 1 24
        for _ in range(5):
            sess.run(batch)


def never_run(sess, x):
    counter = tf.Variable(0.0)
    sess.run(counter.initializer)
    for _ in range(STEPS):
        counter.assign_add(1.0)  # leak never_run - 40
    sess.run(counter)


def never_run_between_rare_runs(sess, x):
    for step in range(STEPS):
        tf.summary.scalar("x", x)  # leak never_run_between_rare_runs - -
        if step % 10 == 9:
            sess.run(x)


def hook(_, x):
    class Logger(tf.train.SessionRunHook):
        def before_run(self, context):
            return tf.train.SessionRunArgs(tf.log(x))  # leak hook 1 40

    with tf.train.MonitoredSession(hooks=[Logger()]) as monitored:
        monitored.graph._unsafe_unfinalize()
        for _ in range(STEPS):
            monitored.run(x)


def in_child():
    with tf.Graph().as_default(), tf.Session() as sess:
        x = tf.constant(np.ones(2))
        for _ in range(STEPS):
            sess.run(x / x)  # leak child_process 1 40


def fork():
    """Before any session: TensorFlow's threads do not survive a fork."""
    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()


def main():
    for name, scenario in list(globals().items()):
        if getattr(scenario, "__module__", "") == __name__ and name not in ("main", "fork", "in_child"):
            with tf.Graph().as_default(), tf.Session() as sess:
                scenario(sess, tf.constant(1.0))

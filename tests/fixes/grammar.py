"""Random loops made of the shapes that the safe fix cures, mixed with the hazards that it must respect."""

from __future__ import annotations

from random import Random
from textwrap import indent

from tests.fixes.harness import GRAPH_PRELUDE
from tests.fixes.pruning import names_in, needed

SET_UP = """\
import argparse, functools, operator, sys, types
x = tf.Variable(3.0)
y = tf.constant(4.0)
z = tf.constant(9.0)
ticks = tf.Variable(0.0)
tick = tf.assign_add(ticks, 1.0)
bump = tf.assign_add(x, 1.0)
grid = tf.constant([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
row = tf.ones([STEPS])
queue = tf.FIFOQueue(400, tf.float32, shapes=[[]])
stream = tf.data.make_one_shot_iterator(tf.data.Dataset.range(400))
terms, scale, data, table = [y], 2.0, np.ones(2, np.float32), {"scale": 2.0}
alias, view, operand, kept = terms, data[:1], y, []
off, on = STEPS < 0, STEPS >= 0
maybe = z if STEPS > 1 else None
if STEPS:
    optional = tf.constant(5.0)
class Box:
    def __init__(self):
        self.item, self.rate = y, 1.0
    def swap(self):
        self.item = z
    def decay(self):
        self.rate *= 0.5
box = Box()
same_box = box
def rescale():
    global scale
    scale += 1
def grow(items):
    items.append(z)
def noisy():
    print("asked")
    return y
def doubled(tensor):
    return tensor * 2
def show(tensor):
    print(sess.run(tensor))
hooks = [rescale]
options = dict(data=data, scale=2.0)
settings = argparse.Namespace(rate=1.0)
holder = types.SimpleNamespace(values=data)
steps_taken = []
def count(value):
    steps_taken.append(1)
    return np.float32(len(steps_taken))
def write(value):
    with open("reading.txt", "w") as file:
        file.write(str(value))
def scaled():
    return sess.run(x * settings.rate)
def drift():
    while True:
        data[0] += 1
        yield
drifting = drift()
def scoped(steps):
    for each in range(steps):
        with tf.control_dependencies([tick] * (each % 2)):
            yield each
class Halver:
    def __iadd__(self, other):
        box.rate *= 0.5
        return self
halvers = [Halver()]
frozen = tf.Variable(1.0, trainable=bool(STEPS))
whole = tf.constant([1, 2]) if not STEPS else tf.constant([1.0, 2.0])
"""
STARTERS = {
    "x": "x.initializer",
    "ticks": "ticks.initializer",
    "frozen": "frozen.initializer",
    "queue": "queue.enqueue_many(tf.range(400.0))",
}
TENSORS = ["x", "y", "z", "x", "y", "operand", "box.item", "tf.add_n(terms)", "grid[0, 1]", "doubled(x)"]
NUMBERS = ["2", "0.5", "3", "scale", "box.rate", 'table["scale"]', "data", "len(terms)"]
NUMBERS += ["settings.rate", 'options["data"]', "holder.values"]
RISKY = [
    "(x * step)",
    "noisy()",
    "optional",
    "row[0]",
    "(y * (1.0 / STEPS))",
    "tf.random.uniform([], seed=3)",
    "tf.reduce_sum(tf.nn.top_k(row, 2).values)",
    "tf.reduce_sum(whole * 0.5)",
    "tf.reduce_sum(row + tf.ones([max(STEPS, 2)]))",
    "tf.py_func(count, [y], tf.float32, stateful=False)",
    "tf.py_func(count, [y], tf.float32)",
    "reading",
    "queue.dequeue()",
    "tf.cast(stream.get_next(), tf.float32)",
]
# Each of these may be run once by a turn, as a whole fetch.
ACTIONS = [
    "x.assign_add(2.0)",
    "tf.assign(x, y)",
    "queue.dequeue()",
    "stream.get_next()",
    "tf.global_variables_initializer()",
    "tf.variables_initializer([x])",
    "tf.train.GradientDescentOptimizer(0.125).minimize(tf.square(frozen))",
    "tf.size(tf.constant(['w%d' % each for each in range(step)]))",
    "tf.train.GradientDescentOptimizer(0.125).minimize(tf.square(x - y))",
    "tf.data.make_one_shot_iterator(tf.data.Dataset.range(9)).get_next()",
]
DISTURBANCES = [
    "operand = z",
    "rescale()",
    "hooks[0]()",
    "alias.append(z)",
    "grow(terms)",
    "terms[0] = z",
    "view += 1",
    "data[1] = step",
    'table["scale"] += 1',
    "box.swap()",
    "same_box.item = z",
    "box.decay()",
    'options["data"] -= 0.25',
    "np.add(view, 1, out=view)",
    "holder.values.fill(step)",
    "operator.setitem(table, 'scale', step)",
    "getattr(box, 'dec' + 'ay')()",
    "setattr(settings, 'rate', step)",
    "vars(settings).update(rate=step)",
    "settings.rate *= 0.5",
    "globals()['scale'] = step",
    "functools.partial(grow, terms)()",
    "list(map(grow, [alias]))",
    "next(drifting)",
    "halvers[0] += 1",
    "write(step)",
    "print(scaled())",
    "late = tf.Variable(7.0)\nsess.run(tf.global_variables_initializer())\nprint(sess.run(late))",
    "if step == 1:\n    continue",
    "if step == 2:\n    break",
]
# The names `a` and `b` stand for two expressions, and `n` for a name of this statement's own.
USES = [
    "print(sess.run({a}))",
    "print(sess.run([{a}, {b}]))",
    'print(sorted(sess.run({{"a": {a}, "b": y}}).items()))',
    "print(({a}).eval(session=sess))",
    "# About {n}.\n{n} = {a}  # and more\nprint(sess.run({n}))",
    "{n} = {a}\n{n}_next = {n} + y\nprint(sess.run({n}_next * 2))",
    "{n} = {a}\n{n} = {n} + 1\nprint(sess.run({n}))",
    "print(sess.run(result))\nresult = {a}",
    "result = {a}\nprint(sess.run(result))",
    "kept.append({a})\nprint(np.sum([np.sum(each) for each in sess.run(kept)]))",
    "print(np.sum(sess.run([{a} for _ in range(2)])))",
    "print([sess.run({a}) for _ in range(STEPS)])",
    "show({a})",
    "print(sess.run(\n    {a},  # wanted\n))",
    "with tf.control_dependencies([tick]):\n    {n} = tf.identity({a})\nprint(sess.run({n}))",
    'with tf.name_scope("turn_%d" % step):\n    {n} = {a}\nprint({n}.name, sess.run({n}))',
    'with tf.device("/cpu:0"):\n    print(sess.run({a}))',
    "try:\n    {n} = tf.matmul(grid, grid)\nexcept ValueError:\n    {n} = {a}\nprint(sess.run({n}))",
    "if maybe is not None:\n    print(sess.run(maybe + {a}))",
    "if off:\n    print(sess.run(tf.matmul(grid, grid)))",
    "{n} = {a}\n{n} += {b}\nprint(sess.run({n}))",
    "{n} = {a}\nif step % 2:\n    {n} *= 2\nprint(sess.run({n} + 1))",
    "{n}, {n}_other = {a}, {b}\nprint(sess.run({n} - {n}_other))",
    "{n}, {n}_spread = tf.nn.moments(grid[:, :2] * ({a}), [0])\nprint(sess.run({n} + {n}_spread))",
    "{n} = {a}; {n}_next = {n} * 2; print(sess.run({n}_next))",
    '{n} = {{"y": y}}\n{n}["a"] = {a}\nprint(sorted(sess.run({n}).items()))',
    "{n} = [tf.square(each) for each in (x, z)]\n{n}.append({a})\nprint(sess.run({n}))",
    "box.last = {a}\nprint(sess.run(box.last))",
    "print(rescale(), [sess.run({a}) for _ in range(2)])",
]
BLOCKS = ["if step % 2 == 0:", "if on:", "if off:", "for inner in range(2):", "with sess.as_default():"]
LOOPS = [
    "for step in scoped(STEPS):\n{body}",
    "for step in range(3):\n{body}",
    "for step in range(STEPS):\n{body}",
    "for step in range(STEPS):\n{body}\nelse:\n    print('done')",
    "step = -1\nwhile step + 1 < STEPS:\n    step += 1\n{body}",
    "step = -1\nwhile True:\n    step += 1\n    if step >= STEPS:\n        break\n{body}",
    "step = -1\nwhile sess.run(ticks < 99) and step + 1 < STEPS:\n    step += 1\n{body}",
    "for epoch in range(2):\n    for step in range(STEPS):\n{inner}\n    sess.run(bump)",
]
FRAMES = [
    "{loop}",
    "{loop}",
    "def main():\n    global operand, view, result\n{inside}\nmain()",
    "class Job:\n    def work(self):\n        operand, result, view = y, y, data[1:]\n{deeper}\nJob().work()",
]


ENDINGS = [""] * 10 + [
    "tf.square(z * 3)\nprint(sess.run('Square:0'))\n",
    "late = tf.negative(z)\nprint(late.name)\n",
]
# Programs that change the default graph, in each of the ways that there are to say so.
SWITCHES = [
    ("from tensorflow.compat.v1 import reset_default_graph as renew", "range(3)", "renew()\ns = tf.Session()"),
    ("renewers = [tf.reset_default_graph]", "range(3)", "renewers[0]()\ns = tf.Session()"),
    (
        "import functools\nrenew = functools.partial(tf.keras.backend.clear_session)",
        "range(3)",
        "renew()\ns = tf.Session()",
    ),
    ("", "range(3)", "getattr(tf, 'reset_' + 'default_graph')()\ns = tf.Session()"),
    ("options = lambda: dict(graph=tf.Graph())", "range(3)", "s = tf.InteractiveSession(**options())"),
    (
        "def graphs():\n    for _ in range(3):\n        with tf.Graph().as_default():\n            yield",
        "graphs()",
        "s = tf.Session()",
    ),
    (
        "def opened():\n    for _ in range(3):\n        s = tf.Session(graph=tf.Graph())\n"
        "        with s:\n            yield s",
        "opened()",
        "s = trial",
    ),
    ("", "range(3)", "s = tf.Session()"),
]
FREE_OPS = ["tf.range(3) * 2", "tf.ones([2]) + 1", "tf.constant(2.0) * step", "tf.reduce_sum(tf.eye(STEPS))"]


def _switching(random: Random) -> str:
    set_up, trials, renewal = random.choice(SWITCHES)
    loop = f"for step in range(STEPS):\n    print(s.run({random.choice(FREE_OPS)}))"
    closing = "\ns.close()" if "Interactive" in renewal else ""
    body = indent(f"{renewal}\n{loop}{closing}", " " * 4)
    return f"{GRAPH_PRELUDE}{set_up}\nfor trial in {trials}:\n{body}\n"


def program(seed: int) -> tuple[str, int]:
    """A program, and the number of steps for which to run it."""
    random = Random(seed)
    if random.random() < 0.05:
        return _switching(random), random.choice([0, 3])
    statements = [_statement(random, f"op_{number}") for number in range(random.randint(1, 3))]
    statements += random.sample(DISTURBANCES, random.choice([0, 0, 1, 1, 2]))
    statements.append("sess.run(bump)")
    random.shuffle(statements)
    body = "\n".join(statements)
    loop = random.choice(LOOPS).format(body=indent(body, " " * 4), inner=indent(body, " " * 8))
    frame = random.choice(FRAMES).format(loop=loop, inside=indent(loop, " " * 4), deeper=indent(loop, " " * 8))
    seeding = "tf.set_random_seed(5)\n" if random.random() < 0.15 else ""
    ending = "print(sess.run(tf.random.uniform([])))\n" if seeding and random.random() < 0.7 else ""
    ending += random.choice(ENDINGS)
    # One read of a file is enough to put the ops of a whole program in doubt, so most have none.
    reading = 'write(0)\nreading = tf.strings.to_number(tf.read_file("reading.txt"))\n' if "reading" in body else ""
    rest = f"{reading}result = y\n{frame}\nprint(sess.run([x, ticks]), sess.run(result))\n{ending}"
    steps = random.choice([0, 3, 3, 3, 4])
    set_up = SET_UP if random.random() < 0.1 else needed(SET_UP, rest)
    starters = ", ".join(STARTERS[name] for name in sorted(names_in(set_up) & set(STARTERS)))
    return f"{GRAPH_PRELUDE}{seeding}{set_up}sess = tf.Session()\nsess.run([{starters}])\n{rest}", steps


def _statement(random: Random, name: str) -> str:
    if random.random() < 0.2:
        statement = f"print(sess.run({random.choice(ACTIONS)}))"
    else:
        # Two ops that draw from one queue in one run would race, so only `a` may be stateful.
        statement = random.choice(USES).format(a=_expression(random, 2, 0.2), b=_expression(random, 1, 0), n=name)
    return f"{random.choice(BLOCKS)}\n{indent(statement, ' ' * 4)}" if random.random() < 0.3 else statement


def _expression(random: Random, depth: int, risk: float) -> str:
    if depth > 1 and random.random() < 0.4:
        left = f"({_expression(random, depth - 1, risk)})"
    else:
        left = random.choice(RISKY if random.random() < risk else TENSORS)
    if random.random() < 0.3:
        return f"{random.choice(['tf.square', 'tf.negative', 'tf.reduce_sum'])}({left})"
    return f"{left} {random.choice('+-*')} {random.choice(TENSORS + NUMBERS)}"

"""Programs of extreme shape. Work is counted in expressions evaluated, which a slow machine does not change."""

import json

import pytest

from tests.analysis.snippets import lint, write
from tests.fronts import SETUP, notebook
from tfleaklint.analysis import program

LOOP = "for step in range(1000):\n    sess.run({})\n"


def chain(size):
    calls = "".join(f"def f{n}(t):\n    return f{n + 1}(t)\n" for n in range(size))
    return {"main.py": f"{SETUP}{calls}def f{size}(t):\n    return t + 1\n" + LOOP.format("f0(x)")}


def doubling_paths(size):
    calls = "".join(f"def f{n}(t):\n    f{n + 1}(t)\n    return f{n + 1}(t)\n" for n in range(size))
    return {"main.py": f"{SETUP}{calls}def f{size}(t):\n    return sess.run(t + 1)\n" + LOOP.format("x, f0(x)")}


def doubling_loops(size):
    turn = "    for i in range(int(input())):\n        {0}(t)\n"
    calls = "".join(f"def f{n}(t):\n" + 2 * turn.format(f"f{n + 1}") for n in range(size))
    return {"main.py": f"{SETUP}{calls}def f{size}(t):\n    sess.run(t + 1)\nf0(x)\n"}


def doubling_closures(size):
    maker = "def f{0}(t):\n    def inner():\n        return f{1}(t)\n    inner()\n    return inner()\n"
    calls = "".join(maker.format(n, n + 1) for n in range(size))
    return {"main.py": f"{SETUP}{calls}def f{size}(t):\n    return sess.run(t + 1)\n" + LOOP.format("x, f0(x)")}


def mutual_recursion(size):
    body = "    if input():\n        return t + 1\n    return f{}(f{}(t))\n"
    calls = "".join(f"def f{n}(t):\n" + body.format((n + 1) % size, (n * 7) % size) for n in range(size))
    return {"main.py": SETUP + calls + LOOP.format("f0(x)")}


def import_cycle(size):
    module = "import main\nimport m{1}\nfrom m{1} import *\ndef f{0}(t):\n    return m{1}.f{1}(t)\n"
    files = {f"m{n}.py": module.format(n, n + 1) for n in range(size)}
    files[f"m{size}.py"] = f"from m0 import *\ndef f{size}(t):\n    return t + missing\n"
    return files | {"main.py": f"from m0 import f0\n{SETUP}" + LOOP.format("f0(x)")}


def star_imports(size):
    """Every module takes everything from the package, which takes everything from every module."""
    module = "from . import *\nfrom .m{1} import *\nfrom .m{2} import *\ndef f{0}(t):\n    return abs(t)\n"
    files = {f"pack/m{n}.py": module.format(n, (n + 1) % size, (n + 2) % size) for n in range(size)}
    files["pack/__init__.py"] = "".join(f"from .m{n} import *\n" for n in range(size))
    return files | {"main.py": f"from pack import *\n{SETUP}" + LOOP.format("f0(x)")}


def inheritance(size):
    step = "class C{}(C{}):\n    def get(self, t):\n        return super().get(t)\n"
    classes = "".join(step.format(n + 1, n) for n in range(size))
    base = "class C0:\n    def get(self, t):\n        return t + 1\n"
    return {"main.py": f"{SETUP}{base}{classes}it = C{size}()\n" + LOOP.format("it.get(x)")}


def branches(size):
    tests = "".join(f"    elif kind == {n}:\n        size = {n}\n" for n in range(size))
    return {"main.py": f"{SETUP}while True:\n    kind = int(input())\n    if not kind:\n        pass\n{tests}"
                       "    else:\n        sess.run(x + y)\n"}  # fmt: skip


def long_sum(size):
    return {"main.py": SETUP + LOOP.format(" + ".join(["x"] * size))}


def long_file(size):
    return {"main.py": SETUP + "".join(f"t{n} = tf.nn.relu(x * {n})\n" for n in range(size)) + LOOP.format("x + y")}


@pytest.fixture
def evaluations(monkeypatch):
    count = [0]

    def counting(handler):
        def counted(machine, node):
            count[0] += 1
            assert count[0] < 3_000_000
            return handler(machine, node)

        return counted

    monkeypatch.setattr(program, "_EXPRESSIONS", {kind: counting(each) for kind, each in program._EXPRESSIONS.items()})
    return count


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        (chain, 1000),
        (doubling_paths, 200),
        (doubling_loops, 200),
        (doubling_closures, 200),
        (mutual_recursion, 200),
        (import_cycle, 200),
        (star_imports, 40),
        (inheritance, 200),
        (branches, 500),
        (long_sum, 500),
        (long_file, 50_000),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_the_leak_is_found_with_work_that_grows_with_the_code(tmp_path, evaluations, shape, size):
    work = []
    for part in (size // 2, size):
        folder, evaluations[0] = tmp_path / str(part), 0
        findings = lint(folder, write(folder, shape(part)))
        assert {(name, code < "TFL105") for name, _, code, _ in findings} == {("main.py", True)}
        work.append(evaluations[0])
    assert work[1] <= 2.5 * work[0]


def test_a_notebook_full_of_images(tmp_path):
    book = json.loads(notebook(SETUP, LOOP.format("x + y")))
    image = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "iVBORw0K" * 125_000}}
    book["cells"][0]["outputs"] = [image] * 50
    assert lint(tmp_path, write(tmp_path, {"lab.ipynb": json.dumps(book)})) == [("lab.ipynb", 2, "TFL102", False)]

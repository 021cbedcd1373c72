import ast
import subprocess
import sys

import pytest

from tests.source.helpers import code_cell, notebook, only_problem, places, renamed, script
from tfleaklint.source import limits

# As the engine reads: with a large stack, and a recursion limit that guards nothing.
READER = """
import sys, threading
from tfleaklint.source import read_source

def read():
    for text in sys.stdin.read().split("\\0"):
        source = read_source("a.ipynb" if text.startswith('{"') else "a.py", text.encode())
        print(source.problems[0].message if source.problems else "read")

sys.setrecursionlimit(1_000_000)
threading.stack_size(int(sys.argv[1]) << 20)
threading.Thread(target=read).start()
"""
NEWER = "x = t'{a}'; "


def shapes(size):
    chains = ["a" + "+a" * size, "a" + ".f()" * size, "-" * size + "a", "a if b else " * size + "c"]
    chains += ["lambda a, b: " * size + "c"]
    branches = "if a:\n  {}pass\n" + "elif a:\n  pass\n" * size
    texts = [start + chain for start in ("", "print 1; ", NEWER) for chain in chains]
    return [*texts, *map(branches.format, ("", "print 1; ", NEWER)), f"f'{{{chains[0]}}}'"]


def outcomes(texts, stack_megabytes):
    command = [sys.executable, "-c", READER, str(stack_megabytes)]
    result = subprocess.run(command, input="\0".join(texts), capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stderr) == (0, "")
    lines = result.stdout.splitlines()
    assert len(lines) == len(texts)
    return lines


def test_500_terms_and_branches_work_in_every_dialect():
    assert set(outcomes(shapes(500), 512)) == {"read"}


def test_past_the_limit_is_a_problem_and_never_a_crash():
    texts = [
        *shapes(10_000),
        "a" + "+a" * 1_000_000,
        "a" + '+"""\ndef"""' * 200_000,
        'f"{' * 10_000 + "a" + '}"' * 10_000,
    ]
    texts += ["[" * 100_000, NEWER + "[" * 3000 + "]" * 3000, '{"cells":' + "[" * 1_000_000]
    for outcome in outcomes(texts, 8):
        assert "nested" in outcome or "brackets are open" in outcome


def test_the_depth_limit_is_where_it_is_stated():
    assert outcomes(["a" + "+a" * (limits.MAX_DEPTH + extra) for extra in (-10, 10)], 512) == [
        "read",
        "this file was not checked: the code is nested more than 2,000 levels deep",
    ]


def test_50_000_lines():
    source = script("a = f(b, c[0]) + d.e\n" * 49_999 + "x  # noqa\n")
    assert source.span(source.tree.body[-1]).line == 50_000
    assert source.silenced("TFL101", None, 50_000)


def test_a_long_flat_list_is_not_deep():
    source = script("a = [" + "-1.5, f(b), " * 10_000 + "]")
    assert isinstance(source.tree.body[0].value, ast.List)


def test_a_50_megabyte_notebook():
    images = [{"output_type": "display_data", "data": {"image/png": "iVBO" * 250_000}}] * 50
    source = notebook(code_cell("a", outputs=images), "x")
    assert len(source.content) > 50_000_000
    assert places(source) == [(2, 1, 1)]
    assert renamed(source, "y") == source.content.replace(b'"x"', b'"y"')


@pytest.mark.parametrize("read", [script, notebook])
def test_too_much_code(read):
    assert "limit of 10 MB" in only_problem(read("#" * (limits.MAX_CODE_SIZE + 1))).message

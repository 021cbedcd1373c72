"""Whatever the text, reading it ends in a tree whose positions are true, or in a TFL901 that lies in the text."""

import ast

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.source.helpers import names, notebook, script, seeded

PIECES = [
    *("print ", "exec ", "raise ", "except ", "try:", "lambda ", "def f(", " for ", " in ", "if ", "async ", "True"),
    *("`", "<>", ">>", "0777", "1L", "ur", "b'é'", "'\\N'", "type ", "f'{", "t'", "}'", "'", '"""', "\\", "*"),
    *("%", "%%", "!", "?", "%time ", "%%time", "%timeit -n1 ", ">>> ", "pip ", "# noqa", "#", "@"),
    *("(", ")", "[", "]", "{", "}", ",", ":", ";", "=", ".", " ", "\t", "\f", "\n", "\r", "\n  ", " é ", " x ", " x "),
]
LINES = [
    "print x, `x`",
    "a = %time f(x)",
    "def f((a, b)): x",
    "if x:\n\tx",
    "type A = f'{x}'",
    "[a for a in x, x]",
    "!a",
]


def check(source):
    for problem in source.problems:
        assert problem.span.column <= len(source.line_text(problem.span.cell, problem.span.line)) + 1
        source.silenced("TFL901", problem.span.cell, problem.span.line)
    for node in ast.walk(source.tree):
        span = source.span(node)
        assert span.end_column <= len(source.line_text(span.cell, span.end_line)) + 1
    assert all(source.text(node) == "x" for node in names(source))
    assert "noqa" in source.line_text(None, 1) or not source.silenced("E501", None, 1)


@settings(seeded, max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_token_soup(text):
    check(script(text))
    check(notebook("x", text))


@settings(seeded, max_examples=600)
@given(st.lists(st.sampled_from(LINES), min_size=1, max_size=3), st.integers(0, 60), st.sampled_from(PIECES))
def test_nearly_valid_text(lines, offset, piece):
    text = "\n".join(lines)
    offset %= len(text)
    check(script(text[:offset] + piece + text[offset:]))
    check(notebook("x", text[:offset] + piece + text[offset + 1 :]))

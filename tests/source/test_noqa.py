import io
import tokenize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.source.helpers import notebook, script, seeded

CODES = ["TFL101", "TFL102", "TFL201"]


def silenced_lines(text, code="TFL101"):
    source = script(text)
    return [line for line in range(1, text.count("\n") + 2) if source.silenced(code, None, line)]


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("# noqa", CODES),
        ("#NOQA", CODES),
        ("# noqa:", CODES),
        ("# noqa - it runs twice", CODES),
        ("# type: ignore # noqa", CODES),
        ("# noqa: TFL101,TFL2", ["TFL101", "TFL201"]),
        ("#noqa : tfl102 , E501  TFL201 since TFL101 is fine", ["TFL102", "TFL201"]),
        ("# noqa:TFL1", ["TFL101", "TFL102"]),
        ("# noqa: TFL", CODES),
        ("# noqa TFL102", ["TFL102"]),
        ("# noqa: op-in-fetch", ["TFL102"]),
        ("# noqa: E501 # noqa: TFL201", ["TFL201"]),
        ("# noqa: E501", []),
        ("# noqa E501", []),
        ("# noqa: T", []),
        ("# noqa: unused-import", []),
        ("# noqa: TFL1011", []),
        ("# noqanything", []),
        ("# we never write noqa", []),
        ("# ruff: noqa", []),
    ],
)
def test_codes(comment, expected):
    assert [code for code in CODES if silenced_lines(f"f()  {comment}\ng()", code) == [1]] == expected


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("a\nf(1,\n  2,  # noqa\n  3)\nb", [2, 3, 4]),
        ("a = 1 + \\\n  '''\n'''  # noqa\nb", [1, 2, 3]),
        ("for a in (1,\n  2):  # noqa\n  b", [1, 2]),
        ("for a in b:\n  c  # noqa\n  d", [2]),
        ("a\n@b  # noqa\n@c\ndef f():\n  d", [2, 3, 4]),
        ("a\n# noqa\nb", [2]),
        ("a = '# noqa'\nb = '''\n# flake8: noqa\n'''", []),
        ('a = f"{b["# noqa"]:#x}"\nc = f"{d["("]}"  # noqa\ne', [2]),
        ("print 'a', \\\n  `b`  # noqa\nc", [1, 2]),
        ("f(\nb  # noqa\nc", [2]),
    ],
)
def test_reach(text, lines):
    assert silenced_lines(text) == lines


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("# flake8: noqa", CODES),
        ("#TFLeakLint:NOQA", CODES),
        ("# tfleaklint: noqa: TFL2, TFL101", ["TFL101", "TFL201"]),
        ("# flake8: noqa: E501", []),
    ],
)
def test_whole_file(comment, expected):
    assert [code for code in CODES if script(f"a\n{comment}\n").silenced(code, None, 1)] == expected
    assert [code for code in CODES if notebook(comment, "a").silenced(code, 2, 1)] == expected


def test_cells_do_not_share_lines():
    source = notebook("a", "!echo it's\n%time b  # noqa", "c\nd")
    assert [(cell, line) for cell in (1, 2, 3) for line in (1, 2) if source.silenced("TFL101", cell, line)] == [(2, 2)]


STRINGS = [
    "'# noqa'",
    '"\\"# noqa"',
    "'''\n# noqa\n'''",
    r"r'\' # noqa'",
    "f'{a:#x} {{# noqa'",
    "'\\\\'",
    "'\\\n# noqa'",
]
ITEMS = st.tuples(st.sampled_from(STRINGS), st.sampled_from([", ", ",\n", ", \\\n", ", # noqa\n", ", # it's\n"]))
STATEMENTS = st.tuples(st.lists(ITEMS, max_size=3), st.sampled_from(["\n", "  # noqa\n", "  # (\n"]))


@seeded
@given(st.lists(STATEMENTS, max_size=4))
def test_agrees_with_the_standard_tokenizer(statements):
    text = "".join(f"f({''.join(map(''.join, items))}){end}" for items, end in statements)
    expected, first, is_marked = [], 1, False
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        is_marked |= (token.type, token.string) == (tokenize.COMMENT, "# noqa")
        if token.type == tokenize.NEWLINE:
            expected += range(first, token.start[0] + 1) if is_marked else []
            first, is_marked = token.start[0] + 1, False
    assert silenced_lines(text) == expected

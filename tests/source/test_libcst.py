"""The libcst front end gives the tree that CPython's parser gives, and reads what that parser refuses."""

import ast
from pathlib import Path

import pytest

from tests.source.helpers import notebook, only_problem, place, places, script
from tfleaklint.source.cst import parse_with_libcst

TESTS = Path(__file__).parents[1]
PROGRAMS = [Path(__file__).with_name("grammar.txt"), *sorted((TESTS / "cases" / "graph").glob("*/main.py"))[::4]]

NEWER = [
    'a = f"{d["k"]} {f"{x}"}"',
    "a = f'{\n    x  # why\n}'",
    "a = f'{'\\n'.join(x)}'",
    "a = t'{x!r:>{width}} and' t'{b=}'",
    "type Pair[T: int, *Ts, **P] = tuple[T, x]",
    "def f[T = int, *Ts = *tuple[int]](a: T, *b: *Ts): return x",
    "@dec\nclass A[T](B):\n    def f(self):\n        return 'é', x",
    "try: pass\nexcept* OSError as e: x",
    "a[*x, 1]",
    "type A[**\n  P] = x",
    "lazy from a import b; x",
    "[*a for a in x]",
    "{**a for a in x}",
]


def dump(tree):
    """Python's releases disagree about where an f-string's own parts lie, and about its empty ones."""
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            node.values = [part for part in node.values if getattr(part, "value", None) != ""]
            for part in [*node.values, *(getattr(part, "format_spec", None) for part in node.values)]:
                if part is not None:
                    part.lineno = part.col_offset = part.end_lineno = part.end_col_offset = 0
    return ast.dump(tree, include_attributes=True, indent=1).splitlines()


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.parent.name)
def test_both_parsers_give_one_tree(path):
    code = path.read_text(encoding="utf-8")
    assert dump(parse_with_libcst(code)) == dump(ast.parse(code))


@pytest.mark.parametrize("code", NEWER)
def test_newer_grammar_on_any_host(code):
    text = f"import a\n\n{code}\nlast = 1\n"
    offset = text.rindex("x")
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    source = script(text)
    assert (source.problems, source.python2) == ((), False)
    assert places(source) == [(None, line, column)]
    assert source.span(source.tree.body[-1]).line == text.count("\n")
    assert places(notebook("a", f"!ls\n{text}")) == [(2, line + 1, column)]


@pytest.mark.parametrize(
    ("code", "line", "column", "cause"),
    [
        ("a = t'{b}'\n\nif a:\nb\n", 4, 1, "after 'if' statement on line 3"),
        ("def f():\n  a = f'{b}'\n  c = <d>\n", 3, 7, "at `<`"),
        ("def f():\n  a = t'{b}'\n  c = <d> + e\n  g\n", 3, 7, "invalid syntax"),
        ("def f():\n  a = t'{b}'\n  c =\n  g\n", 3, 6, "invalid syntax"),
        ("def f():\n  a = t'{b}'\n  c = 'd\n  g\n", 3, 7, "unterminated string"),
    ],
)
def test_the_error_is_the_real_one_and_not_the_newer_grammar(code, line, column, cause):
    problem = only_problem(script(code))
    assert place(problem.span) == (None, line, column)
    assert cause in problem.message


@pytest.mark.parametrize(
    "code", ["f(f'{a}') = 1", "f'{a!z}'", "f'{a}' b'c'", "f(a=1, f'{b}')", "f'{a b}'", "f'\\N{?}'"]
)
def test_libcst_lets_nothing_broken_through(code):
    assert only_problem(script(code)).span.line == 1


@pytest.mark.parametrize("code", ["def f[T]():\n  a\n  c = (d e)\n  g\n", "class A[T]:\n    a\n  b\n"])
def test_an_error_that_only_libcst_reaches_has_its_line(code):
    assert only_problem(script(code)).span.line == 3

"""Fragments give the nodes that `ast` does, and a change to one edits nothing else."""

import ast
import json
import random
from pathlib import Path

import libcst as cst
import pytest

from tfleaklint.source import read_source
from tfleaklint.syntax.fragments import Fragment, FragmentError, Fragments

PYTHON3 = '''\
import os, a.b as c
@first
@ (
  second(1))
async def f(p, /, q=lambda z=1: z, *r, s: int = 2, **t) -> None:
    """Größe
    # not a comment"""
    # A comment.
    if p: q(1); r(2)  # two
    elif (q):
        x = [i async for i in r if i] ; y = x[1:2, ::3], *r;
    elif s: pass
    else:
        print(f"{p + q!r:>{s}} é {q(1)}" f"""
  {r[0] = } {f'{p}'} {p, q}""", sum(i for i in r), *r, k=(yield), **t)
    try:
        with a as b, (c): \\
            d = 1 + \\
              2
    except (E, F) :
        raise G from None
    finally:
\f        del p, (q)
    while p and q and not r:
        p = {1: 2, **t}, {3}, (4,), ((5)), -6j, ...

for k in (1,
          2):  # header
\tclass A(B, m=1): z: int = (w := 3)
match k:
    case [1, *_] if k > 1 < 2:
        k += 1
k.end'''
PYTHON2 = """\
def f(a, (b, c)):
\tif a <> 0777:
\t\tprint >>out, `a`, 10L, ur"x"
                print "mixed", g(a),
\ttry: exec "a" in b
\texcept E, e:
\t\traise E, "m"
"""
CELLS = ["%%time\nfor a in b:\n    !ls -l\n    c = !pwd\n    %time d(a)", "  e = 1\n  if e:\n      g(e)\n", "h(1)"]


def read(text, name="main.py"):
    source = read_source(f"/{name}", text.encode())
    assert not source.problems
    return source


def notebook():
    cells = [{"cell_type": "code", "metadata": {}, "outputs": [], "source": each} for each in CELLS]
    return read(json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}), "lab.ipynb")


def with_mixed_line_ends(text, seed):
    choose = random.Random(seed).choice
    return "".join(line.replace("\n", choose(["\n", "\r\n"])) for line in text.replace("\n", "\n\0").split("\0"))


SOURCES = {
    "python 3": lambda: read(PYTHON3),
    "mixed line ends": lambda: read(with_mixed_line_ends(PYTHON3, 1)),
    "carriage returns": lambda: read(PYTHON3.replace("\n", "\r")),
    "python 2": lambda: read(PYTHON2),
    "notebook": notebook,
}
every_source = pytest.mark.parametrize("source", SOURCES, indirect=True)


@pytest.fixture
def source(request):
    return SOURCES[request.param]()


def first(source, kind, text=""):
    return next(each for each in ast.walk(source.tree) if isinstance(each, kind) and text in ast.unparse(each))


def written(fragment, changed):
    return fragment.source.edited(fragment.edits(changed)).decode()


def outside_f_strings(node):
    yield node
    if not isinstance(node, ast.JoinedStr):
        for child in ast.iter_child_nodes(node):
            yield from outside_f_strings(child)


def check_nodes(source):
    fragments = Fragments(source)
    indices = {each.slice for each in ast.walk(source.tree) if isinstance(each, ast.Subscript)}
    for node in outside_f_strings(source.tree):
        if isinstance(node, (ast.stmt, ast.expr)) and not (isinstance(node, ast.Tuple) and node in indices):
            fragment = fragments.around(node)
            assert fragment.original(fragment.node(node)) is node
            if not isinstance(node, ast.GeneratorExp) and not source.python2 and not hasattr(node, "body"):
                assert fragment.span(fragment.node(node)) == source.span(node)
            if isinstance(node, ast.stmt):
                assert fragment.edits(fragment.module.visit(cst.CSTTransformer())) == ()


@every_source
def test_each_node_is_found_and_placed_and_a_copy_of_the_tree_edits_nothing(source):
    check_nodes(source)


def test_the_same_holds_for_real_code():
    check_nodes(read((Path(__file__).parents[2] / "tfleaklint" / "source" / "magics.py").read_text(encoding="utf-8")))


@every_source
def test_a_renamed_name_is_the_only_edit(source):
    names = [each for each in ast.walk(source.tree) if isinstance(each, ast.Name)]
    for name in random.Random(0).sample(names, min(len(names), 40)):
        fragment = Fragment.around(source, name)
        node = fragment.node(name)
        span = fragment.span(node)
        if source.line_text(span.cell, span.line)[span.column - 1 : span.end_column - 1] != name.id:
            assert name.id in ("repr", "get_ipython")
        elif name.id not in ("print", "exec", "E"):
            edits = fragment.edits(fragment.module.deep_replace(node, node.with_changes(value="new")))
            assert [(each.span, each.text) for each in edits] == [(span, "new")]


@every_source
@pytest.mark.parametrize("seed", range(3))
def test_shuffled_statements_keep_their_bytes(source, seed):
    class Shuffle(cst.CSTTransformer):
        def leave_IndentedBlock(self, original_node, updated_node):
            return updated_node.with_changes(body=shuffle(updated_node.body, len(updated_node.body)))

    shuffle = random.Random(seed).sample
    for statement in source.tree.body:
        fragment = Fragment.around(source, statement)
        changed = fragment.module.visit(Shuffle())
        after = read_source(source.path, source.edited(fragment.edits(changed)))
        assert not after.problems, after.content
        assert ast.dump(ast.parse(changed.code).body[0]) in map(ast.dump, after.tree.body)
        for number, cell in source.cells.items():
            assert sorted(after.cells[number].text.splitlines()) == sorted(cell.text.splitlines())
            assert len(after.cells[number].text) == len(cell.text)


def test_only_the_lines_that_hold_the_nodes_are_parsed():
    source = read(PYTHON3)
    loop = first(source, ast.For)
    assert Fragment.around(source, first(source, ast.AugAssign)).module.code == "k += 1\n"
    assert Fragment.around(source, loop.iter).module.code == "\nfor k in (1,\n          2):  # header\n\tpass\n"
    assert Fragment.around(source, loop, header=True).module.code.endswith("# header\n\tpass\n")
    assert "class A" in Fragment.around(source, loop).module.code
    assert Fragment.around(source, first(source, ast.Delete)).module.code == "del p, (q)\n"


def test_a_python_2_statement_is_wrapped_in_its_own_spelling():
    source = read("if a:\r\n\tprint >>f, `b` <> 07L, ur'c'  # d")
    fragment = Fragment.around(source, first(source, ast.Expr))
    guard = cst.If(cst.Name("e"), cst.IndentedBlock([*fragment.module.body, cst.parse_statement("g()")]))
    expected = "if a:\r\n\tif e:\r\n\t\tprint >>f, `b` <> 07L, ur'c'  # d\r\n\t\tg()"
    assert written(fragment, fragment.module.with_changes(body=[guard])) == expected


def test_another_function_in_place_of_print_gets_brackets():
    source = read("print 'a', b\n")
    fragment = Fragment.around(source, name := first(source, ast.Name, "print"))
    assert written(fragment, fragment.module.deep_replace(fragment.node(name), cst.Name("log"))) == "log( 'a', b)\n"


def test_a_node_from_another_fragment_keeps_its_spelling():
    source = read("for a in b:\n    print c <> 010\n")
    loop, test = source.tree.body[0], first(source, ast.Compare)
    header, inner = Fragment.around(source, loop, header=True), Fragment.around(source, test)
    line = cst.SimpleStatementLine([cst.Expr(inner.node(test))])
    assert written(header, header.module.with_changes(body=[line, *header.module.body])).startswith("c <> 010\nfor")


def test_what_cannot_be_written_back_is_refused():
    source = read("if a:\n    b\nelif c:\n    d\n")
    extra = cst.parse_statement("e")
    header = Fragment.around(source, source.tree.body[0].test)
    with pytest.raises(FragmentError, match="body"):
        header.edits(header.module.with_changes(body=[*header.module.body, extra]))
    branch = Fragment.around(source, source.tree.body[0].orelse[0].test)
    with pytest.raises(FragmentError, match="elif"):
        branch.edits(branch.module.with_changes(body=[extra, *branch.module.body]))


def test_what_libcst_cannot_parse_is_one_clear_error():
    source = read("a = (" + "'b' " * 4000 + ")\n")
    with pytest.raises(FragmentError, match="libcst cannot parse the statement at line 1"):
        Fragment.around(source, source.tree.body[0])

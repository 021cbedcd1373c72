import ast
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.source.helpers import only_problem, places, renamed, script, seeded

FORMS = {
    "print x": "print(x)",
    "print'é', x,  # done": "print('é', x)",
    "print >>sys.stderr, x": "print(sys.stderr, x)",
    "print 1; print (x), 2": "print(1); print(x, 2)",
    "print 1; print ('%d') % x": "print(1); print('%d' % x)",
    "print 1; print; print(x, 2)": "print(1); print; print(x, 2)",
    "print 1, \\\n    x": "print(1, x)",
    "print '''a\nb''' % x": "print('a\\nb' % x)",
    "if lambda: 1: print x\nelse: print {1: x}": "if lambda: 1: print(x)\nelse: print({1: x})",
    "exec x in scope, other": "exec(x in scope, other)",
    "a = `x` + ``x`+`1``": "a = repr(x) + repr(repr(x) + repr(1))",
    "def f(): return`x`": "def f(): return repr(x)",
    "1 <> x": "1 != x",
    "f(0777, 00, 10L, 0xFFl, 0777L, 7L.real, x)": "f(511, 0, 10, 255, 511, (7).real, x)",
    r"f(ur'\d', UR'a', x)": r"f(r'\d', 'a', x)",
    "f(b'é', b'a' 'b', x)": "f('é', 'ab', x)",
    "raise E, x": "raise E(x)",
    "raise E, 'm %s' % x, trace": "raise E('m %s' % x, trace)",
    "try: pass\nexcept (A, B),e: x": "try: pass\nexcept (A, B) as e: x",
    "try: pass\nexcept IOError, (a, b): x": "try: pass\nexcept (IOError, (a, b)): x",
    "def f(a, (b, (c, d))=x, **k): pass": "def f(a, _tuple1=x, *, b, c, d, **k): pass",
    "def f((a,\n  b), *c): x": "def f(_tuple0, *c, a, b): x",
    "f(lambda(k, v): x, lambda (a): a)": "f(lambda _tuple0, *, k, v: x, lambda a: a)",
    "True = 1; True, False = 1, x": "True_ = 1; True_, False_ = 1, x",
    "nonlocal = x": "nonlocal_ = x",
    "[a for a in 1, x if a]": "[a for a in (1, x) if a]",
    "[a for a in 1, 2 for b in 3, x]": "[a for a in (1, 2) for b in (3, x)]",
    "if 1:\n\tif 2:\n\t\tx\n        x": "if 1:\n if 2:\n  x\n x",
    "if 1:\n        print 1\n\tprint x": "if 1:\n print(1)\n print(x)",
}
NOT_PROOF = {
    "f(async=x, await=a.async)": "f(async_=x, await_=a.async_)",
    "async def g():\n await f(f'{x}', async=1)": "async def g():\n await f(f'{x}', async_=1)",
    r"f('C:\Users\N', x)": r"f('C:\\Users\\N', x)",
    "try: pass\nexcept KeyError, OSError: x": "try: pass\nexcept (KeyError, OSError): x",
    "print(1 >> x)  # print >> f": "print(1 >> x)",
}


def places_in_text(text):
    lines = enumerate(text.split("\n"), 1)
    return [(None, number, match.start() + 1) for number, line in lines for match in re.finditer(r"\bx\b", line)]


@pytest.mark.parametrize(("old", "new"), (FORMS | NOT_PROOF).items())
def test_each_form(old, new):
    source = script(old)
    assert source.problems == ()
    assert ast.dump(source.tree) == ast.dump(ast.parse(new))
    assert source.python2 == (old in FORMS)
    assert places(source) == places_in_text(old)


def test_a_statement_spans_the_users_text():
    source = script("print   `a`, 10L  # why\n")
    (statement,) = source.tree.body
    assert source.text(statement) == "print   `a`, 10L"
    assert [source.text(argument) for argument in statement.value.args] == ["`a`", "10L"]


@pytest.mark.parametrize(("interpreter", "expected"), [("env python2.7", True), ("python2", True), ("python", False)])
def test_shebang(interpreter, expected):
    assert script(f"#!/usr/bin/{interpreter}\nprint(1)\n").python2 == expected


def test_a_slip_in_python_3_is_not_python_2():
    source = script("a = f'{1}'\nprint a\n")
    assert only_problem(source).span.line == 2
    assert not source.python2


@seeded
@given(st.lists(st.sampled_from(sorted(FORMS)), min_size=1, max_size=6), st.sampled_from(["\n", "\r\n", "\r"]))
def test_any_mix_of_forms_keeps_its_positions_and_bytes(forms, line_end):
    text = "\n".join(forms)
    source = script(text.replace("\n", line_end))
    assert places(source) == places_in_text(text)
    assert renamed(source, "new") == re.sub(r"\bx\b", "new", text).replace("\n", line_end).encode()

import ast
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.source.helpers import (
    code_cell,
    edit,
    notebook,
    notebook_json,
    only_problem,
    place,
    places,
    renamed,
    script,
    seeded,
)
from tfleaklint.source import read_source

MARKDOWN = {"cell_type": "markdown", "metadata": {}, "source": ["x marks the spot"]}


def read(content):
    return read_source("/project/lab.ipynb", content)


def test_cells_are_joined_and_a_broken_one_hides_no_other():
    source = notebook(MARKDOWN, "a = 1\nx", "def f(:\n  x", "", "await f(\n  x)")
    assert places(source) == [(2, 2, 1), (5, 2, 3)]
    assert place(only_problem(source).span) == (3, 1, 7)
    assert ast.dump(ast.parse(source.code), include_attributes=True) == ast.dump(source.tree, include_attributes=True)


@pytest.mark.parametrize(
    ("cell", "python", "place_of_x"),
    [
        ("%matplotlib inline\n% load_ext a\nx", "pass\npass\nx", (3, 1)),
        ("!echo it's (open\nx", "pass\nx", (2, 1)),
        ("!pip install a \\\n    b \\\n  c\nx", "pass\nx", (4, 1)),
        ("if x:\n    !rm a\nelse:\n    %cd b", "if x: pass\nelse: pass", (1, 4)),
        ("a, x = !ls", "a, x = get_ipython()", (1, 4)),
        ("x = %env HOME", "x = get_ipython()", (1, 1)),
        ("tf.add?\n??tf.add\nnp.*load*?\nx  # why?", "pass\npass\npass\nx", (4, 1)),
        ("pip install a\ncd ../b c\nx", "pass\npass\nx", (3, 1)),
        ("%time a = f(x)", "a = f(x)", (1, 13)),
        ("a = %time f(x)", "a = f(x)", (1, 13)),
        ("for i in r:\n  %timeit -n 10 -r3 -o f(x)", "for i in r: f(x)", (2, 26)),
        ("%prun -s cumulative f(x)", "f(x)", (1, 23)),
        ("%time\n%time !ls\nx", "pass\npass\nx", (3, 1)),
        ("%time print 'é', x", "print('é', x)", (1, 18)),
        ("%%time\nx", "pass\nx", (2, 1)),
        ("%%timeit -n1 a = 1\nx", "a = 1\nx", (2, 1)),
        ("#@title Train\n%%capture out\n  if a:\n    x", "pass\nif a: x", (4, 5)),
        ("%%someones_magic\nx", "pass\nx", (2, 1)),
        ("  a = 1\n  x", "a = 1\nx", (2, 3)),
        (">>> if a:\n...     x", "if a: x", (2, 9)),
        ("!ls\na = (1\n% x\n!= 2)", "pass\na = 1 % x != 2", (3, 3)),
        ("!ls\n'''\n!ls\n''' % x", "pass\n'\\n!ls\\n' % x", (4, 7)),
        ("!ls\nf('a=%d' % x)", "pass\nf('a=%d' % x)", (2, 12)),
    ],
)
def test_ipython_syntax(cell, python, place_of_x):
    source = notebook(cell)
    assert source.problems == ()
    assert ast.dump(source.tree) == ast.dump(ast.parse(python))
    assert places(source) == [(1, *place_of_x)]


@pytest.mark.parametrize(
    "cell",
    [
        "%%bash\nx",
        "%%writefile a.py\nx",
        "%%capture\n%%shell\nx",
        "%%someones_magic\nx y z",
        code_cell("x", metadata={"vscode": {"languageId": "sql"}}),
        code_cell("x", cell_type="raw"),
    ],
)
def test_cells_in_other_languages(cell):
    source = notebook(cell, "x")
    assert (places(source), source.problems) == ([(2, 1, 1)], ())


def test_another_kernel():
    source = notebook("x <- c(1)\nf <- function(a) {}", metadata={"kernelspec": {"name": "ir", "language": "R"}})
    assert (source.tree.body, source.problems) == ([], ())


@pytest.mark.parametrize(
    ("cells", "metadata", "expected"),
    [
        (["a"], {"kernelspec": {"name": "python2"}}, True),
        (["a"], {"language_info": {"name": "python", "version": "2.7.12"}}, True),
        (["a"], {"kernelspec": {"name": "py2env"}, "language_info": {"version": "3.6.1"}}, False),
        (["a", "print a"], {}, True),
        (["f'{a}'", "print a"], {}, False),
    ],
)
def test_python2(cells, metadata, expected):
    source = notebook(*cells, metadata=metadata)
    assert (source.python2, source.problems) == (expected, ())


@pytest.mark.parametrize(
    ("cell", "version"),
    [
        ("try:\n  %tensorflow_version 2.x\nexcept Exception:\n  pass", "2"),
        ("!pip install tensorflow==2.1\n%tensorflow_version 1.x", "1"),
        ("!pip install -q numpy \\\n  tensorflow-gpu==1.15.2", "1.15"),
        ("%pip install tensorflow==2.0.0-beta1", "2.0"),
        ("!pip install 'tensorflow>=1.13,<2.0'", "1"),
        ("%%bash\nconda install tensorflow=1.14", "1.14"),
        ("!pip install 'tensorflow>=1.13' tensorflow-hub==0.4", None),
        ("!pip install tensorflow==2.4\n!pip install -U 'tensorflow-rocm>=2.15,<2.16' && echo it's done", "2.15"),
        ("!pip install tensorflow==2.4\n!pip install keras==2.2.4", "2.4"),
        ("%pip install tf_keras~=2.18.0", "2.18"),
        ("!pip install https://example.org/tensorflow_gpu-1.12.0-cp36-cp36m-linux_x86_64.whl", "1.12"),
        ("!pip uninstall tensorflow==2.1", None),
        ("# !pip install tensorflow==1.15\n# %tensorflow_version 1.x", None),
    ],
)
def test_tensorflow_version(cell, version):
    assert notebook(cell).tf_version == version


def test_a_script_exported_from_colab():
    source = script("# %tensorflow_version 1.x\n!wget a\nx\n")
    assert (source.tf_version, places(source), source.python2) == ("1", [(None, 3, 1)], False)


def test_nbformat_3():
    cells = [
        {"cell_type": "heading", "source": ["x"]},
        {"cell_type": "code", "input": ["a\n", "x"], "language": "python"},
    ]
    content = json.dumps({"nbformat": 3, "worksheets": [{"cells": cells[:1]}, {"cells": cells[1:]}]}).encode()
    assert places(read(content)) == [(2, 2, 1)]
    assert renamed(read(content), "y") == content.replace(b', "x"]', b', "y"]')


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"cells": [\n{"source": "a', "not valid JSON: Unterminated string"),
        (b'{"cells": [\n<<<<<<< HEAD\n', "merge conflict"),
        (b"", "it is empty"),
        (b"[1]", "no list of cells"),
        (b'{"cells": [{"cell_type": "code", "source": [1]}]}', "source is not text"),
        (b'{"cells": [7]}', "source is not text"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_damaged_notebooks(content, cause):
    assert cause in only_problem(read(content)).message


def test_an_edit_changes_only_the_cells_source():
    template = r"""{ "metadata":{"cells": [{"source": "x"}], "n": 1.50},
    "cells" : [ {"outputs": [{"source": ["x"]}], "cell_type": "code",
      "source": [ "f('\u00E9\/\ud83d\ude00',\tNAME)\n",  "pass" ] } ]}"""
    content = b"\xef\xbb\xbf" + template.replace("\n", "\r\n").encode()
    assert renamed(read(content.replace(b"NAME", b"x")), "y") == content.replace(b"NAME", b"y")


@pytest.mark.parametrize("options", [{}, {"indent": None}, {"indent": 2, "ensure_ascii": True}])
@pytest.mark.parametrize(
    ("change", "result"),
    [
        (edit(1, 1, 1, 1, 'z = "é"\n', cell=2), 'z = "é"\na\nb'),
        (edit(2, 1, 2, 1, "y\nz\n", cell=2), "a\ny\nz\nb"),
        (edit(1, 1, 2, 1, "", cell=2), "b"),
        (edit(2, 2, 2, 2, "\nc\n", cell=2), "a\nb\nc\n"),
        (edit(2, 1, 2, 2, "", cell=2), "a\n"),
        (edit(1, 2, 2, 2, "", cell=2), "a"),
    ],
)
def test_an_edited_notebook_is_what_jupyter_would_save(change, result, options):
    assert notebook("'é'", "a\nb", **options).edited([change]) == notebook_json("'é'", result, **options)


@seeded
@given(st.data(), st.text('a"\\\n\té😀', min_size=1), st.text('b"\\\né😀'), st.booleans(), st.booleans())
def test_any_edit_of_any_cell(data, text, new, as_one_string, ensure_ascii):
    cell = code_cell(text, source=text) if as_one_string else code_cell(text)
    start, end = sorted(data.draw(st.tuples(*[st.integers(0, len(text))] * 2)))
    corners = [n for at in (start, end) for n in (text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at))]
    after = json.loads(notebook(cell, MARKDOWN, ensure_ascii=ensure_ascii).edited([edit(*corners, new, cell=1)]))
    assert "".join(after["cells"][0]["source"]) == text[:start] + new + text[end:]
    assert after["cells"][1] == MARKDOWN

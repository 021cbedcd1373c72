"""What IPython, Databricks and nbconvert make of a notebook."""

import ast
import textwrap

import pytest

from tests.fronts import LOOP, SETUP, lay_out
from tests.source.helpers import names, notebook, notebook_json, script
from tfleaklint import check, check_source, fix_source


def found(folder, *paths, **options):
    return [(each.span.path.removeprefix(f"{folder}/"), each.code) for each in check(paths or folder, **options)]


@pytest.mark.parametrize(
    "line",
    [
        *(
            "ls *.py",
            "ls -la ~/data",
            "cd {p}",
            "cd ..",
            "cd $HOME",
            "whos",
            "whos Tensor",
            "who_ls int",
            "history -n 1-3",
        ),
        *("pwd", "cat it's.txt", "rm -rf *", "pip install -q a[b]", "mkdir {a}/b", "store x y", "matplotlib inline"),
        *("/print 1 2", ",open a.txt r", ";print a b", "??np.sum", "np.*load*?", "!!ls", "reset -f in out"),
    ],
)
def test_what_ipython_accepts_is_read(line):
    source = notebook(line, f"x = 1\n{line}\nx")
    assert not source.problems
    assert len(names(source)) == 2


@pytest.mark.parametrize("line", ["time x()", "timeit -n 3 x()", "prun -l 5 x()", "%python x()", "y = %time x()"])
def test_the_argument_of_a_magic_that_runs_it_is_checked(line):
    source = notebook(line)
    [name] = names(source)
    assert source.span(name).column == line.index("x(") + 1


@pytest.mark.parametrize(
    "line", ["ls * x", "time = x", "history [x]", "run (x)", "cat , y = x", "store += x", "cd .y(x)"]
)
def test_python_that_starts_with_a_magics_name_stays_python(line):
    assert len(names(notebook(f"!ls\n{line}"))) == 1


@pytest.mark.parametrize("line", ["fit x y", "time = = 1", "time x y z"])
def test_what_is_no_magic_is_still_unreadable(line):
    assert len(notebook(line).problems) == 1


@pytest.mark.parametrize(
    "cell", ["%sql\nSELECT * FROM t", "%md ## It's\nfun, isn't it", "\n%sh\nfor f in *; do", "%r\nf$a <- 1"]
)
def test_a_databricks_cell_in_another_language_is_passed_over(cell):
    source = notebook(cell, "%python\nx", "%sql SELECT 1\nx")
    assert not source.problems
    assert len(names(source)) == 2


@pytest.mark.parametrize(
    ("kernel", "is_read"), [("ir", False), ("ir43", False), ("julia-1.9", False), ("r-tf", True), ("iris", True)]
)
def test_a_kernel_that_names_no_language(kernel, is_read):
    source = notebook("x", metadata={"kernelspec": {"name": kernel}})
    assert bool(names(source)) == is_read


@pytest.mark.parametrize(
    ("name", "magic"),
    [
        ("setup.py", "%run setup.py"),
        ("setup.py", "run setup.py"),
        ("setup.py", "%run -i -t setup --fast 3  # once"),
        ("lib/01-set up.ipynb", "%run 'lib/01-set up.ipynb'"),
        ("lib/setup.py", "if True:\n    %run .\\lib\\setup.py"),
        ("setup.ipynb", "%run\n./setup"),
        ("lib/setup.py", "%run -m lib.setup"),
        ("setup.py", "get_ipython().run_line_magic('run', 'setup.py')"),
    ],
)
def test_run_is_followed(tmp_path, name, magic):
    def save(setup):
        lay_out(tmp_path, {name: notebook_json(setup) if name.endswith(".ipynb") else setup})

    lay_out(tmp_path, {".git/HEAD": "", "lab.ipynb": notebook_json(magic, LOOP)})
    save(SETUP)
    assert found(tmp_path, tmp_path / "lab.ipynb") == [("lab.ipynb", "TFL102")]
    save("x = y = 1\n")
    assert found(tmp_path, tmp_path / "lab.ipynb") == []


def test_a_file_that_is_run_is_the_main_program(tmp_path):
    guarded = 'if __name__ == "__main__":\n' + textwrap.indent(SETUP, "    ")
    lay_out(tmp_path, {"lab.ipynb": notebook_json("%run graph.py", LOOP), "graph.py": guarded})
    assert found(tmp_path) == [("lab.ipynb", "TFL102")]


@pytest.mark.parametrize(
    "magic", ["%run missing.py", "%run $name", "%run {name}.py", "%run 'open", "%run lab.ipynb", "%run"]
)
def test_a_run_that_cannot_be_followed_stops_nothing(tmp_path, magic):
    lay_out(tmp_path, {"lab.ipynb": notebook_json(magic, SETUP, LOOP)})
    assert found(tmp_path) == [("lab.ipynb", "TFL102")]


def exported(magic, code, line=""):
    return f"get_ipython().run_cell_magic({magic!r}, {line!r}, {code!r})\n"


@pytest.mark.parametrize(
    "tail",
    [
        exported("time", LOOP),
        exported("capture", "print('é\\t\"')\n!ls\n" + LOOP, "--no-stderr out"),
        exported("time", "z = 1\n") + exported("bash", "for f in *; do") + "\n" + exported("timeit", LOOP, "-n 1"),
        "get_ipython().run_cell_magic(\n    'time',\n    '',\n    '''while True:\n    sess.run(x + y)''',\n)\n",
        "while True:\n    get_ipython().run_line_magic('time', 'sess.run(x + y)')\n",
        "print 'old'\nwhile True:\n    get_ipython().magic(u'time sess.run(x + y)')\n",
        exported("time", "z = 1\nz = 2\n") + LOOP,
    ],
)
def test_exported_cells_are_read_and_never_edited(tail):
    text = SETUP + tail
    [finding] = check_source(text)
    span = finding.span
    assert (finding.code, text.split("\n")[span.line - 1][span.column - 1 : span.end_column - 1]) == ("TFL102", "x + y")
    assert "fix the notebook" in finding.fix_withheld
    assert fix_source(text, unsafe=True) == text


def test_an_export_with_no_code_in_strings_is_fixed():
    text = SETUP + "get_ipython().run_line_magic('matplotlib', 'inline')\n" + exported("html", "<b>") + LOOP
    assert check_source(fix_source(text)) == []


def test_noqa_counts_inside_and_beside_an_exported_cell():
    assert check_source(SETUP + exported("time", LOOP.rstrip() + "  # noqa")) == []
    assert check_source(SETUP + exported("time", LOOP).rstrip() + "  # noqa") == []
    assert len(check_source(SETUP + exported("time", "z = 1  # noqa") + LOOP)) == 1


def test_a_broken_exported_cell_is_named_and_the_rest_is_checked():
    broken, leak = check_source(SETUP + exported("time", "a = 1\nb = = 2") + LOOP)
    assert (broken.code, broken.span.line, leak.code) == ("TFL901", 5, "TFL102")
    assert "exported cell" in broken.message


@pytest.mark.parametrize(
    ("call", "release"),
    [("run_line_magic('tensorflow_version', '1.x')", "1"), ("system('pip install tensorflow==2.15.1')", "2.15")],
)
def test_an_export_keeps_the_release_that_it_asks_for(call, release):
    assert script(f"get_ipython().{call}\n").tf_version == release


def test_the_newest_grammar_reads_alike_on_every_python():
    assert script("try:\n    pass\nexcept OSError, error:\n    pass\n").python2
    source = script("print(t'{x()}')\n")
    assert any(isinstance(node, ast.JoinedStr) for node in ast.walk(source.tree))

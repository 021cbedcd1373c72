import ast
import codecs
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.source.helpers import edit, names, only_problem, place, places, renamed, script, seeded
from tfleaklint.source import EditError, read_source

ENCODINGS = [
    ("utf-8", b"", "é日本"),
    ("utf-8", codecs.BOM_UTF8, "é日本"),
    ("utf-16-le", codecs.BOM_UTF16_LE, "é😀"),
    ("utf-16-be", codecs.BOM_UTF16_BE, "é😀"),
    ("utf-32-le", codecs.BOM_UTF32_LE, "é😀"),
    ("latin-1", b"", "é\x85"),
    ("cp1251", b"", "привет"),
    ("gbk", b"", "训练"),
    ("shift_jis", b"", "表示"),
    ("iso2022_jp", b"", "表示"),
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("encoding", "mark", "word"), ENCODINGS)
def test_positions_and_edits_in_every_encoding(encoding, mark, word, line_end):
    text = line_end.join(["#!/usr/bin/env python", f"# -*- coding: {encoding} -*-", f"f('{word}', x)", ""])
    source = script(mark + text.encode(encoding))
    assert source.problems == ()
    assert places(source) == [(None, 3, len(word) + 7)]
    assert source.cell_text(None) == text
    assert source.line_text(None, 3) == f"f('{word}', x)"
    assert renamed(source, "new") == mark + text.replace("x)", "new)").encode(encoding)


def test_a_coding_comment_after_code_does_not_count():
    assert script("import os\n# coding: nonsense\n").problems == ()


def test_emacs_line_end_suffix():
    assert script(b"# -*- coding: latin-1-dos -*-\r\n'\xe9'\r\n").tree.body[0].value.value == "é"


def test_characters_with_two_encodings_keep_their_bytes():
    content = b"# coding: cp932\nf('\x87\x90\xed\x40', x, '\xfa\x5c')\n"
    assert content.decode("cp932").encode("cp932") != content
    assert renamed(script(content), "y") == content.replace(b" x,", b" y,")


def test_mixed_line_ends_form_feeds_and_unicode_separators():
    content = "a = '\u2028'\r\n\fx\r# \f \x1c\nif a:\n\tx\n\x1a".encode()
    source = script(content)
    assert places(source) == [(None, 2, 2), (None, 5, 2)]
    assert renamed(source, "y") == content.replace(b"x", b"y")


def test_text_of_a_node_has_the_users_line_ends():
    source = script("é = f(1,\r\n      2)\r\n")
    assert source.text(source.tree.body[0].value) == "f(1,\r\n      2)"


def test_a_node_without_a_position_spans_its_children():
    source = script("with open(p) as file: pass\n")
    assert source.text(source.tree.body[0].items[0]) == "open(p) as file"


def test_positions_in_f_strings():
    source = script('s = f"""é {x}\n  é {f(x)} {x}"""\n')
    assert places(source) == [(None, 1, 12), (None, 2, 8), (None, 2, 13)]


@pytest.mark.parametrize(
    "buffer", ["# coding: latin-1\nf('é', x)\n", "# coding: ascii\nf('é', x)\n", "\ufeff\nf('é', x)"]
)
def test_an_editors_buffer_is_not_decoded_again(buffer):
    source = read_source("/a.py", buffer)
    assert places(source) == [(None, 2, 8)]
    assert script(renamed(source, "y")).line_text(None, 2) == "f('é', y)"


def test_a_lone_surrogate_in_a_buffer():
    assert places(read_source("/a.py", "f('\ud800', x)")) == [(None, 1, 8)]


@pytest.mark.parametrize(
    ("content", "line", "column", "cause"),
    [
        (b"a = 1\r\nb = '\xc3\xa9\xe9'\n", 2, 7, "byte 0xe9 is not valid UTF-8; save the file as UTF-8"),
        (b"# coding: ascii\n'\xe9'\n", 2, 2, "byte 0xe9 is not valid ASCII"),
        (b"\n# coding: uft-8\n", 2, 11, "encoding `uft-8`"),
        (b"# coding: rot13\n", 1, 11, "encoding `rot13`"),
        (b"# coding: punycode\n", 1, 11, "encoding `punycode`"),
        ("a = 1\n".encode("utf-16-le"), 1, 2, "NUL"),
        ("é = 'é' + <todo>\n", 1, 11, "invalid syntax at `<`"),
        ("a = # todo\n", 1, 5, "invalid syntax at the end of the line"),
        ("a = 1\nf(a,\n", 2, 2, "'(' was never closed"),
        ("a = \u00a0+ 2\n", 1, 5, "U+00A0"),
        ("a\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> main\n", 2, 1, "merge conflict"),
        ("print 'a'\nprint `b`, 0777 $ 1\n", 2, 17, "invalid syntax at `$`"),
    ],
)
def test_what_cannot_be_read_names_its_cause_and_place(content, line, column, cause):
    source = script(content)
    problem = only_problem(source)
    assert place(problem.span) == (None, line, column)
    assert cause in problem.message
    assert source.tree.body == []


def test_insertions_at_one_point_keep_their_order_and_precede_a_replacement():
    edits = [edit(1, 1, 1, 2, "y"), edit(1, 1, 1, 1, "b\n"), edit(1, 1, 1, 1, "a\n")]
    assert script("x\n").edited(edits) == b"b\na\ny\n"


def test_the_last_line_can_be_removed_without_a_final_line_end():
    assert script("a\nb").edited([edit(2, 1, 3, 1, "")]) == b"a\n"


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ([edit(2, 1, 2, 2, "日")], "cannot hold '日'"),
        ([edit(2, 1, 2, 3, "a"), edit(2, 2, 2, 4, "b")], "overlap"),
        ([edit(2, 9, 2, 9, "a")], "no line 2, column 9"),
        ([edit(3, 1, 3, 1, "a")], "no line 3"),
        ([edit(2, 3, 2, 1, "a")], "ends before it starts"),
        ([edit(1, 1, 1, 1, "a", cell=2)], "no code cell 2"),
    ],
)
def test_impossible_edits(edits, cause):
    with pytest.raises(EditError, match=cause):
        script("# coding: latin-1\nabc").edited(edits)


def test_the_common_path_is_silent_and_light():
    program = r"""
import sys
from tfleaklint.source import read_source
assert not read_source("a.py", br"re.compile('\d'); 1if a else 2").problems
assert not {"libcst", "tfleaklint.source.lexer", "tfleaklint.source.notebook"} & set(sys.modules)
assert read_source("a.py", br"print '\d', f(*a)").python2
assert "libcst" not in sys.modules
"""
    for warnings in ("always", "error"):
        result = subprocess.run([sys.executable, "-W", warnings, "-c", program], capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, "")


@seeded
@given(st.sampled_from([b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, b"# coding: gbk\n"]), st.binary(max_size=30))
def test_any_bytes_give_a_tree_or_a_problem(start, rest):
    source = script(start + rest)
    assert isinstance(source.tree, ast.Module)
    assert bool(source.problems) == (None not in source.cells or source.cells[None].code is None)
    assert source.edited([]) == start + rest
    assert all(source.text(node) == "x" for node in names(source))

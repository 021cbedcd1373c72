"""The expected hashes are what `fingerprints.ts` of GitHub's upload-sarif action gives for these files."""

import json

import pytest

from tests.fronts import LEAK, LOOP, SETUP, lay_out, notebook, run
from tfleaklint.report.line_hashes import line_hashes

OF_LEAK = [
    *("5089e4c8cf4bc0c7:1", "561aab9db9056e48:1", "390525cef8e108d1:1", "a9d65dd6613384e4:1"),
    *("150c95eafb2695a6:1", "66a497bd5ea41645:1", "c129715d7a2bc9a3:1"),
]


@pytest.mark.parametrize(
    ("content", "hashes"),
    [
        (LEAK, OF_LEAK),
        (LEAK.replace("\n", "\r\n").replace("    ", "\t").encode(), OF_LEAK),
        (b"\xef\xbb\xbf" + LEAK.encode(), ["87bfbf7d32e2b706:1", *OF_LEAK[1:]]),
        (("print('😀名')\r \n" + LEAK).encode(), ["caeb326061c1b2a1:1", "d1880e2143d96a05:1", *OF_LEAK]),
        (b"# caf\xe9\n" + LEAK.encode(), ["a274442557342c50:1", *OF_LEAK]),
    ],
    ids=["text", "crlf-and-tabs", "byte-order-mark", "wide", "latin-1"],
)
def test_hashes_are_githubs(content, hashes):
    assert line_hashes(content) == hashes


def test_lines_that_share_a_hash_are_numbered():
    assert line_hashes(SETUP * 3)[0:5:4] == ["7d5e7aea0e933f26:1", "7d5e7aea0e933f26:2"]


def test_a_result_has_the_hash_of_its_line_in_the_file(tmp_path):
    lay_out(tmp_path, {"a.py": LEAK, "lab.ipynb": notebook("# Title", SETUP, LOOP)})
    results = json.loads(run(tmp_path, "--output-format", "sarif").stdout)["runs"][0]["results"]
    hashes = [result["partialFingerprints"]["primaryLocationLineHash"] for result in results]
    assert hashes == [OF_LEAK[5], "15f95dbd3b81ee7c:1"]

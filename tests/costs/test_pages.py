"""The pages show the table as it is now."""

from __future__ import annotations

import pytest

from tools.costs.pages import filled, paths
from tools.environments import SetupError


def test_pages_are_current():
    pages = {path.name: path.read_text(encoding="utf-8") for path in paths()}
    assert "<!-- costs: all -->" in pages["versions.md"]
    assert [name for name, page in pages.items() if filled(page) != page] == [], "run `python -m tools.costs pages`"


def test_one_line_makes_a_block_and_the_text_around_it_stays():
    first = filled("Before.\n<!-- costs: seeded-random -->\n")
    second = filled("Between.\n<!-- costs: time layer layer/* -->\nAfter.\n")
    assert "| Kept a turn | " in first
    assert "| … Made once | " in second
    # A new line above a block that is already filled must not swallow the text between them.
    assert filled("Before.\n<!-- costs: seeded-random -->\n" + second) == first + second
    assert filled(first.replace("KB", "GB")) == first


def test_releases_that_differ_do_not_share_a_column():
    head, _, cells = filled("<!-- costs: model-trained/clear-session -->\n").splitlines()[2:5]
    columns = dict(zip(head.split(" | "), cells.split(" | "), strict=True))
    assert columns["2.14 to 2.19"].endswith(" MB")
    assert columns["1.15"] == "flat"


def test_an_unknown_row_is_named():
    with pytest.raises(SetupError, match="no-such"):
        filled("<!-- costs: no-such -->\n")

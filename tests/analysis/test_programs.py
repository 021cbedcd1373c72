import re
from pathlib import Path

import pytest

from tests.analysis.snippets import expected, lint, read_programs, write

PROGRAMS = [
    pytest.param(title, files, id=f"{page.stem}: {title}")
    for page in sorted((Path(__file__).parent / "programs").glob("*.md"))
    for title, files in read_programs(page)
]


@pytest.mark.parametrize(("title", "files"), PROGRAMS)
def test_findings_are_exactly_the_marked_ones(tmp_path, title, files):
    paths = write(tmp_path, files)
    opted_in = re.findall(r"TFL\d+", title)
    assert lint(tmp_path, paths, opted_in) == expected(files)
    if len(paths) > 1:
        one_by_one = [finding for path in paths for finding in lint(tmp_path, [path], opted_in)]
        assert sorted(one_by_one) == expected(files)

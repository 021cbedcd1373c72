import pytest

from tfleaklint.findings import Finding, Span
from tfleaklint.lsp.noqa import noqa_edit
from tfleaklint.source import read_source


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("run(a)", "run(a)  # noqa: TFL102"),
        ("run('#')  \r\npass\r\n", "run('#')  # noqa: TFL102\r\npass\r\n"),
        ("run(a)  # why\n", "run(a)  # why  # noqa: TFL102\n"),
        ("run(a)  # NOQA:E501,W2 is long\n", "run(a)  # NOQA:E501,W2, TFL102 is long\n"),
        ("run(a,\n    b)\n", "run(a,  # noqa: TFL102\n    b)\n"),
        ("z = a + \\\n    b\n", "z = a + \\\n    b  # noqa: TFL102\n"),
        ("run(a, '''x\ny''')\n", "run(a, '''x\ny''')  # noqa: TFL102\n"),
    ],
)
def test_the_comment_goes_where_a_comment_can_stand(before, after):
    finding = Finding("TFL102", "error", "", Span("/a.py", None, 1, 1, 1, 2))
    result = read_source("/a.py", before).edited([noqa_edit(finding, before)])
    assert result.decode() == after
    assert read_source("/a.py", result).silenced("TFL102", None, 1)

"""The programs that `tools/demo.py` lints give the findings that they are there to show."""

from __future__ import annotations

from pathlib import Path

from tfleaklint.catalogue import RULES
from tfleaklint.engine import Checker, Options

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_findings() -> None:
    outcome = Checker(Options(cache=False, jobs=1)).check([str(path) for path in EXAMPLES.glob("*.py")])
    shown = [(Path(f.span.path).name, f.code) for f in outcome.findings if not RULES[f.code].opt_in]
    assert shown == [("search.py", "TFL201"), ("train.py", "TFL102"), ("train.py", "TFL103")]

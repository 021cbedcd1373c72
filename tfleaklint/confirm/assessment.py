"""A verdict, with what it rests on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from tfleaklint.confirm.evidence import Growth
from tfleaklint.findings import Verdict


class Assessment(NamedTuple):
    verdict: Verdict
    growth: Growth | None = None
    reason: str = ""
    executions: int = 0
    settled: bool = False
    """More watching would not change the verdict."""
    figures: Mapping[str, Any] | None = None
    """What was measured of a finding that is not confirmed."""

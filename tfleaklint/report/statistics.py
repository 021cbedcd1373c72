"""`--statistics`: how many findings each rule has, most first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from tfleaklint.catalogue import RULES
from tfleaklint.findings import Finding
from tfleaklint.report.escape import dump_json


def _counts(findings: Sequence[Finding]) -> list[tuple[str, int]]:
    return sorted(Counter(finding.code for finding in findings).items(), key=lambda row: (-row[1], row[0]))


def as_table(findings: Sequence[Finding]) -> str:
    counts = _counts(findings)
    width = len(str(counts[0][1])) if counts else 0
    return "".join(f"{count:>{width}}  {code}  {RULES[code].name}\n" for code, count in counts)


def as_json(findings: Sequence[Finding]) -> str:
    return dump_json([{"code": code, "name": RULES[code].name, "count": count} for code, count in _counts(findings)])

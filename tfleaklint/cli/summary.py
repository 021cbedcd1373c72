"""The lines that close a run, on standard error."""

from __future__ import annotations

from collections import Counter

from tfleaklint.linter import Result


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def summary(result: Result, files: int, *, fixed: int = 0, dry_run: bool = False, fixing: bool = False) -> list[str]:
    severities = Counter(finding.severity for finding in result.findings)
    found = ", ".join(counted(severities[name], name) for name in ("error", "warning", "note") if severities[name])
    line = f"Checked {counted(files, 'file')}: "
    if fixed:
        line += f"{'would fix' if dry_run else 'fixed'} {counted(fixed, 'finding')}, leaving {found or 'none'}"
    else:
        line += found or f"no {'new ' if result.baselined else ''}findings"
    if result.baselined:
        line += f" ({result.baselined} in the baseline)"
    lines = [line + "."]
    if verdicts := Counter(finding.verdict for finding in result.findings if finding.verdict):
        lines.append(f"Verdicts: {', '.join(f'{count} {name}' for name, count in sorted(verdicts.items()))}.")
    return lines + _offers(result, fixing)


def _offers(result: Result, fixing: bool) -> list[str]:
    fixes = Counter(finding.fix.applicability for finding in result.findings if finding.fix)
    offers = []
    if fixes["safe"] and not fixing:
        offers.append(f"{fixes['safe']} can be fixed with --fix.")
    if fixes["unsafe"]:
        offers.append(f"{counted(fixes['unsafe'], 'has', 'have')} an unsafe fix; see it with --diff --unsafe-fixes.")
    return offers

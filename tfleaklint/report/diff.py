"""A diff for a person to read. One that goes to a pipe or a file is left exact, so that it applies."""

from __future__ import annotations

from tfleaklint.report.escape import visible
from tfleaklint.report.view import View

_STYLES = (("+++", "bold"), ("---", "bold"), ("@@", "gutter"), ("+", "good"), ("-", "error"))


def for_terminal(diff: str, view: View) -> str:
    lines = (visible(line.removesuffix("\r")) for line in diff.removesuffix("\n").split("\n"))
    return "".join(_painted(line, view) + "\n" for line in lines)


def _painted(line: str, view: View) -> str:
    return next((view.paint(line, style) for start, style in _STYLES if line.startswith(start)), line)

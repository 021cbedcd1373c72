"""Working out the edits that cure a finding."""

from __future__ import annotations

from collections.abc import Callable

from tfleaklint.analysis import Program
from tfleaklint.checks.claims import Claim
from tfleaklint.findings import Fix
from tfleaklint.fixes import hoisting
from tfleaklint.fixes.reading.code import Code
from tfleaklint.fixes.verdicts import Proposal, Refusal

__all__ = ["propose"]

_OPS = (hoisting.hoist,)
_CURES: dict[str, tuple[Callable[[Code, Claim], Proposal], ...]] = {
    "TFL101": _OPS,
    "TFL102": _OPS,
    "TFL103": _OPS,
}


def propose(program: Program, claim: Claim) -> tuple[Fix | None, str]:
    """The first cure that applies, and why there is no safe one."""
    if not isinstance(program.syntax, Code):
        program.syntax = Code(program)
    code = program.syntax
    code.open(claim.site.unit)
    reasons = []
    for cure in _CURES.get(claim.code, ()):
        try:
            fix, withheld = cure(code, claim)
        except Refusal as refusal:
            reasons.append(str(refusal))
        except RecursionError:
            reasons.append("the code nests too deeply to be edited safely")
        else:
            return fix, withheld
    return None, next(filter(None, reasons), "")

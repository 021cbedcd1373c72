"""Working out the edits that cure a finding."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tfleaklint.analysis import Program
from tfleaklint.checks.claims import Claim
from tfleaklint.findings import Fix
from tfleaklint.fixes import datasets, models, tracing
from tfleaklint.fixes.feeding.loading import load
from tfleaklint.fixes.feeding.placeholders import feed
from tfleaklint.fixes.hoisting import hoist, hoist_on_trust
from tfleaklint.fixes.keeping import keep
from tfleaklint.fixes.reading.code import Code
from tfleaklint.fixes.verdicts import Proposal, Refusal, first_of

__all__ = ["propose"]

_CURES: dict[str, tuple[Callable[[Code, Claim], Proposal], ...]] = {
    "TFL101": (hoist, load, feed, hoist_on_trust, keep),
    "TFL102": (hoist, load, feed, hoist_on_trust, keep),
    "TFL103": (hoist, load, keep, hoist_on_trust),
    "TFL104": (load, keep),
    "TFL201": (models.load_once, models.clear),
    "TFL204": (models.collect,),
    "TFL301": (datasets.name_no_file,),
    "TFL302": (datasets.cache_first,),
    "TFL401": (tracing.trace_once,),
    "TFL402": (tracing.pass_tensor,),
}


def propose(program: Program, claim: Claim) -> tuple[Fix | None, str]:
    """The first cure that applies, and why there is no safe one."""
    if not isinstance(program.syntax, Code):
        program.syntax = Code(program)
    code = program.syntax
    code.open(claim.site.unit)
    try:
        return first_of(partial(cure, code, claim) for cure in _CURES.get(claim.code, ()))
    except Refusal as refusal:
        return None, str(refusal)
    except RecursionError:
        return None, "the code nests too deeply to be edited safely"

"""The rules: each is a short query over a program's trace."""

from __future__ import annotations

from collections.abc import Iterator

from tfleaklint.analysis import Program
from tfleaklint.analysis.growth.turns import Turns
from tfleaklint.analysis.units import Site
from tfleaklint.checks import datasets, finalize, gpu, graph_growth, models, retracing, sessions
from tfleaklint.checks.claims import Claim, Inquiry

# The more specific rules come first, and settle the ops that they account for.
_LOOP_CHECKS = (
    models.check_models,
    models.check_compiles,
    models.check_collection,
    sessions.check,
    datasets.check_rewrapping,
    retracing.check_functions,
    retracing.check_arguments,
    graph_growth.check,
    finalize.check,
)
_ROOT_CHECKS = (datasets.check_caches, gpu.check_unused, gpu.check_late, gpu.check_unlimited, gpu.check_multiprocessing)


def claims_about(program: Program) -> Iterator[Claim]:
    in_own_loops: set[tuple[str, Site]] = set()
    for root in program.roots:
        inquiry = Inquiry(program, root)
        turns = map(Turns().__getitem__, root.loops)
        found = [claim for turn in turns for check in _LOOP_CHECKS for claim in check(inquiry, turn)]
        found += [claim for check in _ROOT_CHECKS for claim in check(inquiry)] if root.events else []
        for claim in found:
            causes = {(effect.event.kind, effect.event.site) for effect in claim.effects}
            if claim.turn is not None and claim.turn.loop.framework:
                if causes and causes <= in_own_loops:
                    continue  # The program's own loop does the calling, and has the finding.
            elif root.function is None:
                in_own_loops |= causes
            if root.function is not None and claim.unless_seen is None:
                claim.unless_seen = Site(root.function.unit, root.function.node)
            yield claim

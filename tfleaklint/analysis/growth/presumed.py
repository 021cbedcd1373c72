"""What counts as growth in a library's public function, where no loop is in sight."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfleaklint.analysis import entry_points
from tfleaklint.analysis.growth import datasets, graphs, models, tracing
from tfleaklint.analysis.growth.inquiry import Inquiry, Witness
from tfleaklint.analysis.growth.turns import Turn
from tfleaklint.analysis.trace import Loop
from tfleaklint.facts import OpsAdded
from tfleaklint.knowledge import trait


def per_call(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    """A function that sets something up, or that does a job from start to end, is called once."""
    name = getattr(turn.loop.site.node, "name", "")
    runs = turn.effects("run")
    is_named = entry_points.is_named_as_one(name)
    work = (each for kind in ("run", "traced call") for each in turn.effects(kind))
    has_a_run_loop = any(isinstance(region, Loop) for each in work for region in each.regions)
    is_a_whole_job = not is_named and bool(turn.effects("session"))
    is_training = name.partition("_")[0] in trait("training-entry-points")
    trains_long = has_a_run_loop and (is_a_whole_job or is_training)
    if trains_long or any("trains" in run.event.flags for run in runs) or turn.effects("compile"):
        return
    # A script's `predict` that goes through a data set is the job. An installed package's may well be called again.
    # A plain function with a longer name, such as `predict_from_path`, is a job too.
    is_for_an_input = name in trait("repeated-entry-points") or _is_a_method(turn.loop.site.node)
    if is_named and is_for_an_input and runs and (turn.loop.is_distributed or not has_a_run_loop):
        yield from models.made(inquiry, turn)
    if is_named:
        yield from tracing.remade(inquiry, turn)
        yield from () if is_training else datasets.generators(inquiry, turn)
    builds_for_its_caller = turn.loop.returns_tensors and not runs
    if turn.makes_variables or builds_for_its_caller or not (is_named or _runs_what_it_builds(turn)):
        return
    for witness in graphs.ops_added(inquiry, turn):
        is_set_up = all(getattr(each.event.subject, "initializes", False) for each in witness.effects)
        kind = witness.fact.kind if isinstance(witness.fact, OpsAdded) else ""
        if not is_set_up and (is_named or kind != "saver"):
            yield witness


def _is_a_method(function: ast.AST) -> bool:
    return isinstance(function, ast.FunctionDef) and [each.arg for each in function.args.args[:1]] == ["self"]


def _runs_what_it_builds(turn: Turn) -> bool:
    return any(run.flags.isdisjoint({"perhaps", "loads", "initializes"}) for run in turn.events("run"))

"""The strategies that cure findings. A rule names those that suit it, and none is imported until it is tried."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING

from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Proposal, Refusal, first_of
from tfleaklint.syntax import FragmentError

if TYPE_CHECKING:
    from tfleaklint.analysis import Program
    from tfleaklint.analysis.flow.code import Code
    from tfleaklint.findings import Fix

__all__ = [
    "Fixer",
    "Strategy",
    "Target",
    "cache_builder",
    "cache_first",
    "call_with_arrays",
    "clear",
    "close_writer",
    "collect",
    "draw_from_generator",
    "feed",
    "hoist",
    "hoist_on_trust",
    "keep_history",
    "load",
    "load_once",
    "make_once",
    "memoize",
    "name_no_file",
    "pass_tensor",
    "relax_shapes",
    "renew_workers",
    "run_one_batch",
    "tape_each_step",
    "trace_each_step",
    "trace_once",
]

Strategy = Callable[["Code", Target], Proposal]
"""Proposes a fix, or raises a `Refusal` that says why not."""


def _lazy(module: str, name: str) -> Strategy:
    def strategy(code: Code, target: Target) -> Proposal:
        found: Strategy = getattr(import_module(f"{__name__}.{module}"), name)
        try:
            return found(code, target)
        except FragmentError as error:
            raise Refusal(str(error)) from None

    strategy.__name__ = strategy.__qualname__ = name
    return strategy


hoist = _lazy("hoisting", "hoist")
hoist_on_trust = _lazy("hoisting", "hoist_on_trust")
load = _lazy("feeding.loading", "load")
feed = _lazy("feeding.placeholders", "feed")
memoize = _lazy("memoizing", "memoize")
load_once = _lazy("models", "load_once")
clear = _lazy("models", "clear")
collect = _lazy("models", "collect")
name_no_file = _lazy("datasets", "name_no_file")
cache_first = _lazy("datasets", "cache_first")
trace_once = _lazy("tracing", "trace_once")
pass_tensor = _lazy("tracing", "pass_tensor")
run_one_batch = _lazy("eager.batches", "run_one_batch")
draw_from_generator = _lazy("eager.draws", "draw_from_generator")
call_with_arrays = _lazy("eager.callbacks", "call_with_arrays")
make_once = _lazy("eager.state", "make_once")
keep_history = _lazy("eager.histories", "keep_history")
tape_each_step = _lazy("eager.loops", "tape_each_step")
trace_each_step = _lazy("eager.loops", "trace_each_step")
close_writer = _lazy("closing", "close_writer")
renew_workers = _lazy("closing", "renew_workers")
relax_shapes = _lazy("tracing", "relax_shapes")
cache_builder = _lazy("serving", "cache_builder")


class Fixer:
    """Works out the fixes of one program. What it learns of the code serves all of them."""

    def __init__(self, program: Program) -> None:
        self._program = program

    @cached_property
    def _code(self) -> Code:
        from tfleaklint.analysis.flow.code import Code

        return Code(self._program)

    def propose(self, target: Target, strategies: Iterable[Strategy]) -> tuple[Fix | None, str, bool]:
        """The fix of the first strategy that has one, why there is no safe one, and whether it is sure to cure."""
        self._code.open(target.site.unit)
        try:
            return first_of(partial(strategy, self._code, target) for strategy in strategies)
        except Refusal as refusal:
            return None, str(refusal), True
        except RecursionError:
            return None, "the code nests too deeply to be edited safely", True

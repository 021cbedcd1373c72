"""`Dataset.cache()` into memory, or of a dataset that never ends."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint import fixes
from tfleaklint.facts import CacheInMemory, CacheOfEndless
from tfleaklint.rules.base import Context, Rule

if TYPE_CHECKING:
    import libcst as cst

_UNNAMED = "this dataset"
_KEEPS = "`cache()` keeps every element"
_USE_A_FILE = (
    'Pass a path that only this pipeline uses, as in `cache("cache/train-v1")`, and delete its files whenever the '
    "pipeline changes: a stale one silently serves old data. Or cache before the stage that makes elements larger."
)


def _dataset_name(context: Context, call: cst.CSTNode) -> str | None:
    import libcst as cst

    holder = call.func.value if isinstance(call, cst.Call) and isinstance(call.func, cst.Attribute) else None
    return context.quote(holder) if isinstance(holder, (cst.Name, cst.Attribute)) else None


class CacheInRam(Rule[CacheInMemory]):
    code, name, severity = "TFL301", "cache-in-memory", "warning"
    fact, measure, family = CacheInMemory, "cache", "cache"
    withheld = (
        'a filename is never made up, since a stale file silently serves old data: write `cache("PATH")` with a path '
        "that changes whenever the data or the pipeline does"
    )

    def visit_fact(self, node: cst.CSTNode, fact: CacheInMemory) -> None:
        import libcst as cst

        name = _dataset_name(self.context, node)
        if name and isinstance(self.context.parent(node), cst.Expr):
            message = f"`cache()` with no filename would keep {name} in memory, but its result is dropped"
            self.report(fact, f"{message}; assign it, or delete the call", _USE_A_FILE, severity="note")
            return
        message = f"`cache()` with no filename keeps every element of {name or _UNNAMED} in memory"
        if fact.is_small or fact.is_chosen:
            why = "the source shows it to be small" if fact.is_small else "the program has an option for that"
            self.report(fact, f"{message}; {why}", _USE_A_FILE, severity="note")
            return
        stage = fact.expanded_by
        trail = [(stage, "this stage may make each element larger"), (fact.at, _KEEPS)] if stage else []
        self.report(fact, f"{message}; give it a filename if the data may outgrow RAM", _USE_A_FILE, trail=trail)


class CacheWithoutEnd(Rule[CacheOfEndless]):
    code, name = "TFL302", "cache-of-endless"
    fact, measure, family = CacheOfEndless, "elements", "cache"

    def visit_fact(self, node: cst.CSTNode, fact: CacheOfEndless) -> None:
        culprit = "`repeat()`" if fact.by_repeat else "its source"
        advice = "cache before `repeat()`" if fact.by_repeat else "drop the cache, or `take(n)` before it"
        name, fills = _dataset_name(self.context, node) or _UNNAMED, "memory" if fact.in_memory else "the disk"
        self.report(
            fact,
            f"`cache()` of {name} fills {fills} without limit, since {culprit} at {fact.endless.seen_from(fact.at)} "
            f"never ends; {advice}",
            "A cache is complete only when its input ends. Until then it keeps every element and serves none.",
            trail=[(fact.endless, f"{culprit} never ends"), (fact.at, _KEEPS)],
        )

    @staticmethod
    def strategies() -> list[fixes.Strategy]:
        return [fixes.cache_first]

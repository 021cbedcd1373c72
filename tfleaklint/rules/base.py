"""What a rule is, and how it reports."""

from __future__ import annotations

import os
from collections.abc import Sequence
from types import UnionType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar, cast

from tfleaklint.facts import Fact, Hop, Place, Repeated, RepeatedCall
from tfleaklint.findings import Applicability, Cost, Severity

if TYPE_CHECKING:
    import libcst as cst
    from libcst import CSTVisitor as _Visitor

    from tfleaklint.costs import Costs
    from tfleaklint.fixes import Strategy
else:

    class _Visitor:
        """Every run reads the rules' codes, and few need libcst. The engine adds `CSTVisitor` when it has a fact."""


F = TypeVar("F", bound=Fact)
Trail = Sequence[tuple[Place, str]]
FEW_BY_DEFAULT = 5


class Replacement(NamedTuple):
    """A fix that puts one node in the place of another."""

    old: cst.CSTNode
    new: cst.CSTNode | cst.RemovalSentinel | cst.FlattenSentinel[cst.CSTNode]
    message: str
    applicability: Applicability = "unsafe"


class Report(NamedTuple):
    fact: Fact
    at: Place
    message: str
    remedy: str
    trail: Trail
    severity: Severity
    cost: Cost
    replacement: Replacement | None


class Context(Protocol):
    """What the engine tells a rule of the statement that it visits."""

    costs: Costs
    """What things cost on the program's release, and in its mode."""

    def parent(self, node: cst.CSTNode) -> cst.CSTNode | None: ...

    def quote(self, node: cst.CSTNode) -> str: ...


class Rule(_Visitor, Generic[F]):
    """A libcst visitor over statements that hold a fact."""

    code: ClassVar[str]
    name: ClassVar[str]
    severity: ClassVar[Severity] = "error"
    opt_in: ClassVar[bool] = False
    fact: ClassVar[type[Fact] | UnionType | None] = RepeatedCall
    """The kind of fact that it is about; None if its findings do not come from the analysis."""
    triggers: ClassVar[tuple[str, ...]] = ()
    """The dotted names of library calls. The analysis looks for them, and gives a `RepeatedCall` for each in a loop."""
    measure: ClassVar[str | None] = None
    """What confirms it: "bytes" that stay, the "time" that it takes, or a count that the probe keeps, such as "models".

    None if a run cannot tell. A finding whose `cost` is time is confirmed by its time, whatever the measure.
    """
    family: ClassVar[str | None] = None
    """Rules of one family give one finding between them for one place."""
    withheld: ClassVar[str] = ""
    """Why it has no fix."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context
        self.reports: list[Report] = []

    @classmethod
    def page(cls) -> str:
        """The rule's Markdown page, which a wheel holds inside the package and a checkout beside it."""
        if not cls.__module__.startswith(f"{__package__}."):
            from inspect import cleandoc

            return f"# {cls.name} ({cls.code})\n\n## What it does\n\n{cleandoc(cls.__doc__ or cls.name)}\n"
        package = os.path.dirname(os.path.dirname(__file__))
        folder = os.path.join(package, "rule_pages")
        folder = folder if os.path.isdir(folder) else os.path.join(os.path.dirname(package), "rules")
        with open(os.path.join(folder, f"{cls.code}.md"), encoding="utf-8") as file:
            return file.read()

    @classmethod
    def is_about(cls, fact: Fact) -> bool:
        if isinstance(fact, RepeatedCall) and cls.triggers:
            from tfleaklint.knowledge import canonical

            return fact.callee in map(canonical, cls.triggers)
        return cls.fact is not None and cls.fact is not RepeatedCall and isinstance(fact, cls.fact)

    def facts(self, node: cst.CSTNode) -> list[F]:
        """The facts on a node that this rule is about, from libcst's metadata."""
        from tfleaklint.rules.engine.metadata import FactProvider

        return [cast("F", fact) for fact in self.get_metadata(FactProvider, node, ()) if self.is_about(fact)]

    def on_visit(self, node: cst.CSTNode) -> bool:
        for fact in self.facts(node):
            self.visit_fact(node, fact)
        return super().on_visit(node)

    def visit_fact(self, node: cst.CSTNode, fact: F) -> None:
        """Called for a node of any type that has a fact, before its `visit_Call` or the like."""

    @staticmethod
    def strategies() -> Sequence[Strategy]:
        """The fixes that need a proof, in the order in which to try them. Asked only when fixes are wanted."""
        return ()

    def report(
        self,
        fact: Fact,
        message: str,
        remedy: str = "",
        *,
        at: Place | None = None,
        trail: Trail = (),
        severity: Severity | None = None,
        cost: Cost = "memory",
        fix: Replacement | None = None,
    ) -> None:
        self.reports.append(Report(fact, at or fact.at, message, remedy, trail, severity or self.severity, cost, fix))

    def report_repeated(
        self,
        fact: Repeated,
        does: str,
        advice: str,
        remedy: str = "",
        *,
        loop_does: str = "repeats it",
        severity: Severity | None = None,
        cost: Cost = "memory",
        fix: Replacement | None = None,
        mechanism: str = "",
        scale: float | None = 1,
        per_step: bool = False,
        is_light: bool = False,
        steps: Trail = (),
    ) -> None:
        """Report that something `does` its harm on every turn, where the user should look first, with its trail.

        With a `mechanism`, a row of the table of costs, the finding is weighed: there is none on a release that does
        not pay that `cost`, and a note if the total is small. `scale` is how many times as much as the row's program
        the user's costs, or None if that is not known. `per_step` says that it is too little to matter once an epoch,
        and `is_light` that it is so over a few hundred epochs.
        """
        loop, cause, aside = fact.loop, fact.at, ""
        if mechanism:
            from tfleaklint.costs import weigh

            toll = weigh(self.context.costs, mechanism, cost, loop.times, scale)
            if toll is None:
                return
            toll = toll._replace(is_rare=loop.is_rare and is_light, is_exact=per_step)
            aside, remedy = toll.aside, f"{remedy} {toll.measured}".lstrip()
            is_in_doubt = toll.costs.is_dated and toll.spared and not loop.is_long
            severity = "note" if toll.is_small or is_in_doubt or (per_step and loop.is_rare) else severity
        if loop.usual_times is not None and loop.usual_times != loop.times and loop.usual_times <= FEW_BY_DEFAULT:
            often = "once" if loop.usual_times == 1 else f"{loop.usual_times} times"
            severity, aside = "note", f"{aside} (in an ordinary run, only {often})"
        elif loop.is_a_restart:
            severity, aside = "note", f"{aside} (only when a training has failed)"
        elif loop.is_unused:
            severity, aside = "note", f"{aside} (in a function that nothing in sight calls)"
        elif loop.is_optional:
            severity, aside = "note", f"{aside} (under an option that is off by default)"
        elif loop.is_presumed and severity != "note":
            severity = "warning"
        trail = [(loop.place, loop.framework or f"this loop {loop_does}")]
        for hop in fact.via:
            trail.append((hop.place, _describe(hop)))
        trail += steps
        if fact.via:
            trail.append((cause, f"{cause.quote} {does}"))
        at, subject = cause, cause.quote
        if fact.via and not loop.framework:
            at = fact.via[0].place
            subject = f"{at.quote} reaches {cause.quote} ({cause.seen_from(at)}) and so"
        if loop.framework:
            often = f"each time, as {loop.framework}"
        else:
            often = f"on every turn of the loop at {loop.place.seen_from(at)}"
        message = f"{subject} {does} {often}{aside}; {advice}"
        self.report(fact, message, remedy, at=at, trail=trail, severity=severity, cost=cost, fix=fix)


def _describe(hop: Hop) -> str:
    step = f"{hop.place.quote} {'resumes' if hop.resumes else 'calls'} `{hop.callee}`"
    if not hop.assumed:
        return step
    first, *others = (f"`{name}`" for name in hop.assumed)
    why = f"{', '.join(others)} would do the same" if others else "the only class near by that fits"
    return f"{step}, if the object is a {first}: {why}"


AnyRule = type[Rule[Any]]

"""From one analysed program to its findings: the facts go through the rules, and the rules' fixes are proved."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tfleaklint import fixes
from tfleaklint.analysis import Program
from tfleaklint.analysis.growth import Witness, find_growth
from tfleaklint.analysis.growth.inquiry import place
from tfleaklint.analysis.units import Site, position
from tfleaklint.catalogue import RULES
from tfleaklint.engine.results import Found
from tfleaklint.facts import Fact, Place, Repeated, paths_in
from tfleaklint.findings import Finding, Step
from tfleaklint.rules.base import AnyRule
from tfleaklint.source.model import UNFIXABLE_EXPORT

if TYPE_CHECKING:
    from tfleaklint.costs import Costs
    from tfleaklint.rules.engine.visiting import Reported

_GUESSED = "The release is a guess, since nothing pins it. `--tf-version` or a pin settles it."


def findings_of(
    program: Program,
    failed: Callable[[AnyRule, Exception], None],
    *,
    with_fixes: bool,
    opt_in: bool,
    reanalyse: Callable[[Mapping[str, bytes]], Program],
) -> tuple[list[Found], set[str]]:
    """Also the files whose very text they rest on. `reanalyse` gives the program with other contents in some files."""
    witnesses = _witnesses(program, opt_in)
    pairs = _findings_of(program, witnesses, failed, lambda _: with_fixes)
    paths = {path for fact in witnesses for path in paths_in(fact)}
    paths |= {each.unless_seen.unit.path for each in witnesses.values() if each.unless_seen}
    paths |= {unit.path for unit in program.units} if with_fixes and pairs else set()
    unsure = [found.finding for found, is_sure in pairs if not is_sure]
    if not unsure:
        return [found for found, _ in pairs], paths
    from tfleaklint.fixes.rehearsal import uncured

    def recheck(contents: Mapping[str, bytes], wants_fix: Callable[[Finding], bool]) -> list[Finding]:
        edited = reanalyse(contents)
        return [found.finding for found, _ in _findings_of(edited, _witnesses(edited, opt_in), failed, wants_fix)]

    sources = {unit.path: unit.source for unit in program.units}
    left = uncured(unsure, sources, recheck, lambda code: RULES[code].family or code)
    return [_without_fix(found, left[found.finding]) if found.finding in left else found for found, _ in pairs], paths


def _without_fix(found: Found, left: Finding) -> Found:
    reason = "a fix would leave part of the growth" + (
        f": {left.fix_withheld}" if not left.fix and left.fix_withheld else ""
    )
    return replace(found, finding=replace(found.finding, fix=None, fix_withheld=reason))


def _witnesses(program: Program, opt_in: bool) -> dict[Fact, Witness]:
    entry, rules = program.entry, [rule for rule in RULES.values() if not rule.opt_in]
    wanted = (each for each in find_growth(program) if opt_in or any(rule.is_about(each.fact) for rule in rules))
    # A test calls with small made-up arguments, which show nothing about the real use of other files.
    return {each.fact: each for each in wanted if not entry.is_test or each.first_site.unit is entry}


def _findings_of(
    program: Program,
    witnesses: dict[Fact, Witness],
    failed: Callable[[AnyRule, Exception], None],
    wants_fix: Callable[[Finding], bool],
) -> list[tuple[Found, bool]]:
    """Each with whether its fix, if it has one, is sure to cure it."""
    if not witnesses:
        return []
    from tfleaklint.rules.engine.visiting import Placed, run_rules

    placed: dict[Costs, list[Placed]] = {}
    for fact, each in witnesses.items():
        costs = (each.if_eager or program).costs
        placed.setdefault(costs, []).append(Placed(fact, each.site.unit.source, each.site.node))
    order = {fact: index for index, fact in enumerate(witnesses)}
    reported = [each for costs in placed for each in run_rules([*RULES.values()], placed[costs], costs, failed)]
    fixer = fixes.Fixer(program.without_guess or program)
    return [
        _found(program, each, witnesses[each.report.fact], fixer, wants_fix)
        for each in sorted(reported, key=lambda each: order[each.report.fact])
    ]


def _found(
    program: Program, reported: Reported, witness: Witness, fixer: fixes.Fixer, wants_fix: Callable[[Finding], bool]
) -> tuple[Found, bool]:
    rule, report, fact = reported.rule, reported.report, witness.fact
    site = _site_of(report.at, [witness.site, *witness.via, *_loop_site(witness)])
    span = place(site).span
    finding = Finding(
        code=rule.code,
        severity=report.severity,
        message=report.message,
        span=span,
        related=tuple(Step(at.span, message) for at, message in report.trail),
        remedy=f"{report.remedy} {_GUESSED}".lstrip() if program.without_guess else report.remedy,
        line_text=site.unit.source.line_text(span.cell, span.line),
        scope=site.unit.scope_name(site.node),
        loop=fact.loop.place.span if isinstance(fact, Repeated) else None,
        cause=fact.at.span,
        cost=report.cost,
    )
    places = (site, witness.site)
    silenced = any(each.unit.source.silenced(rule.code, each.span.cell, each.span.line) for each in places)
    is_sure = True
    if wants_fix(finding) and (obstacle := _obstacle(program, witness, site)):
        finding = replace(finding, fix_withheld=obstacle)
    elif wants_fix(finding) and not silenced:
        fix, withheld = reported.fix, reported.withheld or rule.withheld
        if fix is None and (strategies := rule.strategies()):
            is_open = witness.unless_seen is not None
            effects = tuple(witness.effects)
            target = fixes.Target(rule.code, site, witness.turn, effects, witness.event, witness.origin, is_open, fact)
            fix, withheld, is_sure = fixer.propose(target, strategies)
        finding = replace(finding, fix=fix, fix_withheld=withheld)
    withdrawn = witness.unless_seen and f"{witness.unless_seen.unit.path}:{position(witness.unless_seen.node)}"
    return Found(finding, silenced, withdrawn or None, bool(witness.turn and witness.turn.loop.is_distributed)), is_sure


def _obstacle(program: Program, witness: Witness, site: Site) -> str:
    """Why no fix at all can be proved here."""
    if any(each.unit.source.unfolded for each in (site, witness.site, *witness.via, *_loop_site(witness))):
        return UNFIXABLE_EXPORT
    if program.graph_mode != (program.without_guess or program).graph_mode:
        return "only a guess at the release says that this builds a graph: give `--tf-version`"
    return "other code of the program builds graphs, so this may too" if witness.if_eager else ""


def _loop_site(witness: Witness) -> list[Site]:
    return [witness.turn.loop.site] if witness.turn else []


def _site_of(chosen: Place, sites: Sequence[Site]) -> Site:
    """A finding stands on its fact, on a call that leads there, or on the loop."""
    return next((site for site in sites if place(site) == chosen), sites[0])

"""Checking one file as the entry to a program."""

from __future__ import annotations

import ast
import os
import traceback
from dataclasses import replace

from tfleaklint import fixes
from tfleaklint.analysis import analyse
from tfleaklint.analysis.units import Site, Unit
from tfleaklint.catalogue import RULES
from tfleaklint.checks import claims_about
from tfleaklint.checks.claims import Claim
from tfleaklint.engine.results import Found, Result
from tfleaklint.engine.tasks import Task, unreadable
from tfleaklint.engine.workspace import WatchedFiles, Workspace
from tfleaklint.findings import Finding, Span, Step

_BLOCKS = (ast.For, ast.AsyncFor, ast.While, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.With)
_CURES = {
    "TFL101": (fixes.hoist, fixes.load, fixes.feed, fixes.hoist_on_trust, fixes.memoize),
    "TFL102": (fixes.hoist, fixes.load, fixes.feed, fixes.hoist_on_trust, fixes.memoize),
    "TFL103": (fixes.hoist, fixes.load, fixes.memoize, fixes.hoist_on_trust),
    "TFL104": (fixes.load, fixes.memoize),
    "TFL201": (fixes.load_once, fixes.clear),
    "TFL204": (fixes.collect,),
    "TFL301": (fixes.name_no_file,),
    "TFL302": (fixes.cache_first,),
    "TFL401": (fixes.trace_once,),
    "TFL402": (fixes.pass_tensor,),
}


def check_entry(workspace: Workspace, task: Task) -> Result:
    workspace.make_room()
    try:
        workspace.unit(task.path)
    except (OSError, ValueError) as error:
        return unreadable(task.path, f"cannot be read: {getattr(error, 'strerror', None) or error}")
    files = WatchedFiles(workspace, task.root, task.additions)
    result = _check(files, files.unit(task.path), task)
    result.rests_on = files.rests_on()
    return result


def _check(files: WatchedFiles, entry: Unit, task: Task) -> Result:
    result = Result(settings=task.settings, has_fixes=task.fixes)
    for problem in entry.source.problems:
        result.found.append(Found(problem, entry.source.silenced(problem.code, problem.span.cell, problem.span.line)))
    try:
        if not task.analyse or not files.anything_matters(entry):
            return result
        program = analyse(files, entry, task.tf_version)
        # A test calls with small made-up arguments, which show nothing about the real use of other files.
        claims = (claim for claim in claims_about(program) if not entry.is_test or claim.site.unit is entry)
        fixer = fixes.Fixer(program) if task.fixes else None
        result.found += [_found(claim, fixer) for claim in claims]
    except RecursionError:
        return unreadable(task.path, "cannot be checked: its calls or expressions nest too deeply")
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__}: {error} ({os.path.basename(where.filename)}:{where.lineno})"
        return replace(result, error=f"{task.path}: internal error: {cause}", lasting=False)
    if not entry.is_test:
        for node, unit in program.visited.items():
            if unit is not entry:
                result.seen.setdefault(unit.path, []).append(_position(node))
    return result


def _position(node: ast.AST) -> str:
    return f"{getattr(node, 'lineno', 0)}:{getattr(node, 'col_offset', 0)}"


def _span(site: Site) -> Span:
    """A node's span; for a block, that of its first line."""
    span = site.span
    if not isinstance(site.node, _BLOCKS):
        return span
    line = site.unit.source.line_text(span.cell, span.line).rstrip()
    return replace(span, end_line=span.line, end_column=len(line) + 1)


def _found(claim: Claim, fixer: fixes.Fixer | None) -> Found:
    span, source = _span(claim.site), claim.site.unit.source
    finding = Finding(
        code=claim.code,
        severity=claim.severity or RULES[claim.code].severity,
        message=claim.message,
        span=span,
        related=tuple(Step(_span(site), message) for site, message in claim.trail),
        remedy=claim.remedy,
        line_text=source.line_text(span.cell, span.line),
        scope=claim.site.unit.scope_name(claim.site.node),
        loop=_span(claim.turn.loop.site) if claim.turn else None,
        cause=_span(claim.event.site) if claim.event else span,
        cost="time" if claim.code == "TFL401" else "memory",
    )
    places = [claim.site, *([claim.event.site] if claim.event else [])]
    silenced = any(site.unit.source.silenced(claim.code, site.span.cell, site.span.line) for site in places)
    if fixer and not silenced:
        origin, is_open = claim.trail[0][0] if claim.trail else None, claim.unless_seen is not None
        target = fixes.Target(claim.code, claim.site, claim.turn, tuple(claim.effects), claim.event, origin, is_open)
        fix, withheld = fixer.propose(target, _CURES.get(claim.code, ()))
        finding = replace(finding, fix=fix, fix_withheld=withheld)
    withdrawn = claim.unless_seen and f"{claim.unless_seen.unit.path}:{_position(claim.unless_seen.node)}"
    return Found(finding, silenced, withdrawn or None)

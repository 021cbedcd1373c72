"""Parses each statement that holds a fact, and has the rules visit it with the facts as metadata."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import libcst as cst

from tfleaklint.costs import Costs
from tfleaklint.facts import Fact
from tfleaklint.findings import Fix
from tfleaklint.rules.base import AnyRule, Replacement, Report
from tfleaklint.rules.engine.metadata import FactProvider
from tfleaklint.source import Source
from tfleaklint.syntax import FragmentError
from tfleaklint.syntax.fragments import Fragment, Fragments
from tfleaklint.syntax.quoting import quote


class Placed(NamedTuple):
    """A fact, with the node that the first stage knows it by."""

    fact: Fact
    source: Source
    node: ast.AST


class Reported(NamedTuple):
    rule: AnyRule
    report: Report
    fix: Fix | None
    """Its replacement, as edits."""
    withheld: str = ""


class Statement:
    """A statement's tree, with its facts."""

    def __init__(self, fragment: Fragment | None, costs: Costs) -> None:
        self.costs = costs
        self.fragment = fragment
        self.facts: dict[cst.CSTNode, list[Fact]] = {}

    def parent(self, node: cst.CSTNode) -> cst.CSTNode | None:
        return self.fragment.parent(node) if self.fragment else None

    def quote(self, node: cst.CSTNode) -> str:
        original = self.fragment and self.fragment.original(node)
        if self.fragment and original:
            return quote(self.fragment.source, original)
        return f"`{' '.join(cst.Module([]).code_for_node(node).split())}`"

    @property
    def module(self) -> cst.Module:
        if self.fragment:
            return self.fragment.module
        return cst.Module([cst.SimpleStatementLine([node]) for node in self.facts if isinstance(node, cst.Pass)])

    def fix(self, replacement: Replacement) -> Fix:
        if self.fragment is None or self.fragment.parent(replacement.old) is None:
            raise FragmentError("the node to replace is not in the statement")
        changed = self.module.deep_replace(replacement.old, replacement.new)  # type: ignore[type-var]
        assert isinstance(changed, cst.Module)
        return Fix(replacement.applicability, replacement.message, self.fragment.edits(changed))


def run_rules(
    rules: Sequence[AnyRule],
    facts: Iterable[Placed],
    costs: Costs,
    failed: Callable[[AnyRule, Exception], None],
) -> Iterator[Reported]:
    """What the rules report. One that raises is `failed`, and the others still run."""
    for statement in _statements(facts, costs):
        held = [fact for facts in statement.facts.values() for fact in facts]
        wrapper = cst.MetadataWrapper(statement.module, unsafe_skip_copy=True, cache={FactProvider: statement.facts})
        for rule in rules:
            try:
                if any(map(rule.is_about, held)):
                    visitor = _as_visitor(rule)(statement)
                    wrapper.visit(visitor)
                    yield from [_with_fix(rule, report, statement, held) for report in visitor.reports]
            except RecursionError:
                raise
            except Exception as error:
                failed(rule, error)


def _statements(facts: Iterable[Placed], costs: Costs) -> Iterable[Statement]:
    statements: dict[Fragment | None, Statement] = {}
    fragments = cache(Fragments)
    for fact, source, original in facts:
        fragment: Fragment | None
        try:
            fragment = fragments(source).around(original, header=True)
            node = fragment.node(original)
        except (FragmentError, KeyError):
            # What libcst cannot parse still leaks, so its fact is given on a stand-in.
            fragment, node = None, cst.Pass()
        if fragment not in statements:
            statements[fragment] = Statement(fragment, costs)
        statements[fragment].facts.setdefault(node, []).append(fact)
    return statements.values()


@cache
def _as_visitor(rule: AnyRule) -> AnyRule:
    needs = (FactProvider, *getattr(rule, "METADATA_DEPENDENCIES", ()))
    return type(rule.__name__, (rule, cst.CSTVisitor), {"METADATA_DEPENDENCIES": needs, "__module__": rule.__module__})


def _with_fix(rule: AnyRule, report: Report, statement: Statement, facts: Sequence[Fact]) -> Reported:
    if report.fact not in facts:
        raise ValueError("it reported a fact that it was not given")
    try:
        return Reported(rule, report, report.replacement and statement.fix(report.replacement))
    except FragmentError as error:
        return Reported(rule, report, None, str(error))

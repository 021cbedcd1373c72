"""The tables agree with real TensorFlow, both ways: what they call an op adds nodes, and nothing else does."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from tests.support.forking import Answers, run_forked
from tfleaklint.knowledge import attribute, lookup, method

NAMESPACES = ["tf.math", "tf.nn", "tf.linalg", "tf.strings", "tf.bitwise", "tf.losses"]
# The kinds that the observer tells apart. It calls any other result an "object".
VALUE_KINDS = {"tensor", "variable", "operation", "tensors", "variables", "dict", "plain", "sparse", "dataset"}
RANDOM_OPS = {"RandomUniform", "RandomStandardNormal", "Multinomial", "RandomShuffle"}


def samples(name: str) -> list[tuple[str, str]]:
    text = (Path(__file__).parent / "samples" / f"{name}.txt").read_text(encoding="utf-8")
    _, *parts = re.split(r"(?m)^\[(.+)\]$", text)
    return [
        (version, line)
        for versions, lines in zip(parts[::2], parts[1::2], strict=True)
        for version in versions.split()
        for line in lines.splitlines()
        if line and not line.startswith("#")
    ]


FUNCTIONS, MEMBERS = samples("functions"), samples("members")


@cache
def answers(version: str) -> Answers:
    expressions = [expression for wanted, expression in FUNCTIONS + MEMBERS if wanted == version]
    jobs = {"samples": ["observe", expressions]}
    if version == "latest":
        jobs["namespaces"] = ["try_namespaces", NAMESPACES]
    return run_forked(version, "calls.answer", jobs)


def observed(version: str, expression: str) -> dict[str, Any]:
    seen = answers(version)["samples"][expression]
    assert "error" not in seen, seen["error"]
    return dict(seen)


def callee(expression: str) -> str:
    return expression.split("; ")[-1].partition("(")[0]


def assert_agrees(returns: str, flags: frozenset[str], seen: dict[str, Any]) -> None:
    assert ("op" in flags) == bool(seen["ops"]), seen["ops"]
    # A missing flag would let a fix move the call; a spare one only holds a fix back.
    assert "variables" in flags or not seen["variables"]
    assert flags & {"random", "variables"} or not RANDOM_OPS & set(seen["ops"])
    # An assignment to a resource variable gives a view of the variable, which reads as a tensor.
    actual = "tensor" if flags & {"assign", "stateful"} and seen["returns"] == "variable" else seen["returns"]
    if returns == "plain":
        assert actual in ("plain", "object")
    elif returns in VALUE_KINDS:
        assert returns == actual
    elif returns != "unknown":
        assert actual == ("plain" if returns == "array" else "object")


@pytest.mark.parametrize(("version", "expression"), FUNCTIONS)
def test_function(version: str, expression: str) -> None:
    entry = lookup(callee(expression))
    returns, flags = (entry.returns, entry.flags) if entry else ("unknown", frozenset())
    assert_agrees(returns, flags, observed(version, expression))


@pytest.mark.parametrize(("version", "expression"), MEMBERS)
def test_member(version: str, expression: str) -> None:
    kind, name = callee(expression).split(".")
    member = (method if expression.endswith(")") else attribute)(kind, name)
    seen = observed(version, expression)
    assert_agrees(member.returns, member.flags, seen)
    assert seen["ran"] or "run" not in member.flags


def test_whole_namespaces_of_the_newest_release() -> None:
    adds_nodes = answers("latest")["namespaces"]
    assert len(adds_nodes) > 200
    listed = {name: bool((entry := lookup(name)) and "op" in entry.flags) for name in adds_nodes}
    assert listed == adds_nodes

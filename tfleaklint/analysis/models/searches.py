"""Cross-validation and tuning: scikit-learn's wrappers and splitters, and KerasTuner."""

from __future__ import annotations

import ast
from functools import cache

from tfleaklint.analysis.interpreter import calls, iteration, loops, operators, options
from tfleaklint.analysis.interpreter.machine import Handler, Machine
from tfleaklint.analysis.models import keras, sessions
from tfleaklint.analysis.models.registry import Weight, handles
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.values import (
    NONE,
    UNKNOWN,
    Arguments,
    Bound,
    Const,
    Function,
    Instance,
    Plain,
    Sequence,
    Value,
    integer_of,
    leaves,
    sole,
    unknown,
)
from tfleaklint.knowledge import Repeater, trait

_FOLDS = Repeater("fold", "scikit-learn calls {} for every fold")
_USUAL_FOLDS, _USUAL_SHUFFLES, _USUAL_REPEATS = Const(5), Const(10), Const(10)


@cache
def _estimator_endings() -> tuple[str, ...]:
    return (*trait("model-wrappers"), *trait("estimator-pipelines"))


def estimator(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Resource | None:
    """A scikit-learn estimator that has a Keras model built for every fit."""
    if not name.endswith(_estimator_endings()):
        return None
    if name.rpartition(".")[2] in trait("model-wrappers"):
        builder = sole(arguments.get(0, "build_fn") or arguments.get(0, "model") or UNKNOWN)
        if isinstance(builder, (Function, Bound)):
            wrapper = Resource("wrapped builder", m.site(node), m.tick())
            wrapper.attributes["build_fn"] = builder
            return wrapper
    return _wrapper_among(arguments)


def _wrapper_among(arguments: Arguments) -> Resource | None:
    held = (leaf for given in arguments.all() for leaf in leaves(given))
    return next((each for each in held if isinstance(each, Resource) and each.kind == "wrapped builder"), None)


def note_search(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> None:
    if wrapper := _wrapper_among(arguments):
        folds = sole(arguments.keywords.get("cv", _USUAL_FOLDS))
        folds = folds.attributes.get("turns", folds) if isinstance(folds, Resource) else folds
        is_counted = name.rpartition(".")[2] in trait("validators") and not m.context.loops
        times = integer_of(folds) if is_counted else None
        m.repeated.append(Handler(wrapper.attributes["build_fn"], m.site(node), _FOLDS, times))


@handles(" ".join(trait("splitters") | trait("ten-splitters") | trait("repeated-splitters")))
def _splitter(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    splitter = Resource("splitter", m.site(node), m.tick())
    turns = arguments.get(0, "n_splits") or (_USUAL_SHUFFLES if name in trait("ten-splitters") else _USUAL_FOLDS)
    if name in trait("repeated-splitters"):
        turns = operators.binary(m, node, ast.Mult(), turns, arguments.get(1, "n_repeats") or _USUAL_REPEATS)
    splitter.attributes["turns"] = turns
    return splitter


@handles(" ".join(trait("grids")))
def _grid(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return iteration.Iterable(iteration.Items(UNKNOWN))


@handles(" ".join(trait("tuners")), weight=Weight.AT_ONCE)
def _tuner(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    tuner = Resource("tuner", m.site(node), m.tick())
    is_once = "executions_per_trial" not in arguments.keywords
    tuner.attributes["turns"] = arguments.keywords.get("max_trials", UNKNOWN) if is_once else UNKNOWN
    tuner.attributes["builder"] = arguments.first("hypermodel")
    return tuner


def method(m: Machine, receiver: Resource, name: str, arguments: Arguments, node: ast.AST) -> Value | None:
    turns = integer_of(receiver.attributes["turns"])
    if receiver.kind == "splitter" and name == "split":
        pair = Sequence("tuple", [Plain("array"), Plain("array")], m.tick())
        usual = integer_of(options.usual(m, receiver.attributes["turns"]))
        return iteration.Iterable(
            iteration.Items(pair, "count", turns, usual_trips=usual, is_opaque=True, is_unsized=True)
        )
    if receiver.kind == "tuner" and name == "search":
        _search(m, receiver.attributes["builder"], turns, node)
        return NONE
    return None


def _search(m: Machine, builder: Value, trials: int | None, node: ast.AST) -> None:
    with loops.looping(m, node, "framework", trials) as loop:
        loop.turn_kind, loop.framework = "trial", "KerasTuner builds and trains a model for every trial"
        sessions.reset(m, "keras.backend.clear_session", node, frozenset({"clears"}))
        m.emit("collect", node)
        given = Arguments([unknown(m.turn)])
        built = calls.call_special(m, builder, "build", given, node) if isinstance(builder, Instance) else None
        if model := keras.as_model(built or calls.call(m, builder, given, node)):
            sessions.run(m, node, model, None, None, frozenset({"run", "trains", "whole"}))

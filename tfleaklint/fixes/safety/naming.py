"""Every op takes a name, numbered by how many like it came before. A program that goes by names can tell a fix."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import definition_chain
from tfleaklint.analysis.flow.reach import reach_onward
from tfleaklint.analysis.flow.tree import argument, arguments, last_name, receiver
from tfleaklint.analysis.values import Const, Plain, Tensor, leaves
from tfleaklint.fixes.safety.effects import BuildEffects
from tfleaklint.fixes.safety.families import name_of
from tfleaklint.fixes.safety.graphs import events_since
from tfleaklint.fixes.verdicts import Doubt, Refusal
from tfleaklint.knowledge import trait

_TENSOR_NAME = re.compile(r"(?:[\w/.]|\{\})+:\d")
_HOLE = re.compile(r"%\d*[ds]|\{\w*\}")
NUMBERED = re.compile(r"[A-Za-z_]\w*_(\d+|\{\})")
_BY_NAME = "the program looks nodes up by name, and the numbers in names depend on what was built before"


class LookUp(NamedTuple):
    node: ast.AST
    name: str
    """With `{}` for each part that is worked out."""


def pattern_of(code: Code, text: ast.Constant) -> str:
    """The whole string of which a literal is a part."""
    whole: ast.AST = text
    while isinstance(parent := code.parent(whole), ast.JoinedStr) or isinstance(getattr(parent, "op", None), ast.Add):
        if not isinstance(parent, ast.expr):
            break
        whole = parent
    return _pattern(whole)


def _pattern(node: ast.AST | None) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return _HOLE.sub("{}", node.value)
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_pattern, node.values))
    if isinstance(node, ast.BinOp):
        return _pattern(node.left) + (_pattern(node.right) if isinstance(node.op, ast.Add) else "")
    return _pattern(receiver(node)) if isinstance(node, ast.Call) and last_name(node) == "format" else "{}"


def names_in(code: Code, given: ast.AST) -> Iterator[str]:
    """The strings that an argument may be, or may list."""
    for origin in definition_chain(code, given):
        if isinstance(origin, (ast.List, ast.Tuple)):
            yield from (name for each in origin.elts for name in names_in(code, each) if each is not given)
        elif not isinstance(origin, (ast.Name, ast.IfExp)):
            yield _pattern(origin)


def look_ups(code: Code) -> list[LookUp]:
    return code.once(_look_ups)


def _look_ups(code: Code) -> list[LookUp]:
    texts = (each for tree in code.trees_with(":") for each in tree.texts if ":" in str(each.value))
    found = [LookUp(each, name) for each in texts if _TENSOR_NAME.fullmatch(name := pattern_of(code, each))]
    for call in code.calls(*trait("look-ups-by-name")):
        for given in arguments(call)[-1:]:
            found += [LookUp(call, name) for name in [*names_in(code, given)] or ["{}"]]
    for run, event in code.runs.items():
        for leaf in leaves(code.value(event.fetches)) if event.fetches else ():
            if isinstance(leaf, Const) and isinstance(leaf.value, str):
                found.append(LookUp(run, leaf.value))
            elif isinstance(leaf, Plain) and leaf.kind == "str":
                found.append(LookUp(run, "{}"))
    return found


def _chosen_names(code: Code) -> dict[object, list[ast.AST]]:
    """The names that the program gives its ops and scopes, each with the calls that give it."""
    given = [(each.value, code.parent(each) or each) for each in code.keywords("name")]
    given += [(each, call) for call in code.calls(*trait("named-by-first")) for each in call.args[:1]]
    chosen: dict[object, list[ast.AST]] = {}
    for value, call in given:
        for name in names_in(code, value):
            chosen.setdefault(name.partition("/")[0], []).append(call)
    return chosen


def _automatic(code: Code, loop: ast.AST) -> list[LookUp]:
    """The look-ups, once a loop has begun, of names that the program did not choose."""
    found = []
    for node, name in look_ups(code):
        first = re.split("[/:]", name)[0]
        is_chosen = first != "{}" and (
            first in code.once(_chosen_names) or first.startswith(tuple(trait("input-names")))
        )
        if not is_chosen and (isinstance(node, ast.Constant) or node in reach_onward(code, loop).nodes):
            found.append(LookUp(node, first))
    return found


def may_take_a_name(code: Code, loop: ast.AST) -> bool:
    """Whether an op that is built any earlier than it was may get a name that the program looks up."""
    return bool(code.once(_automatic, loop))


def naming_doubts(code: Code, effects: BuildEffects, loop: ast.AST) -> Iterator[Doubt]:
    automatic = code.once(_automatic, loop)
    if any(NUMBERED.fullmatch(each.name) for each in automatic):
        raise Refusal(_BY_NAME)
    own = [name for op in effects.ops if isinstance(op, ast.Call) and (name := argument(op, None, "name"))]
    if (own and look_ups(code)) or any("{}" in each.name for each in automatic):
        yield Doubt(_BY_NAME, "no name that is looked up changes")
    takers = code.once(_later_texts, loop)
    is_shared = any(takers.get(name, set()) - set(effects.ops) for each in own for name in names_in(code, each))
    if is_shared or _numbers_a_chosen_name(code, effects, loop) or code.once(_shows_a_later_name, loop):
        reason = "the program uses the name of a later op, whose number depends on what was built before"
        yield Doubt(reason, "nothing depends on the numbers in names")


def _numbers_a_chosen_name(code: Code, effects: BuildEffects, loop: ast.AST) -> bool:
    """Whether a later variable, scope or summary asks for a name that these ops take too, and so gets a number."""
    scopes = [each for helper in effects.helpers for each in ast.walk(helper) if isinstance(each, ast.Call)]
    taken = {
        name.lower()
        for each in scopes
        if last_name(each) == "name_scope"
        for given in each.args
        for name in names_in(code, given)
    }
    taken |= _names_taken(code, effects.ops)
    later = code.once(_chosen_since, loop)
    return any(later.get(name, set()) - {*scopes, *effects.ops} for name in taken)


def _names_taken(code: Code, ops: Iterable[ast.AST]) -> set[str]:
    """In lower case, what TensorFlow may call some ops."""
    taken: set[str] = set()
    for op in ops:
        short = name_of(code, op).lower()
        taken |= {short.removeprefix("reduce_"), short.replace("_", "")} if short else trait("operator-names")
    return taken


def may_be_looked_up(code: Code, ops: Iterable[ast.AST]) -> bool:
    """Whether the program asks for a name that one of some ops may get by itself, as `tf.multiply` gets `Mul`."""
    wanted = {re.split("[/:]", each.name)[0].lower() for each in look_ups(code)} - {""}
    wanted -= {str(each).lower() for each in code.once(_chosen_names)}
    return bool(wanted) and any(name.startswith(tuple(wanted)) for name in _names_taken(code, ops))


def _chosen_since(code: Code, loop: ast.AST) -> dict[str, set[ast.AST]]:
    found: dict[str, set[ast.AST]] = {}
    for name, calls in code.once(_chosen_names).items():
        found.setdefault(str(name).lower(), set()).update(
            each for each in calls if each in reach_onward(code, loop).nodes
        )
    return found


def _built_since(code: Code, loop: ast.AST) -> set[ast.AST]:
    return {each.site.node for each in events_since(code, loop) if each.kind in ("op", "variable")}


def _later_texts(code: Code, loop: ast.AST) -> dict[object, set[ast.AST]]:
    found: dict[object, set[ast.AST]] = {}
    for call in code.once(_built_since, loop):
        for given in arguments(call) if isinstance(call, ast.Call) else ():
            if isinstance(given, ast.Constant):
                found.setdefault(given.value, set()).add(call)
    return found


def _shows_a_later_name(code: Code, loop: ast.AST) -> bool:
    onward = reach_onward(code, loop)
    errors = (code.variable(each) for each in onward.nodes if isinstance(each, ast.ExceptHandler) and each.name)
    if any(last_name(code.parent(read)) in trait("error-parts") for each in errors for read in each.reads):
        return True
    for listing in (each for each in code.uses(*trait("graph-listers")) if each in onward.nodes):
        if not any(
            code.library_name(each) == "builtins.len" for each in code.lineage(listing)
        ) and code.attribute_reads("name"):
            return True
    shown = [each for call in code.calls(*trait("text-makers")) for each in call.args]
    shown += [read.value for read in code.attribute_reads("name")]
    shown += [each.value for each in onward.nodes if isinstance(each, ast.FormattedValue)]
    shown += [each.right for each in onward.nodes if isinstance(each, ast.BinOp) and _pattern(each.left) != "{}"]
    for value in (leaf for each in shown for leaf in leaves(code.value(each))):
        maker = value.built_by if isinstance(value, Tensor) and value.kind != "variable" else None
        if maker is not None and maker.site.node in code.once(_built_since, loop):
            return True
    return False

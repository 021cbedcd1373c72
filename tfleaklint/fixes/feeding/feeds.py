"""Writing placeholders, and the feeds that fill them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

import libcst as cst

from tfleaklint.analysis.flow import order, purity
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import definition_chain, may_be_missing, values
from tfleaklint.analysis.flow.errors import handlers_around
from tfleaklint.analysis.flow.reach import reach_from
from tfleaklint.analysis.flow.tree import (
    argument,
    arguments,
    is_dotted,
    is_none,
    last_name,
    position,
    receiver,
    sole_target,
    spreads,
)
from tfleaklint.analysis.flow.uses import Uses, is_fetched_itself
from tfleaklint.analysis.resources import GraphContext, Resource
from tfleaklint.analysis.values import Bound, Container, External, Mapping, Tensor
from tfleaklint.fixes.feeding.contents import may_be_composite
from tfleaklint.fixes.feeding.slots import Slot, inputs_of, require_tolerance
from tfleaklint.fixes.safety import naming
from tfleaklint.fixes.safety.effects import BuildEffects, is_slotless_step, reads_collection
from tfleaklint.fixes.safety.families import name_of
from tfleaklint.fixes.safety.managers import require_no_dependencies
from tfleaklint.fixes.verdicts import Doubt, Refusal
from tfleaklint.fixes.writing import building, spelling
from tfleaklint.fixes.writing.building import Expression, expression
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.fixes.writing.names import Names
from tfleaklint.knowledge import trait

_UPDATES = tuple(trait("update-prefixes"))


def runs_to_feed(code: Code, piece: ast.expr, slots: Sequence[Slot], loop: ast.AST | None) -> list[ast.Call]:
    """Every run that needs the placeholders. One that is missed would fail, so all must be in sight."""
    uses, name = Uses(code, piece, loop), code.quote(piece)
    if (place := uses.lost or uses.kept or uses.inspected) or uses.fed or not uses.runs:
        where = f" ({code.line(place)})" if place else ""
        raise Refusal(f"{name} is not just run on the turn that builds it{where}, so its value cannot be fed")
    require_no_handler(code, piece)
    # TensorFlow would hang them on the placeholder alone, and a feed cuts that off.
    require_no_dependencies(code, piece)
    for use in code.uses(*trait("whole-graph-ops"))[:1]:
        raise Refusal(f"{code.quote(use)} ({code.line(use)}) runs every op of the graph, and would lack the feed")
    if any(each.name.startswith("Placeholder") for each in naming.look_ups(code)):
        raise Refusal("the program looks a placeholder up by its automatic name, which a new one may take")
    if any(name_of(code, each) == "scalar" for each in ast.walk(piece)) and _may_merge_summaries(code):
        raise Refusal(f"{name} joins the graph's summaries, which may be run without the feed")
    is_named = any(isinstance(each, ast.keyword) and each.arg == "name" for each in ast.walk(piece))
    ops = [*filter(code.builds, ast.walk(piece)), *uses.ops]
    if (is_named and naming.look_ups(code)) or naming.may_be_looked_up(code, ops):
        raise Refusal(f"{name} may be run by its name, without the feed")
    for part, _ in inputs_of(code, piece):
        if may_be_composite(code, part):
            raise Refusal(f"{code.quote(part)} may be sparse or ragged, and then takes no placeholder")
    for op in uses.ops:
        if op in code.ops and "variables" in code.ops[op].flags and not is_slotless_step(code, op):
            raise Refusal(f"{code.quote(op)} makes variables from it")
    for slot in slots:
        if slot.node is piece and is_fetched_itself(code, piece):
            raise Refusal(f"{name} is itself fetched, and a placeholder gives back what it was fed, unconverted")
        inside = [each for each in code.lineage(slot.node) if code.within(each, piece) and code.builds(each)]
        require_tolerance(code, slot, [each for each in inside if each is not slot.node] + uses.ops, uses.measured)
        for run in uses.runs:
            _require_same_value(code, slot.value, run, loop)
    return uses.runs


def _may_merge_summaries(code: Code) -> bool:
    merges = code.uses(*trait("summary-mergers")) or code.keywords("collections")
    return bool(merges) or reads_collection(code, "summaries")


def require_no_handler(code: Code, op: ast.AST) -> None:
    """A value that does not fit raises one error when an op is built on it, and another when it is fed."""
    handlers = list(handlers_around(code, op))
    managers = (each.context_expr for _, holder in code.holders(op) for each in getattr(holder, "items", ()))
    listed = [*(each.type for each in handlers if each.type), *(e for e in managers if code.name_of(e) == "suppress")]
    for types in listed:
        parts = (each for name in ast.walk(types) for each in definition_chain(code, name))
        if {last_name(name) for each in parts for name in ast.walk(each)} & trait("build-errors"):
            raise Refusal(f"the block at {code.line(types)} catches an error that a fed value would not raise")
    for handler in (each for each in handlers if each.name and last_name(each.type) in trait("any-errors")):
        if any(isinstance(code.parent(each), ast.Attribute) for each in code.variable(handler).reads):
            raise Refusal(f"the handler at {code.line(handler)} looks into an error that a fed value would change")


def _require_same_value(code: Code, value: ast.expr, run: ast.Call, loop: ast.AST | None) -> None:
    """The value used to be worked out when the op was built, and now is when it is run."""
    if code.within(value, run):
        others = [each for each in arguments(run) if not code.within(value, each)]
        if _has_effect(code, value) and any(_has_effect(code, each) for each in others):
            raise Refusal(f"feeding {code.quote(value)} would change the order of the calls in {code.quote(run)}")
        return
    moved = Refusal(f"{code.quote(value)} may have changed by the time that the op is run ({code.line(run)})")
    statement = code.statement(value)
    if not order.precedes(code, statement, run) or (loop is not None and not code.within(run, loop)):
        raise moved
    if code.tree(run).scopes[run] is not code.tree(value).scopes[value]:
        raise moved
    BuildEffects(code).add(value)
    last = max(position(each) for each in ast.walk(_outermost_apart(code, run, statement)))
    between = [each for each in code.block(statement) if position(statement) < position(each) <= last]
    reach, own = reach_from(code, *between), code.statement(run)
    names = {last_name(each) for each in ast.walk(value)} - {""}
    stored = [each for each in reach.nodes if isinstance(getattr(each, "ctx", None), (ast.Store, ast.Del))]
    repeats = set(code.loops_around(run)) - set(code.loops_around(value))
    stored = [each for each in stored if repeats or each not in getattr(own, "targets", ())]
    stored += getattr(statement, "targets", ())
    if any(last_name(part) in names for each in (*stored, *reach.changed) for part in _spine(each)):
        raise moved


def _has_effect(code: Code, node: ast.AST) -> bool:
    return any(isinstance(each, ast.Call) and not purity.is_pure(code, each) for each in ast.walk(node))


def _outermost_apart(code: Code, run: ast.AST, statement: ast.AST) -> ast.AST:
    return [each for each in code.lineage(run) if not code.within(statement, each)][-1]


def _spine(target: ast.AST) -> list[ast.AST]:
    return [target, *_spine(target.value)] if isinstance(target, ast.Subscript) else [target]


def _added_pairs(feed: ast.expr) -> ast.List | None:
    """The list in `dict(list(feed.items()) + [...])`."""
    joined = feed.args[0] if isinstance(feed, ast.Call) and last_name(feed) == "dict" and feed.args else None
    return joined.right if isinstance(joined, ast.BinOp) and isinstance(joined.right, ast.List) else None


def _operand_in_own_graph(code: Code, piece: ast.expr) -> ast.expr | None:
    """A tensor among an op's operands whose graph may not be the default one where the op is built."""
    if not code.uses("Graph") or any(_enters_graph(code, each) for each in code.lineage(piece)):
        return None
    for part, op in inputs_of(code, piece):
        value = code.value(part)
        if isinstance(value, Tensor):
            return None if value.graph.is_default and len(set(values(code, part))) == 1 else part
        if name_of(code, op).startswith(_UPDATES) and part is next(inputs_of(code, op))[0]:
            return part
        if isinstance(value, Resource) and not (value.graph and value.graph.is_default):
            raise Refusal(f"{code.quote(part)} may belong to another graph than a placeholder would")
    return None


def _enters_graph(code: Code, node: ast.AST) -> bool:
    managers = [each.context_expr for each in node.items] if isinstance(node, ast.With) else []
    return any(last_name(each) == "Session" or isinstance(code.value(each), GraphContext) for each in managers)


def needs_first_value(slot: Slot) -> bool:
    return not slot.dtype and slot.like is None


def assumption(code: Code, slots: Sequence[Slot]) -> Doubt:
    names = " and ".join(code.quote(slot.value) for slot in slots)
    verb = "changes" if len(slots) == 1 else "change"
    reason = f"{names} {verb} from turn to turn, and only a placeholder can take a new value"
    if any(each.has_rank for each in slots):
        return Doubt(reason, "every value has the type and the rank of the first")
    if any(map(needs_first_value, slots)):
        return Doubt(reason, "every value has the type of the first")
    return Doubt(reason, "every value fits the placeholder's type")


class Feeder:
    def __init__(self, changes: Changes, names: Names, slots: Sequence[Slot], runs: Sequence[ast.Call]) -> None:
        self.code, self.changes, self.names = changes.code, changes, names
        self.slots, self.runs = slots, runs
        self.substitutions: dict[ast.AST, Expression] = {}
        self.lines: list[cst.BaseStatement] = []
        """The statements that must come before the op."""
        self.placeholders: list[Expression] = []
        self._module = ""

    @property
    def backend(self) -> Expression | None:
        """Keras's backend, where it is what runs the op."""
        holder = receiver(self.runs[0])
        return self.changes.copy(holder) if holder and isinstance(self.code.value(holder), External) else None

    def declare(self, piece: ast.expr) -> None:
        for slot in sorted(self.slots, key=lambda slot: any(slot.like is each.value for each in self.slots)):
            made = self._placeholder(slot)
            if slot.node is not piece:
                keyword = getattr(self.code.parent(slot.value), "arg", None)
                name = cst.Name(self.names.for_placeholder(slot.value, keyword or slot.role))
                self._declare(building.assignment(name, made), piece)
                made = name
            self.substitutions[slot.node] = made
        self.placeholders = [self.substitutions[slot.node] for slot in self.slots]

    def _declare(self, line: cst.BaseStatement, piece: ast.expr) -> None:
        """An op joins the graph of its operands, but a placeholder has none, and joins the default graph."""
        if (anchor := _operand_in_own_graph(self.code, piece)) is None:
            self.lines.append(line)
            return
        earlier: Sequence[Any] = ()
        if self.lines and isinstance(block := self.lines[-1], cst.With):
            earlier = block.body.body
            self.lines.pop()
        graph = expression("{tensor}.graph.as_default()", tensor=self.changes.one_line(anchor))
        self.lines.append(cst.With([cst.WithItem(graph)], cst.IndentedBlock([*earlier, line])))

    def _placeholder(self, slot: Slot) -> Expression:
        if (backend := self.backend) and spelling.graph_api(self.code, slot.value) is None:
            return self._keras_placeholder(slot, backend)
        tf = self._module = self._module or spelling.tensorflow(self.code, self.changes, slot.value)
        if needs_first_value(slot):
            BuildEffects(self.code).add(slot.value)
            value, shape = self.changes.one_line(slot.value), expression("[]" if slot.is_scalar else "None")
            if slot.has_rank:
                shape = expression("[None] * {numpy}.ndim({value})", numpy=self._numpy(slot), value=value)
            return expression("{tf}.placeholder_with_default({value}, shape={shape})", tf=tf, value=value, shape=shape)
        if slot.like is None:
            dtype = expression("{tf}.{name}", tf=tf, name=slot.dtype)
        elif slot.component is None:
            dtype = self._type_of(slot.like)
        else:
            queue, index = self.changes.one_line(slot.like), cst.Integer(str(slot.component))
            dtype = expression("{queue}.dtypes[{index}]", queue=queue, index=index)
        template = "{tf}.placeholder({dtype}, shape=[])" if slot.is_scalar else "{tf}.placeholder({dtype})"
        return expression(template, tf=tf, dtype=dtype)

    def _keras_placeholder(self, slot: Slot, backend: Expression) -> Expression:
        BuildEffects(self.code).add(slot.value)
        value, numpy = self.changes.one_line(slot.value), self._numpy(slot)
        if slot.like is not None:
            dtype = expression("{backend}.dtype({tensor})", backend=backend, tensor=self._named(slot.like))
        elif slot.dtype:
            dtype = cst.SimpleString(f'"{slot.dtype}"')
        elif getattr(self.code.value(slot.value), "kind", "") == "array" or last_name(slot.op) == "ctc_decode":
            dtype = expression("{numpy}.asarray({value}).dtype.name", numpy=numpy, value=value)
        else:
            raise Refusal(f"the type of {self.code.quote(slot.value)} is not known")
        template = "{backend}.placeholder(ndim={numpy}.ndim({value}), dtype={dtype})"
        return expression(template, backend=backend, numpy=numpy, value=value, dtype=dtype)

    def _numpy(self, slot: Slot) -> str:
        if found := spelling.spelled(self.code, slot.value, "numpy"):
            return found
        raise Refusal(f"the rank of {self.code.quote(slot.value)} is not known")

    def _type_of(self, like: ast.expr) -> Expression:
        value = self.code.value(like)
        if isinstance(value, External) or isinstance(like, ast.Constant) or last_name(like) in trait("type-attributes"):
            return self.changes.one_line(like)
        maker = value.built_by if isinstance(value, Tensor) and value.kind == "tensor" else None
        # A variable of the old kind, and an assignment to one, have a reference type that cannot be fed.
        is_plain_type = maker is not None and "assign" not in maker.flags and "stateful" not in maker.flags
        dtype = expression("{tensor}.dtype", tensor=self._named(like))
        return dtype if is_plain_type or like in self.substitutions else expression("{dtype}.base_dtype", dtype=dtype)

    def _named(self, tensor: ast.expr) -> Expression:
        """An expression for a tensor that builds nothing, giving it a name first if need be."""
        if tensor in self.substitutions:
            return self.substitutions[tensor]
        holes = [slot.node for slot in self.slots if self.code.within(slot.node, tensor)]
        is_target = any(last_name(each.op).startswith(_UPDATES) and each.like is tensor for each in self.slots)
        if not all(each in self.substitutions for each in holes) or not (
            is_target or isinstance(self.code.value(tensor), Tensor)
        ):
            raise Refusal(f"the type of {self.code.quote(tensor)} is not known")
        if not self.code.holds_op(tensor):
            copy, is_atom = self.changes.one_line(tensor), isinstance(tensor, (ast.Subscript, ast.Call))
            return copy if is_atom or is_dotted(tensor) else building.parenthesized(copy)
        name = cst.Name(self.names.for_op(tensor))
        self.lines.append(building.assignment(name, self.changes.one_line(tensor, self.substitutions)))
        self.substitutions[tensor] = name
        return name

    def values(self) -> list[Expression]:
        return [self.changes.one_line(slot.value) for slot in self.slots]

    def keras_inputs(self) -> Expression:
        """A Keras function flattens nested lists into several inputs, so a list goes in as an array."""
        given = self.values()
        for index, slot in enumerate(self.slots):
            if isinstance(slot.value, (ast.List, ast.Tuple)) or isinstance(self.code.value(slot.value), Container):
                given[index] = expression("{numpy}.asarray({value})", numpy=self._numpy(slot), value=given[index])
        return building.listed(given)

    def through_keras(self, piece: ast.expr) -> Callable[[Expression], Expression]:
        """Keras's `eval` takes no feed. Gives what makes a Keras function of the op, and has the run call that."""
        code, run, backend = self.code, self.runs[0], self.backend
        name = sole_target(code.parent(piece))
        is_named = name is not None and code.variable(name).reads == run.args
        if (
            len(self.runs) > 1
            or backend is None
            or "batch" in code.library_name(run)
            or not (run.args == [piece] or is_named)
        ):
            raise Refusal(f"{code.quote(run)} has no place for a feed")
        inputs, given = building.listed(self.placeholders), self.keras_inputs()
        self.changes.update(run, lambda node: expression("{f}({given})[0]", f=node.args[0].value, given=given))
        return lambda op: expression("{backend}.function({inputs}, [{op}])", backend=backend, inputs=inputs, op=op)

    def feed(self, keys: Sequence[Expression]) -> None:
        entries = [cst.DictElement(key, value) for key, value in zip(keys, self.values(), strict=True)]
        for run in self.runs:
            self._feed(run, entries)

    def _feed(self, run: ast.Call, entries: list[cst.DictElement]) -> None:
        code, changes = self.code, self.changes
        # A `partial` may hold a feed, which another would replace.
        is_hidden = spreads(run) or isinstance(code.value(run.func), Bound)
        if is_hidden or last_name(run) not in trait("fed-runs") or code.library_name(run):
            raise Refusal(f"{code.quote(run)} has no place for a feed")
        is_own_method = run not in code.runs or code.runs[run].fetches is receiver(run)
        given = argument(run, 0 if is_own_method else 1, "feed_dict")
        changes.require_editable(run, *entries)
        if given is None:
            changes.add_to(run, [building.keyword("feed_dict", cst.Dict(entries))])
        elif isinstance(given, ast.Dict):
            changes.add_to(given, entries)
        elif is_none(given):
            changes.replace(given, cst.Dict(entries))
        elif extra := _added_pairs(given):
            changes.add_to(extra, _pairs(entries))
        else:
            changes.replace(given, self._merged(given, entries))

    def _merged(self, given: ast.expr, entries: list[cst.DictElement]) -> Expression:
        """A new dictionary, since the user's may be shared with runs that must not see the placeholder."""
        code, feed = self.code, self.changes.copy(given)
        if not isinstance(given, (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.DictComp)):
            feed = building.parenthesized(feed)
        if not isinstance(code.value(given), Mapping) or may_be_missing(code, given):
            feed = expression("({feed} or {})", feed=feed)
        if spelling.is_python3(code, given):
            return cst.Dict([cst.StarredDictElement(feed), *entries])
        return expression("dict(list({feed}.items()) + {pairs})", feed=feed, pairs=cst.List(_pairs(entries)))


def _pairs(entries: list[cst.DictElement]) -> list[cst.Element]:
    return [cst.Element(building.together([each.key, each.value])) for each in entries]

"""Making a helper build its ops once for each set of operands, and keep them."""

from __future__ import annotations

import ast
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import libcst as cst

from tfleaklint.analysis.flow import order
from tfleaklint.analysis.flow.bounds import is_bounded
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import is_setting, values
from tfleaklint.analysis.flow.reach import Reach, reach_from, repeated_code
from tfleaklint.analysis.flow.settings import is_single
from tfleaklint.analysis.flow.tree import (
    COMPREHENSIONS,
    FUNCTIONS,
    Assignment,
    argument,
    built_by,
    is_dotted,
    last_name,
    sole_target,
)
from tfleaklint.analysis.flow.uses import Uses
from tfleaklint.analysis.growth.turns import Turn
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.trace import ITEMS
from tfleaklint.analysis.units import Site
from tfleaklint.analysis.values import Const, External, Plain, Sequence, Tensor, Unknown, Value, leaves
from tfleaklint.fixes import pieces
from tfleaklint.fixes.feeding import feeds
from tfleaklint.fixes.feeding.contents import makers
from tfleaklint.fixes.feeding.slots import Slot, inputs_of, slot_for
from tfleaklint.fixes.hoisting import saver_doubts, saver_limits
from tfleaklint.fixes.safety import families, graphs, managers, naming, repeating
from tfleaklint.fixes.safety.effects import VARIABLE_READERS, BuildEffects
from tfleaklint.fixes.safety.objects import require_steady_object
from tfleaklint.fixes.safety.paths import require_direct
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, first_of, proposal
from tfleaklint.fixes.writing import building, spelling
from tfleaklint.fixes.writing.building import Expression, expression
from tfleaklint.fixes.writing.caching import Cache
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.knowledge import trait

_HARMLESS_BLOCKS = trait("harmless-blocks")
_REASON = "a call or an inner loop stands between the loop and the op, so it cannot simply be moved"


def memoize(code: Code, target: Target) -> Proposal:
    turn = target.turn
    assert turn is not None
    code.open(turn.loop.site.unit)
    if any("variables" in each.event.flags and "optimizer" not in each.event.label for each in target.effects):
        raise Refusal("each turn makes new variables, which ops that are kept cannot stand in for")
    by_statement: dict[ast.AST, list[Site]] = {}
    for effect in target.effects:
        by_statement.setdefault(effect.event.statement, []).append(effect.event.site)
    found = [piece for sites in by_statement.values() for piece in pieces.whole_ops(code, sites, None)]
    return first_of(partial(_memoize, code, turn, piece, target.code) for piece in found)


def _memoize(code: Code, turn: Turn, piece: ast.expr, rule: str) -> Proposal:
    _require_room(code, piece, rule)
    block = Block(code, turn, piece)
    block.extend()
    loop, effects, reach = turn.loop.site.node, block.effects, block.reach
    _require_reuse(code, block, loop, reach)
    for each in block.pieces:
        graphs.require_unchanged_result(code, each)
    doubts = [Doubt(_REASON, "the same operands always call for the same op"), *effects.doubts]
    doubts += graphs.seed_doubts(code, effects, loop)
    doubts += naming.naming_doubts(code, effects, loop)
    for saver in effects.savers:
        doubts += saver_doubts(code, saver, None)
    doubts += repeating.folding_doubts(code, piece, effects)
    graphs.require_steady_collections(code, effects, reach, trusting=True)
    cache = Cache(code, block.pieces, loop if code.namespace(loop) is code.namespace(piece) else None)
    keys = [each.written(cache.changes) for each in block.keys.values()] + _graph_keys(code, cache, block)
    cache.has_one_entry = not block.keys
    substitutions, first, placeholders = saver_limits(cache.changes, effects.savers, doubts), [], []
    if block.slots:
        runs = feeds.runs_to_feed(code, piece, block.slots, None)
        feeder = feeds.Feeder(cache.changes, cache.names, block.slots, runs)
        if block.slots[0].node is piece:
            raise Refusal(f"{code.quote(runs[0])} has no place for a feed")
        feeder.declare(piece)
        substitutions, first = feeder.substitutions, feeder.lines
        if code.library_name(runs[0]):
            cache.wrap = feeder.through_keras(piece)
        else:
            feeder.feed(feeder.placeholders)
            placeholders = list(map(building.code_of, feeder.placeholders))
        doubts.append(feeds.assumption(code, block.slots))
    elif effects.has_identity and (kept := _gathered(code, block)):
        raise Refusal(f"equal ops may be run together ({code.line(kept)}), where one op would run once")
    name = cache.write(keys, first, placeholders, substitutions)
    return proposal(f"Build {code.quote(piece)} once, and keep it in `{name}`", cache.changes.edits(), doubts)


def _require_room(code: Code, piece: ast.expr, rule: str) -> None:
    source = code.tree(piece).source
    span = source.span(piece)
    if source.silenced(rule, span.cell, span.line) or order.first_use_guard(code, piece):
        raise Refusal
    for holder in code.lineage(piece):
        if any(map(code.holds_op, getattr(holder, "handlers", ()))):
            raise Refusal(f"if it fails, a handler of the `try` at {code.line(holder)} builds ops instead")
        for item in holder.items if isinstance(holder, ast.With) else ():
            manager = item.context_expr
            is_known = last_name(manager) in _HARMLESS_BLOCKS and not code.function_called(manager)
            if not is_known and not managers.leaves_graphs_alone(code, manager):
                raise Refusal(f"it is built under {code.quote(manager)}, which may act on what is built")
    managers.require_no_dependencies(code, piece)
    for _, holder in code.holders(piece):
        if code.is_traced(holder):
            raise Refusal(f"it is also built inside another op ({code.line(holder)}), where it cannot be shared")


def _require_reuse(code: Code, block: Block, loop: ast.AST, reach: Reach) -> None:
    """A dictionary is worth having only if its keys come back, and if a plain name would not do."""
    piece = block.pieces[-1]
    uses = Uses(code, piece, None)
    if not uses.runs and uses.lost is None:
        raise Refusal(f"nothing is seen to run {code.quote(piece)}")
    graphs.require_all_ops_seen(code, uses)
    if uses.altered is not None:
        raise Refusal(f"{code.quote(uses.altered)} ({code.line(uses.altered)}) changes the op, which calls would share")
    inner = list(takewhile(lambda each: each is not loop, code.loops_around(piece)))
    if loop in code.loops_around(piece) and not inner and not block.effects.readers:
        raise Refusal
    for operand in block.operands:
        require_steady_object(code, operand, reach)
        for store in _stores_of(code, operand):
            assignment = code.parent(store)
            if isinstance(assignment, Assignment) and code.holds_op(built_by(assignment)) and store in reach.nodes:
                raise Refusal(f"{code.quote(operand)} is itself built anew ({code.line(store)})")


def _stores_of(code: Code, node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.Attribute):
        return list(code.attribute_stores(node.attr))
    return code.variable(node).bindings if isinstance(node, ast.Name) else []


def _is_constant(code: Code, node: ast.expr) -> bool:
    """A literal, or arithmetic on literals and on the module's constants."""
    if isinstance(node, ast.BinOp):
        return _is_constant(code, node.left) and _is_constant(code, node.right)
    if not isinstance(node, ast.Name):
        return isinstance(node, ast.Constant)
    variable = code.variable(node)
    is_settled = isinstance(variable.scope, ast.Module) and len(variable.bindings) == 1
    is_literal = is_settled and isinstance(getattr(code.parent(variable.bindings[0]), "value", None), ast.Constant)
    return is_literal and not code.attribute_stores(node.id)


def _gathered(code: Code, block: Block) -> ast.AST | None:
    """Where copies of a stateful op are collected, unless each has other operands, as a target network's have."""
    piece = block.pieces[-1]
    uses = Uses(code, piece, None)
    if families.name_of(code, piece.elt if isinstance(piece, ast.ListComp) else piece) == "assign":
        return None
    returned = isinstance(uses.lost, ast.Return)
    return uses.kept or (uses.lost if returned and _is_collected(code, code.namespace(piece)) else None)


def _is_collected(code: Code, function: ast.AST) -> bool:
    calls = code.calls(function.name) if isinstance(function, FUNCTIONS) else []
    all_uses = [Uses(code, call, None) for call in calls]
    runs = [run for uses in all_uses for run in uses.runs]
    return len(runs) != len(set(runs)) or any(uses.kept or uses.lost for uses in all_uses)


def _graph_keys(code: Code, cache: Cache, block: Block) -> list[Expression]:
    """What else decides which op is wanted: the graph, where no operand does, and the variables to cover."""
    readers = {
        families.name_of(code, each) for each in block.effects.readers if not graphs.names_its_variables(code, each)
    }
    if block.has_tensor and not readers - {"minimize"}:
        return []
    tf = spelling.tensorflow(code, cache.changes, block.pieces[0])
    templates = [] if block.has_tensor else ["{tf}.get_default_graph()"]
    if any("local" in name or "report" in name for name in readers):
        templates.append("len({tf}.local_variables())")
    if any("tables" in name for name in readers):
        templates.append("len({tf}.get_collection({tf}.GraphKeys.TABLE_INITIALIZERS))")
    if any(name in VARIABLE_READERS and "local" not in name for name in readers):
        templates.append("len({tf}.global_variables())")
    keys = [expression(each, tf=tf) for each in templates]
    for reader in block.effects.readers:
        collections = _collections_read(code, cache, reader, tf)
        keys += [expression("len({tf}.get_collection({key}))", tf=tf, key=each) for each in collections]
    return list({building.code_of(each): each for each in keys}.values())


def _collections_read(code: Code, cache: Cache, reader: ast.Call, tf: str) -> list[Expression]:
    """The keys of the collections, other than those of variables and tables, on which a call rests."""
    name = families.name_of(code, reader)
    if name == "get_collection" or name.startswith("merge_all"):
        given = argument(reader, 0, "key")
        if given is not None and not (isinstance(given, ast.Constant) or isinstance(code.value(given), External)):
            raise Refusal(f"{code.quote(reader)} may read another collection on each call")
        return [cache.changes.copy(given) if given else expression("{tf}.GraphKeys.SUMMARIES", tf=tf)]
    read = ("LOSSES", "REGULARIZATION_LOSSES") if "loss" in name else ()
    return [expression("{tf}.GraphKeys.{name}", tf=tf, name=each) for each in read]


class Key(NamedTuple):
    operand: ast.expr
    conversion: str
    """The function that makes the operand hashable, if it needs one."""

    def written(self, changes: Changes) -> Expression:
        node = self.operand
        copy = changes.copy(node) if node.lineno == node.end_lineno else cst.parse_expression(ast.unparse(node))
        return building.call(cst.Name(self.conversion), [copy]) if self.conversion else copy


class Block:
    """An op, or a run of assignments of ops, with what it is built from."""

    def __init__(self, code: Code, turn: Turn, piece: ast.expr) -> None:
        self.code, self.turn = code, turn
        self.pieces: list[ast.expr] = []
        self.keys: dict[tuple[str, str], Key] = {}
        self.operands: list[ast.expr] = []
        self.slots: list[Slot] = []
        self.has_tensor = False
        self.effects = BuildEffects(code)
        self.reach = reach_from(code, repeated_code(code, turn.loop))
        self._own: set[str] = set()
        self._add(piece)

    def extend(self) -> None:
        """Take in the assignments of ops that follow, as far as they need no feed."""
        code, statement = self.code, self.code.statement(self.pieces[0])
        if not sole_target(statement) or getattr(statement, "value", None) is not self.pieces[0]:
            return
        block = code.block(statement)
        for following in block[block.index(statement) + 1 :]:
            value = following.value if isinstance(following, ast.Assign) and sole_target(following) else None
            is_last = value is None or not code.builds(value)
            value = self._op_on_own(following) if is_last else value
            if value is None or self.slots:
                return
            state = dict(self.keys), self.has_tensor
            try:
                self._add(value, may_feed=False)
            except Refusal:
                self.keys, self.has_tensor = state
                return
            if is_last:
                return

    def _op_on_own(self, statement: ast.stmt) -> ast.expr | None:
        """The one op in a statement such as `sess.run(target.assign(blended))`, if it is built on the block's."""
        code = self.code
        if not isinstance(statement, (ast.Expr, ast.Assign, ast.Return)):
            return None
        found = pieces.whole_ops(code, (code.ops[each].site for each in ast.walk(statement) if each in code.ops), None)
        if len(found) != 1 or not self._reads_own(found[0]):
            return None
        with suppress(Refusal):
            require_direct(code, found[0])
            return found[0]
        return None

    def _reads_own(self, node: ast.AST) -> bool:
        return any(isinstance(each, ast.Name) and each.id in self._own for each in ast.walk(node))

    def _add(self, piece: ast.expr, *, may_feed: bool = True) -> None:
        code = self.code
        parts = [(piece, piece)] if isinstance(piece, COMPREHENSIONS) else inputs_of(code, piece)
        slots = [slot_for(code, part, op) for part, op in parts if not self._add_key(part, op)]
        if slots and not may_feed:
            raise Refusal
        holes = {slot.node for slot in slots}
        if BuildEffects(code, holes).add(piece).helpers:
            raise Refusal(f"what {code.quote(piece)} builds may rest on more than its arguments")
        for slot in slots:
            slot.like = slot.like if slot.like is None or code.within(slot.like, piece) else None
        self.effects.holes = holes
        self.effects.add(piece)
        self.slots += slots
        self.pieces.append(piece)
        if target := sole_target(code.parent(piece)):
            self._own.add(target.id)

    def _add_key(self, part: ast.expr, op: ast.AST) -> bool:
        """Whether the part can be a key, or needs none. If not, it has to be fed."""
        code, value = self.code, self.code.value(part)
        if _is_constant(code, part) or (isinstance(part, ast.Name) and part.id in self._own):
            return True
        if isinstance(value, External) and not is_setting(code, part):
            return True
        if self._reads_own(part):
            raise Refusal
        if isinstance(part, (ast.Lambda, *COMPREHENSIONS)):
            return all(self._require_key(each, op) for each in _free_operands(code, part))
        if isinstance(part, (ast.List, ast.Tuple, ast.UnaryOp)) and not self._varies(part):
            return all(self._require_key(each, op) for each in getattr(part, "elts", None) or _operand_of(part))
        conversion = ""
        if self._is_lasting(part, op):
            self.has_tensor = True
        elif isinstance(value, Sequence) and self._holds_lasting(value):
            conversion, self.has_tensor = "tuple", True
        elif is_setting(code, part) and not self._varies(part):
            conversion = "" if is_single(code, part) else "repr"  # A list cannot be a key.
        elif not all(map(_is_hashable, values(code, part))) or self._varies(part):
            return False
        elif _may_mislead_as_key(code, part):
            conversion = "repr"
        self.operands.append(part)
        self.keys.setdefault((ast.dump(part), conversion), Key(part, conversion))
        return True

    def _require_key(self, part: ast.expr, op: ast.AST) -> bool:
        if not self._add_key(part, op):
            raise Refusal(f"{self.code.quote(part)} may change from call to call")
        return True

    def _varies(self, part: ast.expr) -> bool:
        """A key that keeps changing would only hide the leak."""
        loop = self.turn.loop
        return self.code.value(part).turn >= loop.start or not is_bounded(self.code, part, loop)

    def _is_lasting(self, part: ast.expr, op: ast.AST) -> bool:
        """Whether it is a tensor or the like, which can be a key, and one that outlives the turn."""
        code, value = self.code, self.code.value(part)
        if isinstance(value, Unknown):
            # Only a variable can be assigned to.
            first = next(inputs_of(code, op), (None,))[0] if isinstance(op, ast.Call) else None
            is_assignment = families.name_of(code, op) in families.ASSIGNMENTS and first is not None
            return is_assignment and (part is first or _are_twins(code, part, first))
        if not isinstance(value, (Tensor, Resource)):
            return False
        if not self.turn.outlives(value.born):
            raise Refusal(f"{code.quote(part)} is new on every turn")
        if not all(isinstance(each, (Tensor, Resource, Unknown)) for each in self._values(part)):
            raise Refusal(f"{code.quote(part)} may be something other than a tensor")
        return True

    def _values(self, part: ast.expr) -> list[Value]:
        return [each for each in values(self.code, part) if not isinstance(each, Const)]

    def _holds_lasting(self, sequence: Sequence) -> bool:
        if (sequence, ITEMS) in self.turn.loop.writes:
            return False
        held = list(leaves(sequence, 1))
        return bool(held) and all(isinstance(each, Tensor) and self.turn.outlives(each.born) for each in held)


def _are_twins(code: Code, one: ast.AST, other: ast.AST | None) -> bool:
    """`for a, b in zip(source.weights, target.weights)` gives two of a kind."""
    if not (isinstance(one, ast.Name) and isinstance(other, ast.Name)):
        return False
    bindings = [*code.variable(one).bindings, *code.variable(other).bindings]
    pairs = {getattr(code.statement(each), "iter", None) for each in bindings}
    paired = pairs.pop() if len(pairs) == 1 else None
    if not isinstance(paired, ast.Call) or code.library_name(paired) != "builtins.zip":
        return False
    return all(isinstance(each, ast.Attribute) for each in paired.args) and len(set(map(last_name, paired.args))) == 1


def _is_hashable(value: Value) -> bool:
    return isinstance(value, Const) or (isinstance(value, Plain) and value.kind in ("number", "str", "bool"))


def _may_mislead_as_key(code: Code, part: ast.expr) -> bool:
    """`1`, `1.0` and `True` are one key but give three ops, and NaN equals no key at all."""
    made = [each.node for each in makers(code, part) if each.node]
    types = {type(each.value) for each in made if isinstance(each, ast.Constant)} & {int, float, bool}
    return len(types) > 1 or any(code.library_name(each) == "builtins.float" for each in made)


def _operand_of(part: ast.expr) -> list[ast.expr]:
    return [part.operand] if isinstance(part, ast.UnaryOp) else []


def _free_operands(code: Code, holder: ast.expr) -> list[ast.expr]:
    """The names, with their attributes, that a comprehension or a lambda takes from outside."""
    found: list[ast.expr] = []
    for node in ast.walk(holder):
        if isinstance(node, ast.Name) and not code.within(code.variable(node).scope, holder):
            whole: ast.expr = node
            while isinstance(parent := code.parent(whole), ast.Attribute) and is_dotted(parent):
                if getattr(code.parent(parent), "func", None) is parent and not isinstance(
                    code.value(parent), External
                ):
                    break
                whole = parent
            found.append(whole)
    return found

"""Hazards that lie in the graph as a whole: resets, seeds, collections and the names of nodes."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfleaklint import knowledge
from tfleaklint.analysis.flow.code import Code, is_quiet_package
from tfleaklint.analysis.flow.definitions import values
from tfleaklint.analysis.flow.meanwhile import meanwhile
from tfleaklint.analysis.flow.origins import is_in_sight
from tfleaklint.analysis.flow.reach import Reach, reach_onward
from tfleaklint.analysis.flow.tree import argument, arguments, is_none, last_name, position, receiver, spreads
from tfleaklint.analysis.flow.uses import Uses, change_to_result
from tfleaklint.analysis.resources import Model, Resource
from tfleaklint.analysis.trace import Event, events_in
from tfleaklint.analysis.values import Bound, Function, Instance, Tensor, leaves
from tfleaklint.fixes.safety import managers
from tfleaklint.fixes.safety.effects import VARIABLE_READERS, BuildEffects, is_slotless_step, may_draw
from tfleaklint.fixes.safety.families import name_of
from tfleaklint.fixes.verdicts import Doubt, Refusal
from tfleaklint.knowledge import trait

SCOPES = trait("graph-scopes")
RESETS = trait("graph-resets")
_KERAS_SETTERS = trait("keras-setters")
_COLLECTION_WRITERS = trait("collection-writers")


def require_one_graph(code: Code, loop: ast.AST) -> None:
    if reason := code.once(_switch_in, loop):
        raise Refusal(reason)


def _switch_in(code: Code, loop: ast.AST) -> str:
    """Why ops may be built in another graph, or another scope, from one turn to the next."""
    between = meanwhile(code, loop)
    if reset := between.use_of(*RESETS):
        return f"{code.quote(reset)} ({code.line(reset)}) starts a new graph while the loop runs"
    place = between.use_of(*trait("graph-switchers")) or between.reach.call_named("__enter__", "__exit__")
    if place is None and any(_may_be_given_a_graph(code, each) for each in code.uses("InteractiveSession")):
        place = between.use_of("InteractiveSession") or between.reach.call_named("close")
    if place is not None:
        return f"{code.quote(place)} ({code.line(place)}) may change the default graph while the loop runs"
    for pause in (each for tree in code.trees_with("yield") for each in tree.pauses):
        generator = code.namespace(pause)
        is_manager = any(code.name_of(each) == "contextmanager" for each in getattr(generator, "decorator_list", ()))
        blocks = [each for _, each in code.steps(pause, generator) if isinstance(each, ast.With)]
        if generator is code.namespace(loop) or is_manager or not blocks:
            continue
        if pause in between.reach.nodes or (between.may_run(pause) and code.call_sites(generator)):
            for manager in (item.context_expr for block in blocks for item in block.items):
                if not managers.leaves_graphs_alone(code, manager):
                    return f"a generator keeps {code.quote(manager)} ({code.line(manager)}) open during the turn"
    return ""


def _may_be_given_a_graph(code: Code, session: ast.AST) -> bool:
    call = code.parent(session)
    return (
        not isinstance(call, ast.Call) or call.func is not session or spreads(call) or bool(argument(call, 1, "graph"))
    )


def place_doubts(code: Code, effects: BuildEffects, operands: list[ast.expr], loop: ast.AST) -> Iterator[Doubt]:
    """An op joins the graph of its operands. One that has none joins the default graph, which any code may replace."""
    held = (leaf for each in operands for leaf in leaves(code.value(each)))
    is_anchored = any(isinstance(each, Tensor) or (isinstance(each, Resource) and each.tensor) for each in held)
    is_keras = any(code.library_name(op).startswith("keras.") for op in effects.ops)
    if (is_keras or not is_anchored) and (unseen := meanwhile(code, loop).unseen):
        reason = f"{code.quote(unseen)} ({code.line(unseen)}) runs code that is not in sight, and may start a new graph"
        yield Doubt(reason, "the default graph stays the same")
    for call in code.calls("device"):
        given = (value for each in arguments(call) for value in values(code, each))
        if any(isinstance(each, (Function, Bound, Instance)) for each in given):
            reason = f"{code.quote(call)} ({code.line(call)}) runs the program's own code for each op that is built"
            yield Doubt(reason, "nothing depends on how often that code runs")
    for use in code.uses(*trait("whole-graph-ops"))[:1] if effects.has_identity else ():
        yield Doubt(f"{code.quote(use)} ({code.line(use)}) runs each copy of the op", "it need run only once there")


def may_be_finalized(code: Code) -> bool:
    """Nothing can be built in a finalized graph, so an op that is never reached must not be built early."""
    return bool(code.uses(*trait("graph-finalizers")))


def require_steady_collections(code: Code, effects: BuildEffects, reach: Reach, *, trusting: bool = False) -> None:
    """A stale initializer leaves variables unset, so `trusting` is only for a fix that counts them."""
    if effects.calls_keras and (setter := reach.call_named(*_KERAS_SETTERS)):
        raise Refusal(f"{code.quote(setter)} ({code.line(setter)}) changes what Keras builds")
    for reader in effects.readers:
        if name_of(code, reader) == "get_collection" and code.uses("get_collection_ref"):
            raise Refusal(f"{code.quote(reader)} reads a collection that `get_collection_ref` lets the program change")
        if names_its_variables(code, reader):
            continue
        for use in code.uses(*_COLLECTION_WRITERS):
            if getattr(code.parent(use), "func", None) is not use:
                raise Refusal(f"{code.quote(use)} ({code.line(use)}) is handed on, and may add to what it covers")
        for call in reach.calls:
            if call is not reader and _extends(code, call, reader):
                raise Refusal(
                    f"{code.quote(reader)} covers what the graph holds at the time, and {code.quote(call)} "
                    f"({code.line(call)}) adds to that"
                )
        if not trusting and (unseen := reach.unseen_call):
            raise Refusal(
                f"{code.quote(reader)} covers what the graph holds at the time, and {code.quote(unseen)} "
                f"({code.line(unseen)}) may add to that"
            )


def names_its_variables(code: Code, reader: ast.Call) -> bool:
    given = argument(reader, 0 if name_of(code, reader) == "Saver" else None, "var_list")
    return given is not None and not is_none(given)


def _extends(code: Code, call: ast.Call, reader: ast.Call) -> bool:
    short, wanted = name_of(code, call), name_of(code, reader)
    flags = _flags(code, call)
    if short in _COLLECTION_WRITERS or short.startswith("import_"):
        return True
    if wanted.startswith("merge_all"):
        return "summary" in code.library_name(call) and "collection" in flags and not short.startswith("merge")
    # Keras makes a model's variables when it first needs them.
    if ("variables" in flags and not is_slotless_step(code, call)) or isinstance(code.value(receiver(call)), Model):
        return True
    made = code.value(call)
    if wanted in VARIABLE_READERS:
        return short in trait("step-makers") or {"collection", "stateful"} <= flags
    is_table = isinstance(made, Resource) and made.kind == "table"
    return is_table or ("collection" in flags and "op" in flags and short not in VARIABLE_READERS | {wanted})


def _flags(code: Code, call: ast.AST) -> frozenset[str]:
    entry, event = knowledge.lookup(code.library_name(call)), code.ops.get(call)
    flags = (entry.flags if entry else frozenset()) | (event.flags if event else frozenset())
    return flags | {"variables"} if entry and entry.returns in ("layer", "model", "cell") else flags


def _has_graph_seed(code: Code) -> bool:
    stores = (each for each in code.attribute_stores("seed") if not isinstance(code.value(each.value), Instance))
    # What a seeding function does that is not in sight is anyone's guess.
    helpers = (
        each
        for tree in code.trees_with("seed")
        for name, calls in tree.calls.items()
        if "seed" in name
        for each in calls
    )
    if any(code.library_name(each) and not is_in_sight(code, each) for each in helpers):
        return True
    return bool(code.uses(*trait("graph-seeders")) or code.keywords("tf_random_seed") or any(stores))


def seed_doubts(code: Code, effects: BuildEffects, loop: ast.AST) -> Iterator[Doubt]:
    seeded = code.once(_has_graph_seed)
    for call in effects.random:
        # Keras draws each op's seed from NumPy's or Python's generator.
        by_keras = "keras" in code.library_name(call) and code.uses("seed")
        if seeded or by_keras or _may_have_seed(code, call):
            reason = f"{code.quote(call)} is seeded: each new op starts its sequence afresh, and one op continues it"
            yield Doubt(reason, "other random numbers will do")
    restarts = [each for each in effects.ops if name_of(code, each) == "make_initializer"]
    for shuffle in code.calls("shuffle") if restarts else ():
        if not code.library_name(shuffle) and (seeded or argument(shuffle, 1, "seed")):
            reason = f"{code.quote(shuffle)} is seeded, and a new initializer may start its sequence afresh"
            yield Doubt(reason, "other random numbers will do")
    counts_ops = not code.program.costs.everywhere(lambda each: not each.has("graph-seed-counts-ops"))
    if seeded and counts_ops and (later := code.once(_later_draw, loop)):
        reason = (
            f"on TensorFlow 1 a graph seed makes the draws of {code.quote(later)} ({code.line(later)}) depend on the "
            "number of ops before it"
        )
        yield Doubt(reason, "other random numbers will do")


def _may_have_seed(code: Code, call: ast.Call) -> bool:
    if any(each.arg in (None, "seed") and not is_none(each.value) for each in call.keywords):
        return True
    # `seed` is never among the first two parameters, but for these.
    second = name_of(code, call).endswith(tuple(trait("seed-second-draws")))
    limit = 1 if second else 3 if name_of(code, call).endswith(tuple(trait("seed-fourth-draws"))) else 2
    return len(call.args) > limit + (limit == 3) or any(isinstance(each, ast.Starred) for each in arguments(call))


def _later_draw(code: Code, loop: ast.AST) -> ast.AST | None:
    """Something that may build a random op once the loop has begun. Most variables start from one."""
    later = reach_onward(code, loop)
    for call in sorted(later.calls, key=position):
        flags = _flags(code, call)
        starts_at_random = "variables" in flags and name_of(code, call) != "Variable"
        is_hidden = may_draw(code, call) or "shuffle" in last_name(call) or isinstance(code.value(call.func), Resource)
        shuffles = is_hidden and not is_quiet_package(code.library_name(call))
        if "random" in flags or shuffles or (starts_at_random and not is_slotless_step(code, call)):
            return call
    # Whoever imports a module goes on to build what they like.
    is_imported = code.tree(loop).source is not code.program.entry.source
    for event in code.events if is_imported else events_since(code, loop):
        if "random" in event.flags:
            code.open(event.site.unit)
            return event.site.node
    return later.unseen_call


def events_since(code: Code, loop: ast.AST) -> Iterator[Event]:
    """What the analysis saw happen once a loop had begun, by whatever calls it got there."""
    for root in code.program.roots:
        if starts := [each.start for each in root.loops if each.site.node is loop]:
            yield from (event for event in events_in(root.region) if event.time > min(starts))


def sharing_doubts(code: Code, node: ast.AST, effects: BuildEffects, uses: Uses) -> Iterator[Doubt]:
    """Whether one op will do where the program had a new one on each turn."""
    name = code.quote(node)
    require_unchanged_result(code, node)
    require_all_ops_seen(code, uses)
    # A gradient with respect to one copy counts every use of it.
    differentiated = any("gradients" in name_of(code, each) for each in uses.ops)
    if uses.kept is not None and (effects.has_identity or uses.fed or uses.keyed or differentiated):
        raise Refusal(
            f"the {name} of several turns may be run together ({code.line(uses.kept)}), where one op would run once"
        )
    if uses.altered is not None:
        raise Refusal(f"{code.quote(uses.altered)} ({code.line(uses.altered)}) changes {name}, which turns would share")
    if uses.inspected is not None:
        reason = f"{code.quote(uses.inspected)} ({code.line(uses.inspected)}) can tell one {name} from the next"
        yield Doubt(reason, "nothing depends on which op it is")
    if uses.lost is not None:
        reason = f"{name} is handed on ({code.line(uses.lost)}) to code that may keep it"
        yield Doubt(reason, "those of different turns are never used together")
    if not uses.runs and uses.lost is None:
        raise Refusal(f"nothing is seen to run {name}")


def require_unchanged_result(code: Code, node: ast.AST) -> None:
    if change := change_to_result(code, node):
        raise Refusal(f"the list that {code.quote(node)} gives is changed in place ({code.line(change)})")


def require_all_ops_seen(code: Code, uses: Uses) -> None:
    """An op that the analysis missed would go on growing, with no finding left to show it."""
    if op := uses.unseen_op:
        raise Refusal(f"{code.quote(op)} ({code.line(op)}) would still build an op on each turn")

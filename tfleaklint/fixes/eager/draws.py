"""Drawing from one `tf.random.Generator`, in place of ops that get a new seed, and so a new kernel, on each call."""

from __future__ import annotations

import ast

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.reach import reach_from
from tfleaklint.analysis.flow.tree import Definition, argument, arguments, is_dotted, position, sole_target
from tfleaklint.fixes import pieces
from tfleaklint.fixes.feeding.contents import may_be_none
from tfleaklint.fixes.safety.fitting import is_scalar
from tfleaklint.fixes.safety.paths import effects_in
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, proposal
from tfleaklint.fixes.writing import building, spelling
from tfleaklint.fixes.writing.building import Expression, expression
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.fixes.writing.names import Names
from tfleaklint.knowledge import aliases, trait

_METHODS = trait("generator-draws")
_STATELESS = {
    name: (twin, int(inputs)) for name, twin, inputs in (each.split(":") for each in trait("stateless-twins"))
}
_OTHER_NUMBERS = Doubt("a generator draws other numbers from the same seed", "other random numbers will do")


def draw_from_generator(code: Code, target: Target) -> Proposal:
    call, names = pieces.call_of(code, target), aliases(code.library_name(pieces.call_of(code, target)))
    if target.origin is None or getattr(target.fact, "row", "") != "seeded-random":
        raise Refusal("only a draw that takes its seed from the global one is rewritten")
    pieces.require_cure(code, "seeded-random", "generator")
    code.open(target.origin.unit)
    tf = spelling.spelled(code, call, "tensorflow")
    if tf is None or ".v1." in getattr(code.value(call.func), "spelling", "") or argument(call, None, "seed"):
        raise Refusal("the call is not one of TensorFlow 2's, under a name that the fix could use")
    changes = Changes(code, call)
    generator = _generator(changes, call, target.origin.node, tf)
    if (method := next((each for each in names if each in _METHODS), None)) and len(call.args) <= 4:
        changes.replace(
            call.func,
            expression("{generator}.{name}", generator=generator, name=method.rpartition(".")[2]),
            is_atom=True,
        )
    elif (twin := next((_STATELESS[each] for each in names if each in _STATELESS), None)) and len(call.args) <= twin[1]:
        changes.replace(call.func, expression("{name}", name=tf + twin[0].removeprefix("tf")), is_atom=True)
        changes.add_to(
            call, [building.keyword("seed", expression("{generator}.make_seeds(1)[:, 0]", generator=generator))]
        )
    elif "tf.random.shuffle" in names and len(arguments(call)) == 1 and is_dotted(items := arguments(call)[0]):
        if is_scalar(code, items):
            raise Refusal(f"{code.quote(items)} has no rows to gather")
        template = "{tf}.gather({x}, {tf}.argsort({generator}.uniform({tf}.shape({x})[:1], dtype={tf}.float64)))"
        changes.replace(call, expression(template, tf=tf, x=changes.copy(items), generator=generator), is_atom=True)
    else:
        raise Refusal(f"a generator has no counterpart of {code.quote(call)}")
    return proposal(f"Draw {code.quote(call)} from one `tf.random.Generator`", changes.edits(), [_OTHER_NUMBERS])


def _generator(changes: Changes, draw: ast.Call, seeding: ast.AST, tf: str) -> Expression:
    """A name of the module's, or else TensorFlow's global generator. Either is seeded where the program seeds."""
    code, statement = changes.code, changes.code.statement(seeding)
    seed = argument(seeding, 0, "seed") if isinstance(seeding, ast.Call) else None
    if seed is None or any(effects_in(code, seed)) or not isinstance(statement, ast.Expr):
        raise Refusal("the seed cannot be given to a generator as well")
    if may_be_none(code, seed):
        raise Refusal(f"{code.quote(seed)} may be `None`, which a generator does not take")
    module = code.tree(draw).source.tree
    # The name must be set by the time of the first draw.
    earlier = (each for each in code.block(statement)[: code.index(statement)] if not isinstance(each, Definition))
    is_global = code.parent(statement) is module and draw not in reach_from(code, *earlier).nodes
    is_global &= code.namespace(draw) is not module or position(statement) < position(draw)
    is_global &= len(code.calls(*trait("graph-seeders"))) == 1
    shared = expression("{tf}.random.get_global_generator()", tf=tf)
    for following in code.block(statement)[code.index(statement) + 1 :][:1]:
        made = getattr(following, "value", following)
        if code.library_name(made) == "tf.random.set_global_generator":
            return shared
        name = sole_target(following) if code.library_name(made).endswith("Generator.from_seed") else None
        if is_global and name and code.tree(draw).look_up(name.id, code.tree(draw).scopes[draw]) is code.variable(name):
            return expression("{name}", name=name.id)
    there = changes.elsewhere(statement)
    if (own := spelling.spelled(code, statement, "tensorflow")) is None:
        raise Refusal("the file that sets the seed has no name for TensorFlow")
    made = expression("{tf}.random.Generator.from_seed({seed})", tf=own, seed=there.one_line(seed))
    if not is_global:
        there.insert_below(
            statement, [building.statement("{tf}.random.set_global_generator({made})", tf=own, made=made)]
        )
        return shared
    fresh = Names(code, statement, anywhere=True).fresh("rng")
    there.insert_below(statement, [building.assignment(fresh, made)])
    return expression("{name}", name=fresh)

"""`variable.load(value, sess)`, which builds nothing, in place of an assignment whose result is not used."""

from __future__ import annotations

import ast
from functools import partial

from tfleaklint.analysis.flow import order
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import definition_chain, is_plain, values
from tfleaklint.analysis.flow.origins import origins
from tfleaklint.analysis.flow.tree import argument, arguments, is_dotted, last_name, receiver, sole_target
from tfleaklint.analysis.values import External, Tensor
from tfleaklint.fixes.feeding.feeds import require_no_handler
from tfleaklint.fixes.safety.families import name_of
from tfleaklint.fixes.safety.managers import require_no_dependencies
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, first_of, proposal
from tfleaklint.fixes.writing import building
from tfleaklint.fixes.writing.building import Expression, expression
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.knowledge import trait

_FITS = "the value has the variable's type: `load` converts where `assign` would raise"
_ONE_BY_ONE = Doubt("", "each variable may be set at once, rather than all together afterwards")


def load(code: Code, target: Target) -> Proposal:
    sites = dict.fromkeys(each.event.site for each in target.effects if "assign" in each.event.flags)
    for site in sites:
        code.open(site.unit)
    return first_of(partial(_load, code, site.node) for site in sites)


def _load(code: Code, op: ast.AST) -> Proposal:
    changes, parent = Changes(code, op), code.parent(op)
    value = _operands(code, op)[1]
    doubts = [Doubt(f"{code.quote(value)} may be a new value each time", _FITS)]
    require_no_handler(code, op)
    require_no_dependencies(code, op)
    if isinstance(parent, ast.ListComp):
        _load_each(changes, parent, doubts)
    elif target := sole_target(parent):
        _load_named(changes, target, doubts)
    else:
        _load_used(changes, op, [op], doubts)
    return proposal(f"Set the variable with `load` instead of {code.quote(op)}", changes.edits(), doubts)


def _operands(code: Code, op: ast.AST | None) -> tuple[ast.expr, ast.expr]:
    if not isinstance(op, ast.Call) or name_of(code, op) != "assign" or op.keywords:
        raise Refusal
    holder = receiver(op)
    given = list(op.args) if holder is None or isinstance(code.value(holder), External) else [holder, *op.args]
    if len(given) != 2 or code.holds_op(given[1]) or code.holds_op(given[0]) or not is_plain(code, given[1]):
        raise Refusal
    # `tf.assign` also takes a tensor that was looked up by name, and a tensor has no `load`.
    kinds = {each.kind for each in values(code, given[0]) if isinstance(each, Tensor)}
    if kinds - {"variable"} or (not kinds and given[0] is not holder) or isinstance(given[0], ast.Starred):
        raise Refusal
    if _may_be_special(code) or any(map(_is_other_owner, definition_chain(code, given[0]))):
        raise Refusal
    made = origins(code, given[0]).nodes
    if any(_shares_its_start(code, each) or _is_loose(code, each) for each in made):
        raise Refusal
    return given[0], given[1]


def _may_be_special(code: Code) -> bool:
    """A variable that is split or mirrored, or whose shape may change, has no `load` that does what `assign` does."""
    return any(map(code.keywords, trait("special-variable-keywords"))) or bool(
        code.uses(*trait("special-variable-makers"))
    )


def _is_loose(code: Code, origin: ast.AST) -> bool:
    """A slice of a variable, or one whose shape is left open, takes values that its first value could not."""
    is_open = isinstance(origin, ast.Call) and last_name(origin) == "Variable" and argument(origin, None, "shape")
    return bool(is_open) or (isinstance(origin, ast.Subscript) and origin in code.ops)


def _shares_its_start(code: Code, origin: ast.AST) -> bool:
    """`load` feeds the variable's first value, which is forbidden once another op has read it as a constant."""
    if not isinstance(origin, ast.Call):
        return False
    start = (
        argument(origin, 0, "initial_value")
        if last_name(origin) == "Variable"
        else argument(origin, None, "initializer")
    )
    return isinstance(start, ast.Name) and isinstance(code.value(start), Tensor) and len(code.variable(start).reads) > 1


def _is_other_owner(origin: ast.AST) -> bool:
    return last_name(origin) in trait("unloadable-makers") or last_name(origin).startswith("Mirrored")


def _load_each(changes: Changes, ops: ast.ListComp, doubts: list[Doubt]) -> None:
    """`sess.run([v.assign(x) for v, x in ...])`, in one statement or two, becomes a loop."""
    code, statement, clause = changes.code, changes.code.statement(ops), ops.generators[0]
    use: ast.AST = ops
    if target := sole_target(code.parent(ops)):
        block, reads = code.block(statement), code.variable(target).reads
        if len(reads) != 1 or block[block.index(statement) + 1 :][:1] != [code.statement(reads[0])]:
            raise Refusal
        use = reads[0]
        _remove(changes, code.statement(use))
    tree = code.tree(ops)
    # A loop's variables outlive it, where a comprehension's do not.
    names = [each.id for each in ast.walk(clause.target) if isinstance(each, ast.Name)]
    outer = [tree.look_up(name, tree.scopes[ops]) for name in names]
    if any(code.within(read, code.namespace(ops)) for each in outer for read in each.reads):
        raise Refusal
    if len(ops.generators) > 1 or clause.ifs or clause.is_async or not changes.stands_alone(statement):
        raise Refusal
    head = changes.value(clause.target, len("for "))
    items = changes.value(clause.iter, len(f"for {building.code_of(head)} in "))
    changes.replace_with_loop(statement, head, items, _load_call(changes, ops.elt, _session_of(code, use)))
    doubts.append(_ONE_BY_ONE)


def _load_named(changes: Changes, target: ast.Name, doubts: list[Doubt]) -> None:
    """`op = v.assign(x)`, perhaps in each arm of an `if`, with one statement after it that uses `op`."""
    code = changes.code
    variable = code.variable(target)
    reads = [each for each in variable.reads if order.may_reach(code, target, each)]
    if len(reads) != 1 or code.namespace(reads[0]) is not code.namespace(target):
        raise Refusal
    bindings = [each for each in variable.bindings if order.may_reach(code, each, reads[0])]
    user = code.statement(reads[0])
    block = code.block(user)
    before = block[block.index(user) - 1] if block[0] is not user else None
    assignments = [code.parent(each) for each in bindings]
    if before is None or set(_last_statements(before)) != set(assignments) or not all(map(sole_target, assignments)):
        raise Refusal
    if any(order.may_reach(code, each, read) for each in bindings for read in variable.reads if read is not reads[0]):
        raise Refusal
    _load_used(changes, reads[0], [each.value for each in assignments if isinstance(each, ast.Assign)], doubts)


def _last_statements(statement: ast.stmt) -> list[ast.stmt | None]:
    if not isinstance(statement, ast.If):
        return [statement]
    return [
        *_last_statements(statement.body[-1]),
        *(_last_statements(statement.orelse[-1]) if statement.orelse else [None]),
    ]


def _load_used(changes: Changes, use: ast.AST, ops: list[ast.AST], doubts: list[Doubt]) -> None:
    code, user = changes.code, changes.code.statement(use)
    holder = receiver(code.parent(use))
    if last_name(code.parent(use)) == "append" and isinstance(holder, ast.Name) and isinstance(user, ast.Expr):
        session = _drop_list(changes, holder)
        doubts.append(_ONE_BY_ONE)
    else:
        session = _session_of(code, use)
    if ops == [use]:
        changes.replace(user, _load_call(changes, use, session))
        return
    for op in ops:
        changes.replace(code.statement(op), _load_call(changes, op, session))
    _remove(changes, user)


def _drop_list(changes: Changes, holder: ast.Name) -> ast.expr | None:
    """Take out `ops = []` and `sess.run(ops)`, where one `append` is all else that happens to the list."""
    code, variable = changes.code, changes.code.variable(holder)
    others = [each for each in variable.reads if each is not holder]
    start = code.parent(variable.bindings[0]) if len(variable.bindings) == 1 else None
    if len(others) != 1 or not isinstance(start, ast.Assign) or ast.unparse(start.value) != "[]":
        raise Refusal
    session, run = _session_of(code, others[0]), code.statement(others[0])
    block = code.block(start)
    filler = next((each for each in code.lineage(holder) if each in block), None)
    if run not in block or filler is not block[block.index(run) - 1]:
        raise Refusal
    if any(isinstance(each, (ast.Return, ast.Raise)) for each in ast.walk(filler or run)):
        raise Refusal
    _remove(changes, start)
    _remove(changes, run)
    return session


def _remove(changes: Changes, statement: ast.stmt) -> None:
    if not changes.stands_alone(statement):
        raise Refusal
    changes.remove(statement)


def _session_of(code: Code, use: ast.AST) -> ast.expr | None:
    """The session that runs an op and nothing else, without a feed, for no result. None is the default one."""
    statement = code.statement(use)
    run = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(run, ast.Call) or last_name(run) not in trait("fed-runs") or code.library_name(run):
        raise Refusal
    holder = receiver(run)
    if holder is use or (isinstance(holder, ast.Attribute) and holder.attr == "op" and holder.value is use):
        if run.args or any(each.arg != "session" for each in run.keywords):
            raise Refusal
        session = run.keywords[0].value if run.keywords else None
    elif arguments(run) == [use] and run in code.runs:
        session = holder
    else:
        raise Refusal
    if session is not None and not (is_dotted(session) or last_name(session).startswith("get_")):
        raise Refusal
    return session


def _load_call(changes: Changes, op: ast.AST, session: ast.expr | None) -> Expression:
    variable, value = _operands(changes.code, op)
    owner = changes.copy(variable)
    if not isinstance(variable, (ast.Name, ast.Attribute, ast.Subscript, ast.Call)):
        owner = building.parenthesized(owner)
    given = map(changes.copy, [value, session] if session else [value])
    return building.call(expression("{owner}.load", owner=owner), given)

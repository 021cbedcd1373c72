"""`variable.load(value, sess)`, which builds nothing, in place of an assignment whose result is not used."""

from __future__ import annotations

import ast
from functools import partial

from tfleaklint.analysis.flow import order
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import definition_chain, is_plain, values
from tfleaklint.analysis.flow.tree import arguments, is_dotted, last_name, receiver, sole_target
from tfleaklint.analysis.values import External, Tensor
from tfleaklint.fixes.feeding.feeds import require_no_handler
from tfleaklint.fixes.safety.families import name_of
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, first_of, proposal
from tfleaklint.fixes.writing.editor import Editor

_FITS = "the value has the variable's type: `load` converts where `assign` would raise"
_ONE_BY_ONE = Doubt("", "each variable may be set at once, rather than all together afterwards")


def load(code: Code, target: Target) -> Proposal:
    sites = dict.fromkeys(each.event.site for each in target.effects if "assign" in each.event.flags)
    for site in sites:
        code.open(site.unit)
    return first_of(partial(_load, code, site.node) for site in sites)


def _load(code: Code, op: ast.AST) -> Proposal:
    editor, parent = Editor(code, op), code.parent(op)
    value = _operands(code, op)[1]
    doubts = [Doubt(f"{code.quote(value)} may be a new value each time", _FITS)]
    require_no_handler(code, op)
    if isinstance(parent, ast.ListComp):
        _load_each(editor, parent, doubts)
    elif target := sole_target(parent):
        _load_named(editor, target, doubts)
    else:
        _load_used(editor, op, [op], doubts)
    return proposal(f"Set the variable with `load` instead of {code.quote(op)}", editor.edits, doubts)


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
    if code.mentions(r"validate_shape\s*=\s*False") or any(map(_is_other_owner, definition_chain(code, given[0]))):
        raise Refusal
    if any(_shares_its_start(code, each) for each in definition_chain(code, given[0])):
        raise Refusal
    return given[0], given[1]


def _shares_its_start(code: Code, origin: ast.AST) -> bool:
    """`load` feeds the variable's first value, which is forbidden once another op has read it as a constant."""
    start = origin.args[0] if isinstance(origin, ast.Call) and origin.args and last_name(origin) == "Variable" else None
    return isinstance(start, ast.Name) and isinstance(code.value(start), Tensor) and len(code.variable(start).reads) > 1


def _is_other_owner(origin: ast.AST) -> bool:
    return last_name(origin) in ("add_weight", "get_tensor_by_name") or last_name(origin).startswith("Mirrored")


def _load_each(editor: Editor, ops: ast.ListComp, doubts: list[Doubt]) -> None:
    """`sess.run([v.assign(x) for v, x in ...])`, in one statement or two, becomes a loop."""
    code, statement, clause = editor.code, editor.code.statement(ops), ops.generators[0]
    use: ast.AST = ops
    if target := sole_target(code.parent(ops)):
        block, reads = code.block(statement), code.variable(target).reads
        if len(reads) != 1 or block[block.index(statement) + 1 :][:1] != [code.statement(reads[0])]:
            raise Refusal
        use = reads[0]
        _remove(editor, code.statement(use))
    tree = code.tree(ops)
    # A loop's variables outlive it, where a comprehension's do not.
    names = [each.id for each in ast.walk(clause.target) if isinstance(each, ast.Name)]
    outer = [tree.look_up(name, tree.scopes[ops]) for name in names]
    if any(code.within(read, code.namespace(ops)) for each in outer for read in each.reads):
        raise Refusal
    if len(ops.generators) > 1 or clause.ifs or clause.is_async or not editor.stands_alone(statement):
        raise Refusal
    header = f"for {editor.copy(clause.target)} in {editor.copy(clause.iter)}:"
    body = editor.margin(statement) + editor.step(statement) + _load_text(editor, ops.elt, _session_of(code, use))
    editor.replace(statement, f"{header}\n{body}")
    doubts.append(_ONE_BY_ONE)


def _load_named(editor: Editor, target: ast.Name, doubts: list[Doubt]) -> None:
    """`op = v.assign(x)`, perhaps in each arm of an `if`, with one statement after it that uses `op`."""
    code = editor.code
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
    _load_used(editor, reads[0], [each.value for each in assignments if isinstance(each, ast.Assign)], doubts)


def _last_statements(statement: ast.stmt) -> list[ast.stmt | None]:
    if not isinstance(statement, ast.If):
        return [statement]
    return [
        *_last_statements(statement.body[-1]),
        *(_last_statements(statement.orelse[-1]) if statement.orelse else [None]),
    ]


def _load_used(editor: Editor, use: ast.AST, ops: list[ast.AST], doubts: list[Doubt]) -> None:
    code, user = editor.code, editor.code.statement(use)
    holder = receiver(code.parent(use))
    if last_name(code.parent(use)) == "append" and isinstance(holder, ast.Name) and isinstance(user, ast.Expr):
        session = _drop_list(editor, holder)
        doubts.append(_ONE_BY_ONE)
    else:
        session = _session_of(code, use)
    if ops == [use]:
        editor.replace(user, _load_text(editor, use, session))
        return
    for op in ops:
        editor.replace(code.statement(op), _load_text(editor, op, session))
    _remove(editor, user)


def _drop_list(editor: Editor, holder: ast.Name) -> ast.expr | None:
    """Take out `ops = []` and `sess.run(ops)`, where one `append` is all else that happens to the list."""
    code, variable = editor.code, editor.code.variable(holder)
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
    _remove(editor, start)
    _remove(editor, run)
    return session


def _remove(editor: Editor, statement: ast.stmt) -> None:
    if not editor.stands_alone(statement):
        raise Refusal
    editor.remove(statement)


def _session_of(code: Code, use: ast.AST) -> ast.expr | None:
    """The session that runs an op and nothing else, without a feed, for no result. None is the default one."""
    statement = code.statement(use)
    run = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(run, ast.Call) or last_name(run) not in ("run", "eval") or code.library_name(run):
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


def _load_text(editor: Editor, op: ast.AST, session: ast.expr | None) -> str:
    variable, value = _operands(editor.code, op)
    owner = editor.copy(variable)
    if not isinstance(variable, (ast.Name, ast.Attribute, ast.Subscript, ast.Call)):
        owner = f"({owner})"
    return f"{owner}.load({editor.copy(value)}{', ' + editor.copy(session) if session else ''})"

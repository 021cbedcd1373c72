"""`predict_on_batch` and its like, in place of a method that sets up a whole input pipeline for one batch."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

import libcst as cst

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import values
from tfleaklint.analysis.flow.origins import MOST_ORIGINS, is_listed, sources
from tfleaklint.analysis.flow.tree import FUNCTIONS, argument, is_dotted, last_name, receiver
from tfleaklint.analysis.resources import Model
from tfleaklint.analysis.values import (
    Const,
    Container,
    Instance,
    Plain,
    Tensor,
    Unknown,
    Value,
    alternatives,
    integer_of,
)
from tfleaklint.fixes import pieces
from tfleaklint.fixes.safety.paths import effects_in, require_direct
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, proposal
from tfleaklint.fixes.writing import building
from tfleaklint.fixes.writing.building import expression
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.knowledge import is_tensorflow, trait

_TWINS = dict(each.split(":") for each in trait("batch-twins"))
_ONE_BATCH = "the data is one batch of arrays"


def run_one_batch(code: Code, target: Target) -> Proposal:
    call = pieces.call_of(code, target)
    method = last_name(call)
    if method not in _TWINS or not isinstance(call.func, ast.Attribute):
        raise Refusal("the method is not called by its name")
    twin = _TWINS[method]
    pieces.require_cure(code, f"{method}-per-item", twin.replace("_", "-"))
    owners = [each for each in values(code, call.func.value) if isinstance(each, Instance) and each.cls]
    if any(each.cls and (each.cls.find(method) or each.cls.find(twin)) for each in owners):
        raise Refusal(f"the model's class has a `{method}` or `{twin}` of its own")
    if other := _other_kind_of_model(code, call):
        raise Refusal(f"{code.quote(call.func.value)} may be a `{other}`, which has no `{twin}`")
    data = [argument(call, index, name) for index, name in enumerate(("x",) if method == "predict" else ("x", "y"))]
    is_arrays = all(_is_arrays(each) for given in data if given for each in values(code, given))
    if data[0] is None or not is_arrays or any(_may_be_other_data(code, each) for each in data if each):
        raise Refusal(f"`{twin}` takes only arrays and tensors, and the data may be something else")
    for read in code.attribute_reads("history") if method == "fit" else ():
        owner = code.value(read.value)
        if isinstance(owner.base if isinstance(owner, Instance) else owner, Model):
            raise Refusal(f"{code.quote(read)} ({code.line(read)}) is set by `fit`, and not by `{twin}`")
    changes = Changes(code, call)
    changes.drop_arguments(call, _needless(code, call, data))
    changes.rename(call.func, twin)
    if method != "predict" and not isinstance(code.parent(call), ast.Expr):
        _keep_result(changes, call)
    verbose = argument(call, None, "verbose")
    is_silent = isinstance(verbose, ast.Constant) and not verbose.value
    reason = f"`{method}` splits what it is given into batches, and `{twin}` takes it as one"
    doubts = [Doubt(reason, _ONE_BATCH), *([] if is_silent else [Doubt(reason, "no progress bar is wanted")])]
    return proposal(f"Call `{twin}` in place of `{method}`", changes.edits(), doubts, is_whole=True)


def _makers(code: Code, start: ast.AST | None, is_end: Callable[[ast.AST], object]) -> Iterator[ast.AST]:
    """What a value may come from, on any path. The analysis follows only one of several."""
    pending, done = [start], set[ast.AST]()
    while pending and len(done) < MOST_ORIGINS:
        if (node := pending.pop()) is not None and node not in done:
            done.add(node)
            yield node
            pending += () if is_end(node) else sources(code, node)


def _library_of(code: Code, node: ast.AST) -> str:
    return code.library_name(node) or code.external(node)


def _other_kind_of_model(code: Code, call: ast.Call) -> str:
    """A class that is not Keras's, and whose object the call may be on."""
    for node in _makers(code, receiver(call), lambda each: is_tensorflow(_library_of(code, each))):
        if is_listed(name := _library_of(code, node), "other-predictors"):
            return name.rpartition(".")[2]
        if isinstance(node, ast.ClassDef) and any(_answers(each, call) for each in node.body):
            return node.name
    return ""


def _may_be_other_data(code: Code, given: ast.expr) -> bool:
    """Nested lists and sparse matrices, which only the method for many batches converts."""

    def converts(node: ast.AST) -> bool:
        return bool(_library_of(code, node)) or (isinstance(node, ast.Call) and not code.function_called(node))

    return any(
        is_listed(_library_of(code, each), "other-data") or (receiver(each) and last_name(each) in trait("list-givers"))
        for each in _makers(code, given, converts)
    )


def _answers(member: ast.stmt, call: ast.Call) -> bool:
    """Whether it is a method of the call's name that takes the call's keywords."""
    if not isinstance(member, FUNCTIONS) or member.name != last_name(call):
        return False
    names = {each.arg for each in (*member.args.args, *member.args.kwonlyargs)}
    return bool(member.args.kwarg) or all(each.arg in names for each in call.keywords)


def _is_arrays(value: Value, depth: int = 2) -> bool:
    """A list of numbers would be taken for several inputs."""
    if isinstance(value, Container):
        held = alternatives(value.element) if value.element else ()
        is_whole = all(isinstance(each, (Tensor, Plain)) for each in held)
        return depth == 2 and is_whole and all(_is_arrays(each, depth - 1) for each in held)
    if isinstance(value, Const):
        return value.value is None
    return isinstance(value, (Tensor, Unknown)) or (isinstance(value, Plain) and value.kind in ("array", "object"))


def _needless(code: Code, call: ast.Call, data: list[ast.expr | None]) -> list[ast.expr]:
    """The arguments that say only how to go through the data. Any other has no place in the twin."""
    dropped = []
    given = [
        *zip(("batch_size", "", ""), call.args[len(data) :], strict=False),
        *((each.arg, each.value) for each in call.keywords),
    ]
    for name, value in given:
        if value in data or name in trait("batch-keywords"):
            continue
        is_once = name == "epochs" and integer_of(code.value(value)) == 1
        if not (is_once or name in trait("pipeline-keywords")) or any(effects_in(code, value)):
            raise Refusal(f"{code.quote(value)} has no place in a call for one batch")
        dropped.append(value)
    return dropped


def _keep_result(changes: Changes, call: ast.Call) -> None:
    """A method for one batch adds to the metrics of the last, on some releases, and returns no `History`."""
    code, model = changes.code, receiver(call)
    if model is None or not is_dotted(model):
        raise Refusal("the model has no name by which to reset its metrics")
    require_direct(code, call)
    changes.lead_in(code.statement(call), [building.statement("{model}.reset_metrics()", model=changes.copy(model))])
    if last_name(call) != "fit":
        return
    history = code.parent(call)
    series = code.parent(history) if isinstance(history, ast.Attribute) and history.attr == "history" else None
    item = code.parent(series) if isinstance(series, ast.Subscript) else None
    if not isinstance(item, ast.Subscript) or ast.unparse(item.slice) not in ("0", "-1") or history is None:
        raise Refusal("the `History` that `fit` returns is used, and `train_on_batch` returns numbers")
    changes.add_to(call, [building.keyword("return_dict", cst.Name("True"))])
    changes.update(history, lambda node: node.value)
    changes.update(
        item, lambda node: expression("float({x})", x=node.value).with_changes(lpar=node.lpar, rpar=node.rpar)
    )

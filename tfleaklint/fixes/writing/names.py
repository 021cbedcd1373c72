"""Names for what a fix builds: ones that say what it is, and that nothing else has."""

from __future__ import annotations

import ast
import builtins
import keyword
import re
from itertools import count

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.tree import FUNCTIONS, Tree, last_name, position, receiver, sole_target
from tfleaklint.analysis.resources import Resource, Traced
from tfleaklint.analysis.values import External, Module
from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.knowledge import trait
from tfleaklint.syntax.identifiers import unparsed_words

LONGEST_NAME = 28
_PICK_NAMES = trait("name-pickers")
_OPERATORS: dict[type, tuple[str, str]] = {
    ast.Add: ("plus", "total"),
    ast.Sub: ("minus", "difference"),
    ast.Mult: ("times", "product"),
    ast.Div: ("over", "ratio"),
    ast.FloorDiv: ("over", "quotient"),
    ast.Mod: ("mod", "remainder"),
    ast.Pow: ("pow", "power"),
    ast.MatMult: ("dot", "product"),
    ast.BitAnd: ("and", "both"),
    ast.BitOr: ("or", "either"),
    ast.Lt: ("below", "is_below"),
    ast.LtE: ("at_most", "is_at_most"),
    ast.Gt: ("above", "is_above"),
    ast.GtE: ("at_least", "is_at_least"),
}
_CALLS = {call: (full, short) for call, full, short in (each.split(":") for each in trait("result-names"))}
_WITH_A_FRACTION: dict[type, str] = {
    ast.Mult: "scaled_{}",
    ast.Div: "scaled_{}",
    ast.Add: "shifted_{}",
    ast.Sub: "shifted_{}",
}
_AS_OPERATORS = {"add": ast.Add, "subtract": ast.Sub, "multiply": ast.Mult, "divide": ast.Div, "matmul": ast.MatMult}


class Names:
    def __init__(self, code: Code, near: ast.AST, *, anywhere: bool = False) -> None:
        """`anywhere` gives names that may be used throughout the file, as globals and attributes are."""
        self.code, self._near = code, near
        functions = [each for each in code.lineage(near) if isinstance(each, FUNCTIONS)]
        self._in_use = code.once(_in_use, code.tree(near), functions[-1] if functions else None, anywhere)
        self._given: set[str] = set()

    def _is_taken(self, name: str) -> bool:
        return name in self._in_use or name in self._given

    def fresh(self, wish: str) -> str:
        if listing := _later_listing(self.code, self._near):
            raise Refusal(f"{self.code.quote(listing)} ({self.code.line(listing)}) would take in a new name")
        if keyword.iskeyword(wish) or hasattr(builtins, wish):
            wish += "_op"
        choices = (wish if number == 1 else f"{wish}_{number}" for number in count(1))
        name = next(each for each in choices if not self._is_taken(each))
        self._given.add(name)
        return name

    def for_op(self, node: ast.AST) -> str:
        full, short = _described(self.code, node)
        wishes = (full, _result_name(self.code, node), short, "op")
        wish = next(each for each in wishes if each.isidentifier() and len(each) <= LONGEST_NAME)
        return self.fresh(wish + "_op" if self._is_taken(wish) and "_" not in wish else wish)

    def for_function(self, evaluation: ast.expr) -> str:
        """For the Keras function that takes the place of `K.eval(op)`."""
        op = evaluation.args[0] if isinstance(evaluation, ast.Call) and evaluation.args else evaluation
        return self.fresh(f"compute_{_described(self.code, op)[1].removesuffix('_op')}")

    def for_cache(self, node: ast.AST, prefix: str) -> str:
        stem = _described(self.code, node)[1].removesuffix("_ops").removesuffix("_op")
        return self.fresh(prefix + (f"{stem}s" if stem in ("saver", "loaded_model") else f"{stem}_ops"))

    def for_placeholder(self, value: ast.AST, otherwise: str) -> str:
        word = word_for(value)
        return self.fresh(f"{word if word.isidentifier() else otherwise}_ph")


def _in_use(code: Code, tree: Tree, function: ast.AST | None, anywhere: bool) -> set[str]:
    scopes = {tree.source.tree, *ast.walk(function)} if function else None
    taken = {name for scope, name in tree.variables if scopes is None or scope in scopes}
    taken |= tree.identifiers if anywhere else unparsed_words(tree.source)
    if function is None and (tree.source.tree, "*") in tree.variables:
        taken.update(name for each in code.trees for scope, name in each.variables if scope is each.source.tree)
    return taken


def _later_listing(code: Code, node: ast.AST) -> ast.Call | None:
    """A `locals()`, or the like, that hands on all the names of a node's scope once the node has run."""
    namespace, start = code.namespace(node), position((code.loops_around(node) or [node])[-1])
    words = ("locals", "vars", "dir", *(["globals"] if isinstance(namespace, ast.Module) else []))
    for call in (call for word in words for call in code.tree(node).calls.get(word, ())):
        if (
            isinstance(call.func, ast.Name)
            and not call.args
            and code.namespace(call) is namespace
            and position(call) >= start
        ):
            user = code.parent(call)
            if isinstance(user, ast.Attribute) and user.attr == "update":
                continue
            user = code.parent(user) if isinstance(user, ast.keyword) else user
            if not isinstance(user, (ast.Subscript, ast.Compare, ast.BinOp)) and last_name(user) not in _PICK_NAMES:
                return call
    return None


def _result_name(code: Code, op: ast.AST) -> str:
    """`error_op` for `error = sess.run(op)`, and for `{"error": op}`."""
    parent = code.parent(op)
    if isinstance(parent, ast.Dict) and op in parent.values:
        key = parent.keys[parent.values.index(op)]
        word = key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else ""
    else:
        run = code.parent(parent) if isinstance(parent, ast.Attribute) else parent
        word = word_for(sole_target(code.parent(run))) if run in code.runs else ""
    return f"{word}_op" if len(word) > 2 and word.isascii() else ""


def word_for(node: ast.AST | None) -> str:
    """A word for an operand, or nothing."""
    if isinstance(node, ast.Constant):
        return str(node.value) if type(node.value) is int else ""
    if isinstance(node, (ast.List, ast.Tuple)) and len(node.elts) == 1:
        return word_for(node.elts[0])
    if isinstance(node, ast.Subscript):
        key = node.slice.value if isinstance(node.slice, ast.Constant) else None
        return key if isinstance(key, str) and key.isidentifier() and key.isascii() else word_for(node.value)
    if isinstance(node, ast.Attribute) and node.attr == "T":
        return word_for(node.value)
    return last_name(node).strip("_").lower() if isinstance(node, (ast.Name, ast.Attribute)) else ""


def _first_word(node: ast.AST | None) -> str:
    """`tf.reduce_sum(w * w)` is named for `w`, and `tf.abs(a - b)` for the difference."""
    if not isinstance(node, ast.BinOp):
        return word_for(node)
    if isinstance(node.op, ast.Mult) and word_for(node.left) and ast.dump(node.left) == ast.dump(node.right):
        return f"{word_for(node.left)}_squared"
    return _OPERATORS.get(type(node.op), ("", ""))[1]


def _described(code: Code, node: ast.AST) -> tuple[str, str]:
    """A name that tells the operands, which may be no name at all, and one that does without them."""
    if isinstance(node, ast.BinOp):
        return _joined(node.left, type(node.op), node.right)
    if isinstance(node, ast.Compare):
        return _joined(node.left, type(node.ops[0]), node.comparators[0])
    if isinstance(node, ast.UnaryOp):
        prefix, word = "minus" if isinstance(node.op, ast.USub) else "not", word_for(node.operand)
        return f"{prefix}_{word}" if word else "", "negated"
    if isinstance(node, ast.Subscript):
        if isinstance(node.value, (ast.Call, ast.Subscript)) and code.holds_op(node.value):
            return _described(code, node.value)
        return f"{word_for(node.value)}_slice" if word_for(node.value) else "", "sliced"
    if isinstance(node, ast.Call):
        gathers = code.library_name(node) in trait("sequence-makers") and node.args
        return _described(code, node.args[0]) if gathers else _called(code, node)
    if isinstance(node, (ast.ListComp, ast.GeneratorExp, ast.DictComp)):
        short = _described(code, node.value if isinstance(node, ast.DictComp) else node.elt)[1].removesuffix("_op")
        return "", f"{short}_ops"
    return "", "op"


def _joined(left: ast.AST, operator: type, right: ast.AST) -> tuple[str, str]:
    between, result = _OPERATORS.get(operator, ("with", "result"))
    first, second = word_for(left), word_for(right)
    if first and second and not first.isidentifier() and operator in (ast.Add, ast.Mult):
        first, second = second, first
    if isinstance(right, ast.Constant) and first.isidentifier() and not second:
        return _WITH_A_FRACTION.get(operator, f"{{}}_{result}").format(first), result
    if isinstance(left, ast.Constant) and second.isidentifier() and not first and operator is ast.Mult:
        return f"scaled_{second}", result
    return f"{first}_{between}_{second}" if first and second else "", result


def _called(code: Code, call: ast.Call) -> tuple[str, str]:
    function, holder = last_name(call), receiver(call)
    is_method = holder is not None and not isinstance(code.value(holder), (External, Module))
    if code.function_called(call):
        stem = re.sub(r"^_*(get|build|make|compute|create)_", "", function).strip("_") or "built"
        return "", f"{stem}_fn" if isinstance(code.value(call), Traced) else f"{stem}_op"
    operands = [holder, *call.args] if is_method and function != "make_initializer" else list(call.args)
    if function in _AS_OPERATORS and len(call.args) == 2:
        return _joined(call.args[0], _AS_OPERATORS[function], call.args[1])
    if function.startswith("resize"):
        return "", "resized"
    if isinstance(code.value(call), Resource) and function[:1].isupper() and function not in _CALLS:
        return "", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", function).lower()
    stem = "cross_entropy" if "cross_entropy" in function else function.removeprefix("reduce_").lower()
    full, short = _CALLS.get(function, (f"{{}}_{stem}", f"{stem}_op"))
    word = _first_word(operands[0]) if operands else ""
    return full.format(word) if word or "{}" not in full else "", short

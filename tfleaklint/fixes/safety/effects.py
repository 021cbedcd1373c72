"""What building an expression does, besides adding nodes."""

from __future__ import annotations

import ast
from collections.abc import Collection

from tfleaklint import knowledge
from tfleaklint.analysis.flow import purity
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import is_immutable_value, reaching_definitions, values
from tfleaklint.analysis.flow.sharing import is_fixed
from tfleaklint.analysis.flow.tree import argument, arguments, is_none, last_name, names_assigned, receiver, spreads
from tfleaklint.analysis.mentions import is_docstring
from tfleaklint.analysis.resources import Resource, Traced
from tfleaklint.analysis.values import Bound, Class, Function, Instance, Method, Wrapped, leaves, text_of
from tfleaklint.fixes.safety.families import name_of
from tfleaklint.fixes.verdicts import Doubt, Refusal
from tfleaklint.knowledge import trait

VARIABLE_READERS = trait("variable-readers")
_OTHER_READERS = trait("collection-readers")
_SLOTLESS = trait("slotless-optimizers")
_RESULTS = ("tensor", "tensors", "operation", "sparse", "dict", "unknown", "dataset")
_HELPERS = trait("graph-helpers")
_LOOK_UPS = trait("steady-look-ups")
DEEPEST_HELPER = 3


class BuildEffects:
    def __init__(self, code: Code, holes: Collection[ast.AST] = ()) -> None:
        """`holes` are parts that will be fed, and so stay behind."""
        self.code = code
        self.holes = holes
        self.doubts: list[Doubt] = []
        self.ops: list[ast.AST] = []
        self.has_identity = False
        """Two copies that are run together do more than one does."""
        self.random: list[ast.Call] = []
        self.readers: list[ast.Call] = []
        """Calls whose result depends on what the graph holds so far."""
        self.savers: list[ast.Call] = []
        self.helpers: list[ast.FunctionDef | ast.Lambda] = []
        """The user's own functions that it calls, which do nothing but build ops."""
        self.must_stay = False
        """Its first build has effects, which have to happen when they did."""
        self.calls_keras = False
        self._depth = 0

    def add(self, expression: ast.AST) -> BuildEffects:
        pending = [expression]
        while pending:
            node = pending.pop()
            if node in self.holes:
                continue
            pending += ast.iter_child_nodes(node)
            if isinstance(node, (ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Await)):
                raise Refusal(f"{self.code.quote(node)} has an effect of its own")
            if self.code.builds(node):
                self.ops.append(node)
            if isinstance(node, ast.Call):
                self._call(node)
            elif isinstance(node, (ast.Name, ast.Attribute, ast.Subscript)) and isinstance(node.ctx, ast.Load):
                self._read(node)
        return self

    def _read(self, node: ast.expr) -> None:
        code, value, parent = self.code, self.code.value(node), self.code.parent(node)
        if getattr(value, "name", "") == "os.environ":
            raise Refusal(f"{code.quote(node)} may give something new each time")
        parent = code.parent(parent) if isinstance(parent, ast.keyword) else parent
        if not isinstance(value, Instance) or isinstance(parent, ast.Attribute) or code.function_called(parent or node):
            return
        if not (value.cls and value.cls.is_tuple and all(map(is_immutable_value, value.attributes.values()))):
            raise Refusal(f"{code.quote(node)} runs code of its own when it is used")

    def _call(self, call: ast.Call) -> None:
        code, name = self.code, self.code.library_name(call)
        if call in code.runs:
            raise Refusal(f"{code.quote(call)} runs the graph, and may give something new each time")
        if function := code.function_called(call):
            self._helper(call, function)
        elif name.startswith(("tf.", "keras.", "slim.")) or code.builds(call):
            self._tensorflow(call, name)
        elif not purity.is_pure(code, call) and last_name(call) not in _LOOK_UPS:
            raise Refusal(f"{code.quote(call)} may have an effect, or give something new each time")

    def _helper(self, call: ast.Call, function: Function) -> None:
        code, definition = self.code, function.node
        refusal = Refusal(f"{code.quote(call)} may have an effect, or give something new each time")
        if isinstance(definition, ast.AsyncFunctionDef) or self._depth >= DEEPEST_HELPER:
            raise refusal
        if not _is_only_callee(code, call, definition):
            raise refusal
        # A default is made once, and keeps what is done to it.
        defaults = [*definition.args.defaults, *filter(None, definition.args.kw_defaults)]
        if not all(is_fixed(code, each) for each in defaults):
            raise refusal
        if any(map(code.attribute_stores, trait("function-parts"))):
            raise refusal
        self.helpers.append(definition)
        self._depth += 1
        pending: list[ast.AST] = [definition.body] if isinstance(definition, ast.Lambda) else list(definition.body)
        while pending:
            part = pending.pop()
            if isinstance(part, ast.With) and all(_is_name_scope(code, each) for each in part.items):
                pending += part.body
            elif isinstance(part, ast.AugAssign) and not code.builds(part):
                raise refusal
            elif isinstance(part, (ast.expr, ast.Return)) or names_assigned(part) or is_docstring(part):
                self.add(part)
            else:
                raise refusal
        self._depth -= 1

    def _tensorflow(self, call: ast.Call, name: str) -> None:
        code, short = self.code, name_of(self.code, call)
        returns, flags = self._entry(call, name)
        self.calls_keras |= "keras" in name
        if isinstance(code.value(call.func), (Bound, Resource)):
            raise Refusal(f"what {code.quote(call)} builds rests on what {code.quote(call.func)} was made with")
        for given in arguments(call) if short not in trait("python-callers") else ():
            is_callable = short in trait("tracers") and isinstance(code.value(given), (Method, Class))
            if is_callable or _may_hold_a_function(code, given):
                raise Refusal(f"{code.quote(call)} calls {code.quote(given)}, which may build anything")
        if short in trait("gradient-ops") and (hook := code.once(_gradient_hook)):
            reason = f"{code.quote(call)} runs the program's own code ({code.line(hook)}) each time that it is built"
            self.doubts.append(Doubt(reason, "the code that it calls builds the same on every turn"))
        if short in trait("stateful-stages") and receiver(call) and not name:
            raise Refusal(f"each {code.quote(call)} starts afresh, where a shared one would carry its state over")
        if short in VARIABLE_READERS | _OTHER_READERS:
            self.readers.append(call)
        if short in trait("training-ops"):
            self._training_step(call)
        elif short == "Saver":
            self.savers.append(call)
        elif name in _SLOTLESS or short in _HELPERS or (call in self.readers and "op" not in flags):
            return
        elif "variables" in flags or returns == "variable":
            raise Refusal(f"{code.quote(call)} makes new variables each time, which one op cannot stand in for")
        elif returns not in _RESULTS or "op" not in flags or short in trait("graph-importers"):
            raise Refusal(f"each {code.quote(call)} starts afresh, where a shared one would carry its state over")
        elif "collection" in flags and call not in self.readers:
            self._collected(call, name)
        if short in trait("file-ops") and not any(map(self._is_fed, ast.walk(call))):
            reason = f"TensorFlow may work {code.quote(call)} out once, and miss a later change to the file"
            self.doubts.append(Doubt(reason, "the file does not change"))
        if is_once_only(code, call):
            raise Refusal(f"{code.quote(call)} counts its runs, or is worked out only once, so each turn needs its own")
        if "stateful" in flags and not flags & {"assign", "random"} and short not in trait("repeatable-ops"):
            reason = f"one {code.quote(call)} that is run many times may not do what many that are run once do"
            self.doubts.append(Doubt(reason, "the op keeps no state of its own"))
        if "random" in flags or may_draw(code, call):
            self.random.append(call)
        self.has_identity |= bool(flags & {"random", "stateful", "assign"}) or returns == "operation"
        self.has_identity |= short.startswith(tuple(trait("distinct-op-prefixes")))

    def _is_fed(self, node: ast.AST) -> bool:
        maker = getattr(self.code.value(node), "built_by", None)
        return node in self.holes or (maker is not None and "placeholder" in maker.label)

    def _entry(self, call: ast.Call, name: str) -> tuple[str, frozenset[str]]:
        event = self.code.ops.get(call)
        if entry := knowledge.lookup(name):
            return entry.returns, entry.flags
        kind, _, method = event.label.rpartition(".") if event else ("", "", "")
        if member := knowledge.method(kind, method) or knowledge.method_of_unknown(method):
            return member.returns, member.flags
        if (event is None and not name) or name in trait("operator-builtins"):
            return "tensor", frozenset({"op"})
        if event is not None and event.flags & {"variables", "keras"}:
            return "tensor", event.flags | {"variables"}
        if name_of(self.code, call) in _HELPERS:
            return "plain", frozenset()
        raise Refusal(f"what {self.code.quote(call)} builds is not known")

    def _training_step(self, call: ast.Call) -> None:
        if reads_collection(self.code, "train_op"):
            reason = f"each {self.code.quote(call)} joins the graph's training ops, which the program reads"
            self.doubts.append(Doubt(reason, "the training op should count once"))
        if is_slotless_step(self.code, call):
            return
        self.must_stay = True
        reason = f"{self.code.quote(call)} may make variables for its optimizer"
        self.doubts.append(Doubt(reason, "the optimizer makes its variables only on the first turn"))

    def _collected(self, call: ast.Call, name: str) -> None:
        code = self.code
        if name.endswith(tuple(trait("listed-summary-mergers"))) and len(arguments(call)) == 1:
            return
        if "summary" in name:
            self.must_stay = True
            reason = f"each {code.quote(call)} gets a tag of its own, and joins the graph's summaries"
            self.doubts.append(Doubt(reason, "one tag should serve every turn"))
        elif "losses." in name:
            if code.uses(*trait("loss-readers")) or reads_collection(code, "losses"):
                self.must_stay = True
                reason = f"each {code.quote(call)} joins the graph's losses, which the program reads"
                self.doubts.append(Doubt(reason, "the loss should count once"))
        elif not name.startswith(("keras.", "tf.experimental.numpy.")) and name_of(code, call) not in _LOOPING:
            raise Refusal(f"each {code.quote(call)} adds to the graph's collections")


_LOOPING = trait("control-flow-ops")


def _is_only_callee(code: Code, call: ast.Call, definition: ast.FunctionDef | ast.Lambda) -> bool:
    if isinstance(definition, ast.Lambda):
        return isinstance(call.func, ast.Name) and reaching_definitions(code, call.func) == [definition]
    is_decorated = any(last_name(each) != "staticmethod" for each in definition.decorator_list)
    # `f = partial(f, items)` keeps the name, and hides an argument.
    bindings = code.variable(call.func).bindings if isinstance(call.func, ast.Name) else []
    if any(isinstance(each, ast.Name) for each in bindings) or code.attribute_stores(definition.name):
        return False
    return not is_decorated and len(code.definitions(definition.name)) == 1 and last_name(call) == definition.name


def _is_name_scope(code: Code, item: ast.withitem) -> bool:
    scope = item.context_expr
    is_scope = isinstance(scope, ast.Call) and code.library_name(scope) == "tf.name_scope"
    return is_scope and not any(isinstance(each, ast.Call) for each in ast.walk(scope) if each is not scope)


def is_slotless_step(code: Code, call: ast.AST) -> bool:
    optimizer = receiver(call)
    if optimizer is None or last_name(call) not in trait("training-ops"):
        return False
    return all(isinstance(each, Resource) and each.maker in _SLOTLESS for each in values(code, optimizer))


def keeps_every_checkpoint(saver: ast.Call) -> bool:
    limit = argument(saver, 3, "max_to_keep")
    return not spreads(saver) and (is_none(limit) or (isinstance(limit, ast.Constant) and limit.value == 0))


def reads_collection(code: Code, key: str) -> bool:
    """Whether the program may read the graph's collection with this key."""
    for call in code.calls(*trait("collection-getters")):
        given = argument(call, 0, "key")
        if given is None or (text_of(code.value(given)) or code.external(given).rpartition(".")[2].lower()) in (
            "",
            key,
        ):
            return True
    return False


def is_once_only(code: Code, call: ast.Call) -> bool:
    """Whether it may be given `first_n`, or `stateful=False`."""
    if name_of(code, call) not in trait("python-callers") | {"Print"}:
        return False
    given = [each.value for each in call.keywords if each.arg in trait("once-only-keywords")] + call.args[3:4]
    return spreads(call) or any(getattr(each, "value", None) is not True for each in given)


def may_draw(code: Code, call: ast.Call) -> bool:
    """Whether an op may draw random numbers, though that is not what it is for."""
    return name_of(code, call) in trait("hidden-draws") or any(each.arg == "seed" for each in call.keywords)


def _may_hold_a_function(code: Code, given: ast.expr) -> bool:
    """A lambda that is written in place is judged with the rest of the expression."""
    if isinstance(given, (ast.List, ast.Tuple, ast.Dict)):
        return any(
            _may_hold_a_function(code, each) for each in ast.iter_child_nodes(given) if isinstance(each, ast.expr)
        )
    held = (leaf for each in values(code, given) for leaf in leaves(each))
    return not isinstance(given, ast.Lambda) and any(
        isinstance(each, (Function, Bound, Wrapped, Traced)) for each in held
    )


def _gradient_hook(code: Code) -> ast.AST | None:
    given = (each.value for name in sorted(trait("gradient-hook-keywords")) for each in code.keywords(name))
    return next(iter([*code.uses(*trait("gradient-hooks")), *given]), None)

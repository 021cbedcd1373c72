"""Writing a dictionary of things that were built, and the look-up that builds one only when it is missing."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

import libcst as cst

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.meanwhile import meanwhile
from tfleaklint.analysis.flow.tree import COMPREHENSIONS, FUNCTIONS, LOOPS, last_name, sole_target
from tfleaklint.analysis.flow.uses import Uses
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.values import Tensor
from tfleaklint.fixes.safety.paths import require_direct
from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.fixes.writing import building
from tfleaklint.fixes.writing.building import Expression, expression
from tfleaklint.fixes.writing.changes import Changes, Substitutions
from tfleaklint.fixes.writing.names import Names
from tfleaklint.knowledge import trait

LONGEST_INLINE_KEY = 16


class Cache:
    def __init__(self, code: Code, pieces: Sequence[ast.expr], loop: ast.AST | None) -> None:
        """`loop` is the one that repeats the pieces, where their own function holds it."""
        self.code, self.pieces, self.loop = code, pieces, loop
        self.statement = code.statement(pieces[0])
        self.changes = Changes(code, self.statement)
        self.names = Names(code, self.statement)
        self.wrap: Callable[[Expression], Expression] | None = None
        """What to keep in place of the op itself."""
        self.has_one_entry = False
        """Its key is only the state of the default graph, so that a new entry makes the old one needless."""
        self._evicts = False
        require_direct(code, pieces[0])
        if isinstance(code.namespace(pieces[0]), (ast.Lambda, ast.ClassDef)):
            raise Refusal("there is no room for a statement before it")
        if isinstance(pieces[-1], COMPREHENSIONS) and Uses(code, pieces[-1], None).lost is not None:
            raise Refusal("the list is handed on to code that may change it")

    def write(
        self,
        keys: Sequence[Expression],
        first: Sequence[cst.BaseStatement],
        outputs: list[str],
        substitutions: Substitutions,
    ) -> str:
        """`first` are statements that come before the pieces, and `outputs` those of their names to keep."""
        changes, cache, key = self.changes, self._declare(), building.together(keys)
        lines, body = [], [*[building.statement("{cache}.clear()", cache=cache)] * self._evicts, *first]
        if len(keys) > 1 or len(building.code_of(key)) > LONGEST_INLINE_KEY:
            name = self.names.fresh("key")
            lines.append(building.assignment(name, key))
            key = cst.Name(name)
        entry = expression("{cache}[{key}]", cache=cache, key=key)
        if len(self.pieces) > 1:
            statements = [self.code.statement(each) for each in self.pieces if sole_target(self.code.parent(each))]
            if not all(map(changes.stands_alone, statements)):
                raise Refusal("there is no room for a statement before it")
            body += [changes.take(each, substitutions, with_all_above=each is not statements[0]) for each in statements]
            outputs = self._read_later(statements)
        if len(self.pieces) == 1 or not sole_target(self.code.parent(self.pieces[-1])):
            last = self.pieces[-1]
            outputs = [*outputs, self.names.for_op(last)] if outputs else []
            place = cst.Name(outputs[-1]) if outputs else entry
            wrapped = self.wrap and building.assignment(place, self.wrap(changes.one_line(last, substitutions)))
            body.append(wrapped or changes.assignment(place, last, substitutions))
            changes.replace(last, place, moved=True)
        body += [building.assignment(entry, building.names(outputs))] if outputs else []
        lines.append(
            building.guarded(expression("{key} not in {cache}", key=building.compared(key), cache=cache), body)
        )
        lines += [building.assignment(building.names(outputs), entry)] if outputs else []
        changes.lead_in(self.statement, lines)
        return cache

    def _read_later(self, statements: list[ast.stmt]) -> list[str]:
        code, targets = self.code, [target for each in statements if (target := sole_target(each))]
        variables = dict.fromkeys(map(code.variable, targets))
        if any(variable.scope is not code.namespace(statements[0]) for variable in variables):
            raise Refusal("the ops are stored in names that other functions share")
        inside = {node for piece in self.pieces for node in ast.walk(piece)}
        wanted = [each.name for each in variables if not inside.issuperset(each.reads)]
        return wanted or ([targets[-1].id] if len(statements) == len(self.pieces) else [])

    def _declare(self) -> str:
        """Make the dictionary: before the loop, on the method's object, or else in the module."""
        code, changes, piece = self.code, self.changes, self.pieces[-1]
        if isinstance(self.loop, LOOPS):
            if reset := meanwhile(code, self.loop).use_of("Graph", *trait("graph-resets")):
                raise Refusal(f"ops that are kept would outlive the graph that {code.quote(reset)} replaces")
            name = self.names.for_cache(piece, "")
            changes.insert_above(self.loop, [_declaration(name)])
            return name
        name = Names(code, piece, anywhere=True).for_cache(piece, "_")
        if (constructor := self._constructor()) and not self._outlives_graphs():
            after = self._first_statement(constructor)
            changes.insert_above(after, [_declaration(f"{constructor.args.args[0].arg}.{name}")])
            return f"{getattr(code.namespace(piece), 'args').args[0].arg}.{name}"  # noqa: B009
        self._evicts = self._drops_graphs()
        if self._evicts and not (self.has_one_entry and all(_runs_once(code, each) for each in code.uses("Graph"))):
            raise Refusal("the program drops its graphs, which ops kept in the module would hold on to")
        top = list(code.lineage(piece))[-2]
        above = code.block(top)[: code.block(top).index(top)][-1:]  # type: ignore[arg-type]
        if above and self._is_cache(above[0], top):
            changes.insert_below(above[0], [_declaration(name)])
        else:
            changes.insert_above(top, [_declaration(name), building.BLANK_LINE, building.BLANK_LINE])
        return name

    def _is_cache(self, statement: ast.stmt, near: ast.AST) -> bool:
        """Whether it makes another such dictionary, under which the next one reads best."""
        span = self.changes.source.span
        target, value = sole_target(statement), getattr(statement, "value", None)
        is_alike = target is not None and target.id.startswith("_") and isinstance(value, ast.Dict) and not value.keys
        return is_alike and span(statement).cell == span(near).cell and self.changes.stands_alone(statement)

    def _constructor(self) -> ast.FunctionDef | None:
        """The `__init__` that surely runs for the object whose method this is."""
        code, method = self.code, self.code.namespace(self.pieces[0])
        owner = code.parent(method)
        if not isinstance(owner, ast.ClassDef) or not isinstance(method, FUNCTIONS) or not method.args.args:
            return None
        if any(last_name(each) != "property" for each in method.decorator_list) or owner.decorator_list:
            return None
        if any(last_name(each) != "object" for each in owner.bases) or _has_hooks(code, owner):
            return None
        # Taken from the class, a method can be given an object of any other.
        if any(last_name(each.value) == owner.name for each in code.attribute_reads(method.name)):
            return None
        if _has_subclass(code, owner) or code.uses("__new__") or len(code.variable(method.args.args[0]).bindings) > 1:
            return None
        # An object that holds nothing of TensorFlow's can be copied and pickled, until it is given ops.
        stored = (each.value for each in ast.walk(owner) if isinstance(each, ast.Assign) and _sets_attribute(each))
        is_tied = any(isinstance(code.value(each), (Tensor, Resource)) for each in stored)
        if may_be_copied(code, is_tied=is_tied):
            return None
        found = [each for each in owner.body if isinstance(each, ast.FunctionDef) and each.name == "__init__"]
        usable = len(found) == 1 and found[0].args.args and self.changes.starts_line(self._first_statement(found[0]))
        return found[0] if usable and self._first_statement(found[0]) is not _docstring(found[0]) else None

    def _first_statement(self, function: ast.FunctionDef) -> ast.stmt:
        return next((each for each in function.body if each is not _docstring(function)), function.body[0])

    def _drops_graphs(self) -> bool:
        """Whether a graph may be made or reset more than once, so that a module would outlive it."""
        code = self.code
        places = code.uses("Graph", *trait("graph-resets"))
        return any(not _runs_once(code, each) for each in places)

    def _outlives_graphs(self) -> bool:
        """Whether the method's object is seen, or able, to be used with one graph after another."""
        code = self.code
        owner = code.parent(code.namespace(self.pieces[0]))
        resets = (each for each in code.uses(*trait("graph-resets")) if not _runs_once(code, each))
        made = [call for call in code.calls(getattr(owner, "name", "")) if not code.library_name(call)]
        is_remade = all(not _runs_once(code, each) for each in made)
        return any(getattr(code.namespace(each), "name", "") != "__init__" for each in resets) and not is_remade


def _runs_once(code: Code, node: ast.AST, patience: int = 4) -> bool:
    namespace = code.namespace(node)
    if isinstance(namespace, ast.Module):
        return not code.loops_around(node)
    calls = code.call_sites(namespace)
    # In a script, what nothing calls does not run at all.
    is_script = any(root.function is None and root.loops for root in code.program.roots[:1])
    is_main = not calls and (
        getattr(namespace, "name", "") == "main" or (is_script and not code.is_handed_on(namespace))
    )
    is_called_once = (
        len(calls) == 1
        and patience > 0
        and not code.is_handed_on(namespace)
        and _runs_once(code, calls[0], patience - 1)
    )
    return not code.loops_around(node) and (is_main or is_called_once)


def _has_hooks(code: Code, cls: ast.ClassDef) -> bool:
    return any((cls, name) in code.tree(cls).variables for name in ("__slots__", "__setattr__", "__new__"))


def _has_subclass(code: Code, cls: ast.ClassDef) -> bool:
    reads = (each for tree in code.trees_with(cls.name) for each in tree.mentions.get(cls.name, ()))
    return any(isinstance(code.parent(each), ast.ClassDef) for each in reads)


def may_be_copied(code: Code, *, is_tied: bool) -> bool:
    listed = [each for call in code.calls("vars") for each in call.args if not is_tied or last_name(each) == "self"]
    return bool(code.uses("__dict__") or listed or (not is_tied and code.uses(*trait("object-copiers"))))


def _declaration(name: str) -> cst.BaseStatement:
    return building.assignment(name, cst.Dict([]))


def _sets_attribute(assignment: ast.Assign) -> bool:
    return isinstance(assignment.targets[0], ast.Attribute)


def _docstring(function: ast.FunctionDef) -> ast.stmt | None:
    return function.body[0] if ast.get_docstring(function) is not None else None

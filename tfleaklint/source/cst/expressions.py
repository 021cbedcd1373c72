"""Lowers libcst's expressions to `ast`."""

from __future__ import annotations

import ast
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, cast

import libcst as cst

from tfleaklint.source.cst.positions import Positions, build, end_of, place
from tfleaklint.source.cst.strings import StringLowering, literal

# The operators that libcst and `ast` name differently.
_OPERATORS = {
    "Subtract": "Sub",
    "Multiply": "Mult",
    "Divide": "Div",
    "FloorDivide": "FloorDiv",
    "Modulo": "Mod",
    "Power": "Pow",
    "LeftShift": "LShift",
    "RightShift": "RShift",
    "MatrixMultiply": "MatMult",
    "Plus": "UAdd",
    "Minus": "USub",
    "BitInvert": "Invert",
    "Equal": "Eq",
    "NotEqual": "NotEq",
    "LessThan": "Lt",
    "LessThanEqual": "LtE",
    "GreaterThan": "Gt",
    "GreaterThanEqual": "GtE",
}
_SINGLETONS = {"True": True, "False": False, "None": None}
_LOAD = ast.Load()


def operator(node: cst.CSTNode) -> Any:
    name = type(node).__name__.removesuffix("Assign")
    return build(_OPERATORS.get(name, name))


def identifier(node: cst.Name) -> str:
    return node.value if node.value.isascii() else unicodedata.normalize("NFKC", node.value)


class ExpressionLowering:
    def __init__(self, module: cst.Module, code: str) -> None:
        self.positions = Positions(module, code)
        self._strings = StringLowering(self.positions, self.expression)

    def expression(self, node: cst.BaseExpression, context: ast.expr_context = _LOAD) -> ast.expr:
        lowered = self._assignable(node, context)
        if lowered is None and context is not _LOAD:
            raise self.positions.invalid(node, "invalid syntax: this cannot be assigned to or deleted")
        lowered = lowered or self._operation(node) or self._display(node) or self._other(node)
        if isinstance(node, cst.Tuple | cst.GeneratorExp) and node.lpar:
            return place(lowered, self.positions.start(node.lpar[-1]), self.positions.end(node.rpar[0]))
        if isinstance(node, cst.Tuple) and isinstance(comma := node.elements[-1].comma, cst.Comma):
            return place(lowered, self.positions.start(node), self.positions.end(comma))
        if isinstance(node, cst.StarredElement):
            return place(lowered, self.positions.start(node), self.positions.outer_end(node.value))
        return self.positions.at(lowered, node)

    def optional(self, node: cst.BaseExpression | cst.Annotation | None) -> ast.expr | None:
        if isinstance(node, cst.Annotation):
            node = node.annotation
        return None if node is None else self.expression(node)

    def _assignable(self, node: cst.BaseExpression, context: ast.expr_context) -> ast.expr | None:
        match node:
            case cst.Name() if node.value not in _SINGLETONS:
                return ast.Name(identifier(node), context)
            case cst.Attribute():
                return ast.Attribute(self.expression(node.value), identifier(node.attr), context)
            case cst.Subscript():
                return ast.Subscript(self.expression(node.value), self._subscript(node.slice), context)
            case cst.StarredElement():
                return ast.Starred(self.expression(node.value, context), context)
            case cst.Tuple():
                return ast.Tuple(self._elements(node.elements, context), context)
            case cst.List():
                return ast.List(self._elements(node.elements, context), context)
        return None

    def _operation(self, node: cst.BaseExpression) -> ast.expr | None:
        match node:
            case cst.Call():
                return self._call(node)
            case cst.BinaryOperation():
                return ast.BinOp(self.expression(node.left), operator(node.operator), self.expression(node.right))
            case cst.UnaryOperation():
                return ast.UnaryOp(operator(node.operator), self.expression(node.expression))
            case cst.BooleanOperation():
                return self._boolean(node)
            case cst.Comparison():
                operators = [operator(target.operator) for target in node.comparisons]
                operands = [self.expression(target.comparator) for target in node.comparisons]
                return ast.Compare(self.expression(node.left), operators, operands)
            case cst.IfExp():
                return ast.IfExp(self.expression(node.test), self.expression(node.body), self.expression(node.orelse))
        return None

    def _display(self, node: cst.BaseExpression) -> ast.expr | None:
        match node:
            case cst.Set():
                return ast.Set(self._elements(node.elements, _LOAD))
            case cst.Dict():
                keys = [self.optional(getattr(element, "key", None)) for element in node.elements]
                return ast.Dict(keys, [self.expression(element.value) for element in node.elements])
            case cst.ListComp() | cst.SetComp() | cst.GeneratorExp():
                loops = list(self._loops(node.for_in))
                return cast(ast.expr, build(type(node).__name__, elt=self.expression(node.elt), generators=loops))
            case cst.DictComp():
                return ast.DictComp(self.expression(node.key), self.expression(node.value), [*self._loops(node.for_in)])
        if type(node).__name__ == "StarredDictComp":  # By name, since older releases of libcst lack the class.
            unpacked = cast(cst.DictComp, node)
            key = self.positions.at(ast.Constant(None), unpacked.value)
            return ast.DictComp(key, self.expression(unpacked.value), [*self._loops(unpacked.for_in)])
        return None

    def _other(self, node: cst.BaseExpression) -> ast.expr:
        match node:
            case cst.Name():
                return ast.Constant(_SINGLETONS[node.value])
            case cst.Ellipsis():
                return ast.Constant(...)
            case cst.Integer() | cst.Float() | cst.Imaginary():
                return literal(self.positions, node.value, node)
            case cst.BaseString():
                return self._strings.string(node)
            case cst.Lambda():
                return ast.Lambda(self.parameters(node.params), self.expression(node.body))
            case cst.NamedExpr():
                return ast.NamedExpr(
                    cast(ast.Name, self.expression(node.target, ast.Store())), self.expression(node.value)
                )
            case cst.Await():
                return ast.Await(self.expression(node.expression))
            case cst.Yield(value=cst.From(item=item)):
                return ast.YieldFrom(self.expression(item))
            case cst.Yield(value=cst.BaseExpression() | None as value):
                return ast.Yield(self.optional(value))
        raise self.positions.invalid(node, f"unsupported syntax ({type(node).__name__})")

    def _elements(self, elements: Sequence[cst.BaseElement], context: ast.expr_context) -> list[ast.expr]:
        return [
            self.expression(element if isinstance(element, cst.StarredElement) else element.value, context)
            for element in elements
        ]

    def _boolean(self, node: cst.BooleanOperation) -> ast.BoolOp:
        operands = [node.right]
        left = node.left
        while isinstance(left, cst.BooleanOperation) and not left.lpar and type(left.operator) is type(node.operator):
            operands.append(left.right)
            left = left.left
        return ast.BoolOp(operator(node.operator), [self.expression(each) for each in (left, *reversed(operands))])

    def _loops(self, loop: cst.CompFor | None) -> Iterator[ast.comprehension]:
        while loop is not None:
            conditions = [self.expression(condition.test) for condition in loop.ifs]
            target = self.expression(loop.target, ast.Store())
            yield ast.comprehension(target, self.expression(loop.iter), conditions, int(loop.asynchronous is not None))
            loop = loop.inner_for_in

    def _subscript(self, elements: Sequence[cst.SubscriptElement]) -> ast.expr:
        items = [self._index(element.slice) for element in elements]
        comma = elements[-1].comma
        if len(items) == 1 and not isinstance(comma, cst.Comma) and not isinstance(items[0], ast.Starred):
            return items[0]
        last = elements[-1].slice
        if isinstance(comma, cst.Comma):
            end = self.positions.end(comma)
        else:
            end = self.positions.outer_end(last.value) if isinstance(last, cst.Index) else end_of(items[-1])
        return place(ast.Tuple(items, _LOAD), self.positions.start(elements[0]), end)

    def _index(self, node: cst.BaseSlice) -> ast.expr:
        if isinstance(node, cst.Index):
            return self._starred(node, node.value) if node.star else self.expression(node.value)
        assert isinstance(node, cst.Slice)
        if node.step is not None or (node.upper is not None and not isinstance(node.second_colon, cst.Colon)):
            end = self.positions.outer_end(cast(cst.BaseExpression, node.step or node.upper))
        else:
            end = self.positions.end(
                node.second_colon if isinstance(node.second_colon, cst.Colon) else node.first_colon
            )
        bounds = self.optional(node.lower), self.optional(node.upper), self.optional(node.step)
        return place(ast.Slice(*bounds), self.positions.start(node), end)

    def _starred(self, whole: cst.CSTNode, value: cst.BaseExpression) -> ast.Starred:
        starred = ast.Starred(self.expression(value), _LOAD)
        return place(starred, self.positions.start(whole), self.positions.outer_end(value))

    def _call(self, node: cst.Call) -> ast.Call:
        positional, keywords = self.arguments(node.args)
        if len(node.args) == 1 and isinstance(only := node.args[0].value, cst.GeneratorExp) and not only.lpar:
            # The call's parentheses are the generator's too.
            after_function = self.positions.after(node.whitespace_after_func)
            place(positional[0], after_function, self.positions.end(node))
        return ast.Call(self.expression(node.func), positional, keywords)

    def arguments(self, arguments: Sequence[cst.Arg]) -> tuple[list[ast.expr], list[ast.keyword]]:
        positional: list[ast.expr] = []
        keywords = []
        for argument in arguments:
            if argument.keyword or argument.star == "**":
                name = identifier(argument.keyword) if argument.keyword else None
                extent = self.positions.start(argument), self.positions.outer_end(argument.value)
                keywords.append(place(ast.keyword(name, self.expression(argument.value)), *extent))
            elif argument.star:
                positional.append(self._starred(argument, argument.value))
            else:
                positional.append(self.expression(argument.value))
        return positional, keywords

    def parameters(self, node: cst.Parameters) -> ast.arguments:
        return ast.arguments(
            posonlyargs=[self._parameter(each) for each in node.posonly_params],
            args=[self._parameter(each) for each in node.params],
            vararg=self._parameter(node.star_arg) if isinstance(node.star_arg, cst.Param) else None,
            kwonlyargs=[self._parameter(each) for each in node.kwonly_params],
            kw_defaults=[self.optional(each.default) for each in node.kwonly_params],
            kwarg=self._parameter(node.star_kwarg) if node.star_kwarg else None,
            defaults=[self.expression(each.default) for each in (*node.posonly_params, *node.params) if each.default],
        )

    def _parameter(self, node: cst.Param) -> ast.arg:
        end = self.positions.outer_end(node.annotation.annotation if node.annotation else node.name)
        return place(
            ast.arg(identifier(node.name), self.optional(node.annotation)), self.positions.start(node.name), end
        )

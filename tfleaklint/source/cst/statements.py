"""Lowers libcst's statements to `ast`. What the host's `ast` cannot say becomes the nearest thing that it can."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any, cast

import libcst as cst

from tfleaklint.source.cst.expressions import identifier, operator
from tfleaklint.source.cst.patterns import PatternLowering
from tfleaklint.source.cst.positions import Point, build, place

_HOST_HAS_TYPE_PARAMETERS = hasattr(ast, "TypeAlias")
_HOST_HAS_TRY_STAR = hasattr(ast, "TryStar")
_STORE = ast.Store()


class StatementLowering(PatternLowering):
    _last_end = Point(1, 0)
    """Where the statement lowered last ends, with its semicolon. The blocks around it end there too."""

    def module(self, node: cst.Module) -> ast.Module:
        return ast.Module(self._statements(node.body), [])

    def _statements(self, nodes: Sequence[cst.CSTNode]) -> list[ast.stmt]:
        lowered: list[ast.stmt] = []
        for node in nodes:
            if isinstance(node, cst.SimpleStatementLine):
                lowered += self._statements(node.body)
            elif isinstance(node, cst.BaseSmallStatement):
                lowered.append(self.positions.at(self._simple(node), node))
                self._last_end = self.positions.end(
                    node.semicolon if isinstance(node.semicolon, cst.Semicolon) else node
                )
            else:
                lowered.append(place(self._compound(node), self.positions.start(node), self._last_end))
        return lowered

    def _block(self, node: Any) -> list[ast.stmt]:
        return [] if node is None else self._statements(node.body.body)

    def _simple(self, node: cst.BaseSmallStatement) -> ast.stmt:
        match node:
            case cst.Expr():
                return ast.Expr(self.expression(node.value))
            case cst.Assign():
                targets = [self.expression(each.target, _STORE) for each in node.targets]
                return ast.Assign(targets, self.expression(node.value))
            case cst.AugAssign():
                return ast.AugAssign(
                    self._one_target(node.target), operator(node.operator), self.expression(node.value)
                )
            case cst.AnnAssign():
                is_simple = isinstance(node.target, cst.Name) and not node.target.lpar
                annotation = self.expression(node.annotation.annotation)
                return ast.AnnAssign(
                    self._one_target(node.target), annotation, self.optional(node.value), int(is_simple)
                )
            case cst.Return():
                return ast.Return(self.optional(node.value))
            case cst.Raise():
                return ast.Raise(self.optional(node.exc), self.optional(node.cause.item if node.cause else None))
            case cst.Assert():
                return ast.Assert(self.expression(node.test), self.optional(node.msg))
            case cst.Del():
                target = self.expression(node.target, ast.Del())
                return ast.Delete(target.elts if isinstance(target, ast.Tuple) and not node.target.lpar else [target])
            case cst.Global() | cst.Nonlocal():
                return _statement(type(node).__name__, names=[identifier(item.name) for item in node.names])
            case cst.Pass() | cst.Break() | cst.Continue():
                return _statement(type(node).__name__)
            case cst.TypeAlias():
                return self._type_alias(node)
        return self._import(node)

    def _one_target(self, node: cst.BaseExpression) -> ast.Name | ast.Attribute | ast.Subscript:
        target = self.expression(node, _STORE)
        if not isinstance(target, ast.Name | ast.Attribute | ast.Subscript):
            raise self.positions.invalid(node, "invalid syntax: this must be a single target")
        return target

    def _import(self, node: Any) -> ast.stmt:
        kind = type(node).__name__  # By name, since older releases of libcst lack the lazy classes.
        if kind.removeprefix("Lazy") not in ("Import", "ImportFrom"):
            raise self.positions.invalid(node, f"unsupported syntax ({kind})")
        if isinstance(node.names, cst.ImportStar):
            end = self.positions.end(node)
            names = [place(ast.alias("*"), Point(end.line, end.byte_column - 1), end)]
        else:
            names = [self._alias(alias) for alias in node.names]
        is_lazy = int(kind.startswith("Lazy"))
        if not kind.endswith("From"):
            return _statement("Import", names=names, is_lazy=is_lazy)
        module = _dotted(node.module) if node.module else None
        return _statement("ImportFrom", module=module, names=names, level=len(node.relative), is_lazy=is_lazy)

    def _alias(self, node: cst.ImportAlias) -> ast.alias:
        alias = ast.alias(_dotted(node.name), _dotted(node.asname.name) if node.asname else None)
        last = node.asname.name if node.asname else node.name
        return place(alias, self.positions.start(node.name), self.positions.end(last))

    def _type_alias(self, node: cst.TypeAlias) -> ast.stmt:
        name, value = self.expression(node.name, _STORE), self.expression(node.value)
        if not _HOST_HAS_TYPE_PARAMETERS:
            return ast.Assign([name], value)
        return _statement("TypeAlias", name=name, type_params=self._type_parameters(node.type_parameters), value=value)

    def _type_parameters(self, node: cst.TypeParameters | None) -> list[ast.AST]:
        return [self._type_parameter(each) for each in node.params] if node and _HOST_HAS_TYPE_PARAMETERS else []

    def _type_parameter(self, node: cst.TypeParam) -> ast.AST:
        bound = getattr(node.param, "bound", None)
        default = self.optional(node.default)
        if node.star and node.default and node.equal and default:
            after_equal = self.positions.after(cast(cst.AssignEqual, node.equal).whitespace_after)
            default = place(ast.Starred(default, ast.Load()), after_equal, self.positions.outer_end(node.default))
        name = identifier(node.param.name)
        lowered = build(type(node.param).__name__, name=name, bound=self.optional(bound), default_value=default)
        end = self.positions.outer_end(node.default or bound or node.param.name)
        return place(lowered, self.positions.start(node.param), end)

    def _compound(self, node: cst.CSTNode) -> ast.stmt:
        match node:
            case cst.If():
                test, body = self.expression(node.test), self._block(node)
                orelse = (
                    self._statements([node.orelse]) if isinstance(node.orelse, cst.If) else self._block(node.orelse)
                )
                return ast.If(test, body, orelse)
            case cst.While():
                return ast.While(self.expression(node.test), self._block(node), self._block(node.orelse))
            case cst.For():
                header = {"target": self.expression(node.target, _STORE), "iter": self.expression(node.iter)}
                return _statement(_kind("For", node), **header, body=self._block(node), orelse=self._block(node.orelse))
            case cst.With():
                items = [self._with_item(item) for item in node.items]
                return _statement(_kind("With", node), items=items, body=self._block(node))
            case cst.Try() | cst.TryStar():
                return self._try(node)
            case cst.FunctionDef():
                signature = {"args": self.parameters(node.params), "returns": self.optional(node.returns)}
                return self._definition(_kind("FunctionDef", node), node, **signature)
            case cst.ClassDef():
                bases, keywords = self.arguments([*node.bases, *node.keywords])
                return self._definition("ClassDef", node, bases=bases, keywords=keywords)
            case cst.Match():
                return ast.Match(self.expression(node.subject), [self._case(case) for case in node.cases])
        raise self.positions.invalid(node, f"unsupported syntax ({type(node).__name__})")

    def _with_item(self, node: cst.WithItem) -> ast.withitem:
        target = self.expression(node.asname.name, _STORE) if node.asname else None
        return ast.withitem(self.expression(node.item), target)

    def _try(self, node: cst.Try | cst.TryStar) -> ast.stmt:
        return _statement(
            "TryStar" if isinstance(node, cst.TryStar) and _HOST_HAS_TRY_STAR else "Try",
            body=self._block(node),
            handlers=[self._handler(handler) for handler in node.handlers],
            orelse=self._block(node.orelse),
            finalbody=self._block(node.finalbody),
        )

    def _handler(self, node: cst.ExceptHandler | cst.ExceptStarHandler) -> ast.ExceptHandler:
        name = _dotted(node.name.name) if node.name else None
        handler = ast.ExceptHandler(self.optional(node.type), name, self._block(node))
        return place(handler, self.positions.start(node), self._last_end)

    def _definition(self, kind: str, node: cst.FunctionDef | cst.ClassDef, **fields: object) -> ast.stmt:
        return _statement(
            kind,
            name=identifier(node.name),
            decorator_list=[self.expression(each.decorator) for each in node.decorators],
            type_params=self._type_parameters(node.type_parameters),
            body=self._block(node),
            **fields,
        )

    def _case(self, node: cst.MatchCase) -> ast.match_case:
        return ast.match_case(self.pattern(node.pattern), self.optional(node.guard), self._block(node))


def _statement(kind: str, **fields: object) -> ast.stmt:
    return cast(ast.stmt, build(kind, **fields))


def _kind(plain: str, node: cst.For | cst.With | cst.FunctionDef) -> str:
    return f"Async{plain}" if node.asynchronous else plain


def _dotted(node: cst.BaseExpression) -> str:
    if isinstance(node, cst.Attribute):
        return f"{_dotted(node.value)}.{identifier(node.attr)}"
    return identifier(cst.ensure_type(node, cst.Name))

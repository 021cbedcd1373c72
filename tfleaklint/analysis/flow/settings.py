"""What is known of a setting, such as `args.rate`, from its declaration."""

from __future__ import annotations

import ast

from tfleaklint.analysis import options
from tfleaklint.analysis.flow.code import Code


def _declarations(code: Code, setting: ast.AST) -> list[options.Option]:
    return options.declarations(code.program.units, setting.attr) if isinstance(setting, ast.Attribute) else []


def may_be_unset(code: Code, setting: ast.AST) -> bool:
    return any(each.may_be_unset for each in _declarations(code, setting))


def is_single(code: Code, setting: ast.AST) -> bool:
    """Whether it is one number or string throughout, and not a list."""
    declared = _declarations(code, setting)
    is_stored = isinstance(setting, ast.Attribute) and code.attribute_stores(setting.attr)
    return bool(declared) and all(each.is_single for each in declared) and not is_stored

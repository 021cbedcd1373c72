"""What the declaration of a flag or a command-line option says of its value."""

from __future__ import annotations

import ast

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.tree import argument, is_none, last_name

_SINGLE = ("float", "integer", "string", "bool", "boolean", "enum")
_SEVERAL = ("list", "spaceseplist", "multi_float", "multi_integer", "multi_string")
_DECLARERS = ("add_argument", "add_option", *(f"DEFINE_{kind}" for kind in (*_SINGLE, *_SEVERAL)))


def _declarations(code: Code, setting: ast.AST) -> list[ast.Call]:
    calls = (call for name in _DECLARERS for call in code.calls(name)) if isinstance(setting, ast.Attribute) else ()
    return [call for call in calls if last_name(setting) in _names(call)]


def _names(call: ast.Call) -> list[str]:
    given = [*call.args[:1]] if _is_flag(call) else [*call.args, argument(call, None, "dest")]
    return [str(each.value).lstrip("-").replace("-", "_") for each in given if isinstance(each, ast.Constant)]


def _is_flag(call: ast.Call) -> bool:
    return last_name(call).startswith("DEFINE_")


def _word(call: ast.Call, keyword: str) -> object:
    return getattr(argument(call, None, keyword), "value", None)


def may_be_unset(code: Code, setting: ast.AST) -> bool:
    """Whether it is None unless the user gives it."""
    for call in _declarations(code, setting):
        default = argument(call, 1 if _is_flag(call) else None, "default")
        is_optional = any(str(getattr(each, "value", "")).startswith("-") for each in call.args) or _word(call, "nargs")
        is_given = _word(call, "required") or _word(call, "action") in ("store_true", "store_false")
        if not is_given and (is_none(default) or (default is None and is_optional)):
            return True
    return False


def is_single(code: Code, setting: ast.AST) -> bool:
    """Whether it is declared as one number or string, and not as a list."""
    declared = _declarations(code, setting)
    return bool(declared) and all(map(_declares_one, declared)) and not code.attribute_stores(last_name(setting))


def _declares_one(call: ast.Call) -> bool:
    if _is_flag(call):
        return last_name(call).removeprefix("DEFINE_") in _SINGLE
    kind, default = argument(call, None, "type"), argument(call, None, "default")
    is_plain = kind is None or last_name(kind) in ("int", "float", "str", "bool")
    gathers = argument(call, None, "nargs") or _word(call, "action") in ("append", "extend")
    return is_plain and not gathers and not isinstance(default, (ast.List, ast.Dict))

"""What the source says of a container that grows: whether anything empties it, and whether it is wanted later.

This only decides how long to wait, and whether a loop that has ended was filling something on purpose.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from typing import NamedTuple

from tfleaklint.confirm.places import Lines, Places

_SHRINKING = frozenset({"pop", "popleft", "popitem", "clear", "remove", "discard", "get_nowait", "cache_clear"})
_GROWING = frozenset({"append", "appendleft", "extend", "add", "put", "put_nowait", "insert", "setdefault", "update"})


class Uses(NamedTuple):
    may_be_emptied: bool
    is_read_later: bool


def uses_of(holder: str, loop: Lines, paths: Iterable[str], places: Places) -> Uses:
    names = set(re.findall(r"[A-Za-z_]\w*", re.sub(r"\[.*?\]", "", holder))[-1:])
    emptied = read = False
    for path in set(paths):
        tree = places.source(path).tree
        parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        for node in parents:
            if (
                isinstance(node, ast.Name | ast.Attribute)
                and (getattr(node, "id", None) or getattr(node, "attr", "")) in names
            ):
                emptied |= _may_empty(node, parents)
                is_outside = path != loop.path or not loop.first <= node.lineno <= loop.last
                read |= is_outside and isinstance(node.ctx, ast.Load) and not _adds(parents[node])
    return Uses(emptied, read)


def _adds(parent: ast.AST) -> bool:
    if isinstance(parent, ast.Subscript):
        return isinstance(parent.ctx, ast.Store)
    return isinstance(parent, ast.Attribute) and parent.attr in _GROWING


def _may_empty(node: ast.Name | ast.Attribute, parents: dict[ast.AST, ast.AST]) -> bool:
    parent = parents[node]
    match parent:
        case ast.Attribute(attr=method):
            return method in _SHRINKING
        case ast.Subscript(ctx=ast.Del()) | ast.Subscript(ctx=ast.Store(), slice=ast.Slice() | ast.BinOp(op=ast.Mod())):
            return True
        case ast.Call(func=ast.Name("len")):
            return isinstance(parents[parent], ast.Compare)
    if isinstance(node.ctx, ast.Load) or isinstance(parent, ast.AugAssign):
        return False
    # It is bound anew somewhere that can run again.
    while parent in parents:
        if isinstance(parent, ast.For | ast.AsyncFor | ast.While):
            return True
        if isinstance(parent, ast.FunctionDef | ast.AsyncFunctionDef):
            return isinstance(node, ast.Attribute) and parent.name != "__init__"
        parent = parents[parent]
    return False

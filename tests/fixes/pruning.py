"""Cutting a grammar's set-up down to what one program uses, since most of a short run would go to the rest."""

from __future__ import annotations

import ast
from functools import cache


def names_in(text: str) -> set[str]:
    return {each.id for each in ast.walk(ast.parse(text)) if isinstance(each, ast.Name)}


def needed(set_up: str, user: str) -> str:
    """The statements that bind a name which `user` needs, directly or not, and those that bind none."""
    wanted, kept = names_in(user), []
    for text, bound, used in reversed(_statements(set_up)):
        if not bound or bound & wanted:
            kept.append(text)
            wanted |= used
    return "".join(reversed(kept))


@cache
def _statements(set_up: str) -> list[tuple[str, set[str], set[str]]]:
    lines, start, found = set_up.splitlines(keepends=True), 0, []
    for node in ast.parse(set_up).body:
        text, start = "".join(lines[start : node.end_lineno]), node.end_lineno
        stores = {
            each.id
            for each in ast.walk(node)
            if isinstance(getattr(each, "ctx", None), ast.Store) and isinstance(each, ast.Name)
        }
        found.append((text, {node.name} if hasattr(node, "name") else stores, names_in(text)))
    return found

"""The user's own words for a node, fit for a message."""

from __future__ import annotations

import ast

from tfleaklint.source import Source

LONGEST_QUOTE = 48


def quote(source: Source, node: ast.AST) -> str:
    """The user's own text of a node, in backticks, shortened to fit a message."""
    text = " ".join(source.text(node).split())
    if isinstance(node, ast.Call) and (len(text) > LONGEST_QUOTE or node.end_lineno != node.lineno):
        text = " ".join(source.text(node.func).split())
        if len(text) > LONGEST_QUOTE and isinstance(node.func, ast.Attribute):
            text = "." + node.func.attr
        text += "(...)" if node.args or node.keywords else "()"
    elif len(text) > LONGEST_QUOTE:
        text = text[: LONGEST_QUOTE - 3] + "..."
    return f"`{text}`"

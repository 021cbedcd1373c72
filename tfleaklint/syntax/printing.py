"""Printing a libcst tree token by token, each with the place in the user's text that it came from."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import libcst as cst
from libcst._nodes.internal import CodegenState  # What libcst's own position providers print with.

_LAYOUT = (cst.SimpleWhitespace, cst.Comment, cst.Newline)


@dataclass(slots=True, eq=False)
class Token:
    text: str
    owner: cst.CSTNode
    first: int
    """The index of the owner's first token."""
    is_indent: bool = False
    is_rewritten: bool = False
    """It is to be written out, even if the same text stands there already."""
    margin: str = ""
    """The indentation of its statement, if it is space that a backslash continues."""

    @property
    def is_layout(self) -> bool:
        return self.is_indent or isinstance(self.owner, _LAYOUT)


@dataclass(slots=True, eq=False)
class Original:
    """The tokens of a fragment as it was parsed."""

    tokens: list[Token]
    spellings: list[str]
    """What the user wrote for each: `<>` for `!=`, say, or nothing for the bracket after Python 2's `print`."""


class Traced(str):
    """The text of a parsed name, literal, comment or space.

    Transformers copy every node but keep its text, so this is what still tells where a moved node came from.
    """

    original: Original
    index: int  # type: ignore[assignment]

    def __deepcopy__(self, memo: object) -> Traced:
        """libcst's templates clone what they are given, which would copy the whole fragment for each name."""
        return self


def reworded(old: str, text: str) -> str:
    """New text that still tells where the old came from."""
    if not isinstance(old, Traced):
        return text
    new = Traced(text)
    new.original, new.index = old.original, old.index
    return new


class Printer(CodegenState):
    def __init__(self, margin: str, step: str, rewritten: Collection[cst.CSTNode] = ()) -> None:
        super().__init__(default_indent=step, default_newline="\n", indent_tokens=[margin])
        self.printed: list[Token] = []
        self.ranges: dict[cst.CSTNode, tuple[int, int]] = {}
        """Each node's first token, and the one after its last. Nodes come in the order of the text."""
        self.parents: dict[cst.CSTNode, cst.CSTNode] = {}
        self._rewritten = set(rewritten)
        self._open: list[tuple[cst.CSTNode, int, bool]] = []

    def print(self, module: cst.Module, *, is_elif: bool) -> list[Token]:
        for node in (*module.header, *module.body, *module.footer):
            self.parents[node] = module
            node._codegen(self, **({"is_elif": True} if is_elif and isinstance(node, cst.If) else {}))
        self.ranges[module] = 0, len(self.printed)
        return self.printed

    def before_codegen(self, node: cst.CSTNode) -> None:
        is_rewritten = node in self._rewritten
        if self._open:
            self.parents[node] = self._open[-1][0]
            is_rewritten |= self._open[-1][2]
        self.ranges[node] = 0, 0
        self._open.append((node, len(self.printed), is_rewritten))

    def after_codegen(self, node: cst.CSTNode) -> None:
        self.ranges[node] = self._open.pop()[1], len(self.printed)

    def add_token(self, value: str) -> None:
        owner, first, is_rewritten = self._open[-1]
        margin = "".join(self.indent_tokens) if "\n" in value and isinstance(owner, cst.SimpleWhitespace) else ""
        self.printed.append(Token(value, owner, first, False, is_rewritten, margin))

    def add_indent_tokens(self) -> None:
        owner, first, is_rewritten = self._open[-1]
        self.printed.append(Token("".join(self.indent_tokens), owner, first, True, is_rewritten))


def trace(original: Original) -> None:
    for index, token in enumerate(original.tokens):
        if isinstance(token.owner, cst.Newline) or getattr(token.owner, "value", None) is token.text:
            token.text = traced = Traced(token.text)
            traced.original, traced.index = original, index
            object.__setattr__(token.owner, "value", traced)


Origin = tuple[Original, int]


def provenance(tokens: Sequence[Token]) -> list[Origin | None]:
    """Where each token came from. Keywords and punctuation go with the traced text next to them."""
    found: list[Origin | None] = [
        (each.text.original, each.text.index) if isinstance(each.text, Traced) else None for each in tokens
    ]
    for index in range(len(tokens) - 2, -1, -1):
        found[index] = found[index] or _beside(found[index + 1], -1, tokens[index])
    for index in range(1, len(tokens)):
        if not tokens[index].is_indent:
            found[index] = found[index] or _beside(found[index - 1], 1, tokens[index])
    for index, (token, origin) in enumerate(zip(tokens, found, strict=True)):
        # Only Python 2's `print` can do without its brackets, not another function that takes over its arguments.
        if origin and isinstance(token.owner, cst.Call) and origin[0].spellings[origin[1]] != token.text:
            is_same_call = found[token.first] == (origin[0], origin[0].tokens[origin[1]].first)
            found[index] = origin if is_same_call else None
    return found


def _beside(neighbour: Origin | None, offset: int, token: Token) -> Origin | None:
    if neighbour is None or not 0 <= (index := neighbour[1] + offset) < len(neighbour[0].tokens):
        return None
    old = neighbour[0].tokens[index]
    if isinstance(old.text, Traced) or old.is_indent != token.is_indent or type(old.owner) is not type(token.owner):
        return None
    return (neighbour[0], index) if token.is_indent or old.text == token.text else None

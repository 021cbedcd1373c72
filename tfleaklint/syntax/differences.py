"""The replacements that turn the user's text of a fragment into that of a changed tree."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import libcst as cst

from tfleaklint.syntax.extents import margin_of
from tfleaklint.syntax.printing import Origin, Original, Token, provenance


class Difference(NamedTuple):
    first: int
    last: int
    """The original tokens from `first` up to `last` give way to `text`."""
    text: str


class _Run(NamedTuple):
    """Tokens that follow one another in the changed tree as they did in the original."""

    new: int
    old: int
    length: int


def differences(original: Original, tokens: Sequence[Token], newline: str) -> Iterator[Difference]:
    sources, margins = provenance(tokens), _margins(original)
    spellings = [_spelling(token, origin, margins, newline) for token, origin in zip(tokens, sources, strict=True)]
    runs: list[_Run] = []
    for new, (token, origin) in enumerate(zip(tokens, sources, strict=True)):
        if token.is_rewritten or origin is None or origin[0] is not original:
            continue
        if spellings[new] != original.spellings[old := origin[1]]:
            continue
        if runs and (runs[-1].new + runs[-1].length, runs[-1].old + runs[-1].length) == (new, old):
            runs[-1] = _Run(runs[-1].new, runs[-1].old, runs[-1].length + 1)
        else:
            runs.append(_Run(new, old, 1))
    new = old = 0
    for run in (*_most_text_in_order(runs, spellings), _Run(len(tokens), len(original.tokens), 0)):
        before = [index for index in range(old, run.old) if original.spellings[index]]
        after = [index for index in range(new, run.new) if spellings[index]]
        if before and after and sources[after[0]] is None and _is_same_indent(original, before[0], tokens[after[0]]):
            spellings[after[0]] = original.spellings[before[0]]
        for end in (-1, 0):
            while before and after and not tokens[after[end]].is_rewritten:
                if original.spellings[before[end]] != spellings[after[end]]:
                    break
                old = before[end] + 1 if end == 0 else old
                del before[end], after[end]
        if before or after:
            first, last = (before[0], before[-1] + 1) if before else (old, old)
            yield Difference(first, last, "".join(spellings[index] for index in after))
        new, old = run.new + run.length, run.old + run.length


def _is_same_indent(original: Original, index: int, token: Token) -> bool:
    return token.is_indent and original.tokens[index].is_indent and original.tokens[index].text == token.text


def _margins(original: Original) -> dict[str, str]:
    """The user's indentation for each that libcst saw. They differ where Python 2 mixes tabs and spaces."""
    return {
        token.text: margin_of(spelling)
        for token, spelling in zip(original.tokens, original.spellings, strict=True)
        if token.is_indent and isinstance(token.owner, cst.BaseStatement) and (spelling or not token.text)
    }


def _spelling(token: Token, origin: Origin | None, margins: dict[str, str], newline: str) -> str:
    was, old = (origin[0].tokens[origin[1]], origin[0].spellings[origin[1]]) if origin else (None, "")
    if not token.is_indent:
        text = old if was and was.text == token.text else token.text.replace("\r\n", "\n").replace("\n", newline)
        if was and was.margin != token.margin:
            return re.sub(rf"(?<=[\r\n]){was.margin}(?![\r\n])", token.margin, text)
        return text
    if was and was.text == token.text:
        return old
    known = max((each for each in margins if token.text.startswith(each)), key=len, default="")
    margin = margins.get(known, "") + token.text[len(known) :]
    # A form feed before the indentation, and a magic after it, stay with their line.
    rest = old.lstrip(" \t\f")
    return old[: len(old) - len(rest) - len(margin_of(old))] + margin + rest


def _most_text_in_order(runs: list[_Run], spellings: list[str]) -> list[_Run]:
    """The runs that stay where they are. The others have moved."""
    weighed = [(run, sum(map(len, spellings[run.new : run.new + run.length]))) for run in runs]
    weighed = [(run, weight) for run, weight in weighed if weight]
    best: list[tuple[int, int]] = []
    for run, weight in weighed:
        fitting = (
            (total, index)
            for index, (total, _) in enumerate(best)
            if weighed[index][0].old + weighed[index][0].length <= run.old
        )
        total, previous = max(fitting, default=(0, -1))
        best.append((total + weight, previous))
    chosen, index = [], max(range(len(best)), key=best.__getitem__, default=-1)
    while index >= 0:
        chosen.append(weighed[index][0])
        index = best[index][1]
    return chosen[::-1]

"""Figures and paths as a person would write them."""

from __future__ import annotations

import os

_SIZES = ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "KB"))
_LONG_TIMES = ((86400 * 365, "year"), (86400, "day"), (3600, "hour"), (60, "minute"))


def shown(path: str) -> str:
    """A path as the user would write it."""
    here = os.path.join(os.getcwd(), "")
    return path.removeprefix(here)


def counted(number: float, noun: str) -> str:
    figure = f"{number:,.0f}" if number >= 100 or number == int(number) else f"{number:.3g}"
    return f"{figure} {noun}" if figure == "1" else f"{figure} {noun}{'es' if noun.endswith('tch') else 's'}"


def per(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def size(amount: float, digits: int = 3) -> str:
    amount = float(f"{amount:.{digits}g}")
    if amount == 0:
        return "0 KB"
    scale, unit = next(((scale, unit) for scale, unit in _SIZES if amount >= scale), (1, "bytes"))
    return f"{amount / scale if scale > 1 else round(amount):g} {unit}"


def duration(seconds: float) -> str:
    for scale, unit in _LONG_TIMES:
        if seconds >= 2 * scale:
            return counted(round(seconds / scale), unit)
    scale, unit = (1, "s") if seconds >= 0.995 else (1000, "ms")
    return f"{float(f'{seconds * scale:.2g}'):g} {unit}"

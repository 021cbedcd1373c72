"""Memory and time by turn, as SVG."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from html import escape
from textwrap import wrap

from tfleaklint.confirm.results import Answer, LoopSummary
from tfleaklint.confirm.wording import size

_WIDTH, _LEFT, _RIGHT = 720, 78, 700
_PANEL, _GAP, _LINE = 130, 34, 17
_COLUMNS = 104
_INK, _FAINT, _GRID = "#1f2328", "#656d76", "#e4e7eb"
_COLOURS = {"level": "#1a7f37", "grows": "#cf222e", "unclear": "#9a6700"}
_METERS = {"heap": "Heap in use", "resident": "Resident memory", "device": "GPU memory"}


def plot_svg(runs: Sequence[tuple[str, Answer]]) -> str:
    """One picture for each titled answer, one above the other."""
    parts, top = [], 0
    for title, answer in runs:
        parts.append(_text(12, top + 24, title, _INK, 'font-size="15" font-weight="600"'))
        top += 28
        for line in wrap(answer.lines[0].replace("`", ""), _COLUMNS):
            top += _LINE
            parts.append(_text(12, top, line, _INK))
        if answer.loop:
            parts += _panels(answer.loop, _COLOURS[answer.state], top + _GAP)
            top += 2 * (_PANEL + _GAP) + 36
        top += 12
    label = escape(" ".join(answer.lines[0] for _, answer in runs))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{top}" viewBox="0 0 {_WIDTH} {top}" '
        f'font-family="sans-serif" font-size="12" role="img" aria-label="{label}">\n'
        f'<rect width="{_WIDTH}" height="{top}" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def _panels(loop: LoopSummary, colour: str, top: int) -> Iterator[str]:
    last = max(loop.points[-1].turn, 1)

    def across(turn: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * turn / last

    memory = [(across(point.turn), float(point.memory)) for point in loop.points]
    low, high = min(level for _, level in memory), max(level for _, level in memory)
    # Drawn to the full height, a few stray kilobytes would look like a leak.
    room = max((2e6 if loop.state != "grows" else 1e4) - (high - low), 0)
    levels = _ticks(max(low - room / 2, 0), high + room / 2)
    digits = max(3, math.ceil(math.log10(levels[-1] / (levels[1] - levels[0]))) + 1)
    warm_up = across(loop.warm_up)
    yield from _panel(_METERS[loop.meter], memory, levels, lambda level: size(level, digits), colour, warm_up, top)
    yield _text(_LEFT + 6, top + 14, "warm-up", _FAINT)

    times = [(across(point.turn), point.seconds) for point in loop.points if point.seconds is not None]
    ordered = sorted(seconds for _, seconds in times) or [0.0]
    # One slow turn, most often the first, must not flatten the rest.
    ticks = _ticks(0, max(min(ordered[-1], 2 * ordered[len(ordered) * 9 // 10]), 1e-6))
    scale, unit = (1, "s") if ticks[-1] >= 2 else (1000, "ms")
    top += _PANEL + _GAP
    title = f"Time per {loop.noun}"
    yield from _panel(title, times, ticks, lambda seconds: f"{seconds * scale:g} {unit}", "#0969da", warm_up, top)
    for turn in _ticks(0, last, 7):
        if turn <= last and turn == int(turn):
            yield _text(across(turn), top + _PANEL + 16, f"{turn:,.0f}", _FAINT, 'text-anchor="middle"')
    axis = f"{loop.noun} of {loop.name}".replace("`", "")
    yield _text((_LEFT + _RIGHT) / 2, top + _PANEL + 34, axis, _FAINT, 'text-anchor="middle"')


def _panel(
    title: str,
    points: Sequence[tuple[float, float]],
    ticks: Sequence[float],
    spelled: Callable[[float], str],
    colour: str,
    warm_up: float,
    top: int,
) -> Iterator[str]:
    def down(value: float) -> float:
        return top + _PANEL * (1 - (min(value, ticks[-1]) - ticks[0]) / (ticks[-1] - ticks[0]))

    yield _text(_LEFT, top - 9, title, _INK, 'font-weight="600"')
    yield f'<rect x="{_LEFT}" y="{top}" width="{warm_up - _LEFT:.1f}" height="{_PANEL}" fill="#f2f4f6"/>'
    for tick in ticks:
        yield f'<path d="M{_LEFT} {down(tick):.1f}H{_RIGHT}" stroke="{_GRID}"/>'
        yield _text(_LEFT - 8, down(tick) + 4, spelled(tick), _FAINT, 'text-anchor="end"')
    line = " ".join(f"{x:.1f},{down(value):.1f}" for x, value in points)
    yield f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2" stroke-linejoin="round"/>'


def _ticks(low: float, high: float, most: int = 4) -> list[float]:
    """Round figures that enclose the range."""
    rough = (high - low) / most
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [index * step for index in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _text(x: float, y: float, words: str, colour: str, attributes: str = "") -> str:
    legible = "".join(character if character.isprintable() else "?" for character in words)
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="{colour}" {attributes}>{escape(legible)}</text>'

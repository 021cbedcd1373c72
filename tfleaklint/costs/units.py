"""Bytes and seconds in words, to the two figures that a measurement is good for."""

from __future__ import annotations


def _two_figures(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def format_bytes(count: float) -> str:
    """As in `36 KB` and `2.9 MB`. A KB is 1,024 bytes."""
    for unit in ("bytes", "KB", "MB"):
        if count < 995:
            return f"{_two_figures(count)} {unit}"
        count /= 1024
    return f"{_two_figures(count)} GB"


def format_seconds(seconds: float) -> str:
    """As in `0.35 ms`, `60 ms` and `1.2 s`."""
    return f"{_two_figures(seconds * 1000)} ms" if seconds < 0.995 else f"{_two_figures(seconds)} s"

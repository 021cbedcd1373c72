"""Turns findings into text. Each format is a module with a `render(findings, view)`, imported when it is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module

from tfleaklint.findings import Finding
from tfleaklint.report.view import View

__all__ = ["View", "render"]

_MODULES = {"json": "json_list"}


def render(output_format: str, findings: Sequence[Finding], view: View) -> str:
    text: str = import_module(f"{__name__}.{_MODULES.get(output_format, output_format)}").render(findings, view)
    return text

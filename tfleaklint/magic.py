"""`%%tfleaklint`, which watches a cell in the live kernel."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any


def register(shell: Any) -> None:
    def tfleaklint(line: str, cell: str) -> Any:
        """Run this cell, and report what its loops keep, with a plot. `%%tfleaklint NAME` also stores the report."""
        from tfleaklint.confirm.inside import Watch

        name = line.strip()
        if name and not name.isidentifier():
            error = import_module("IPython.core.error").UsageError
            raise error(f"%%tfleaklint takes only a name for its report, not {name!r}")
        watch = Watch("this cell")
        report = watch.begin(sys._getframe())
        try:
            outcome = shell.run_cell(cell)
        finally:
            watch.end()
        print(report)
        if picture := report._repr_svg_():
            import_module("IPython.display").display({"image/svg+xml": picture, "text/plain": ""}, raw=True)
        if name:
            shell.user_ns[name] = report
        error = outcome.error_before_exec or outcome.error_in_exec
        if error is not None and not isinstance(error, KeyboardInterrupt):
            raise _Shown(type(error).__name__)  # So that "Run all" stops here.

    shell.register_magic_function(tfleaklint, "cell", "tfleaklint")


class _Shown(Exception):
    """The cell failed, and IPython has printed its traceback."""

    def _render_traceback_(self) -> list[str]:
        return []

"""The command line, sorted into what to do and the settings that it overrides."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from typing import Any

from tfleaklint.errors import UsageError
from tfleaklint.paths import working_folder
from tfleaklint.settings import read_layer
from tfleaklint.settings.schema import READERS

COMPLETION_VARIABLE = "_TFLEAKLINT_COMPLETE"
_EXCLUSIVE = (
    ("config", "isolated"),
    ("diff", "confirm"),
    ("diff", "update_baseline"),
    ("fix", "update_baseline"),
    ("confirm", "update_baseline"),
    ("no_stop", "fix"),
    ("no_baseline", "baseline"),
    ("no_baseline", "update_baseline"),
)


class Arguments:
    def __init__(self, given: Mapping[str, Any]) -> None:
        """`given` holds only what the user typed, under the parameter names of `flags.py`."""
        _check_combination(given)
        self.stdin_filename: str | None = given.get("stdin_filename")
        self.paths: list[str] = list(given.get("paths") or ["-" if self.stdin_filename else "."])
        if sys.platform == "win32":
            from tfleaklint.cli.wildcards import expanded

            self.paths = list(expanded(self.paths))
        self.config: str | None = given.get("config")
        self.isolated: bool = given.get("isolated", False)
        self.fix: bool = given.get("fix", False)
        self.diff: bool = given.get("diff", False)
        self.confirm: bool = given.get("confirm", False)
        self.no_stop: bool = given.get("no_stop", False)
        self.has_timeout = "timeout" in given
        self.plot: str | None = given.get("plot")
        self.update_baseline: bool = given.get("update_baseline", False)
        self.quiet: bool = given.get("quiet", False)
        self.explain: str | None = given.get("explain")
        self.version: bool = given.get("version", False)
        settings = {key: value for name, value in given.items() if (key := name.replace("_", "-")) in READERS}
        if given.get("no_baseline"):
            settings["baseline"] = ""
        self.overrides = read_layer(settings, working_folder(), lambda key: f"--{key}")
        self._check_stdin()

    @property
    def reads_stdin(self) -> bool:
        return "-" in self.paths

    def _check_stdin(self) -> None:
        if self.reads_stdin and (self.confirm or self.update_baseline):
            raise UsageError(f"--{'confirm' if self.confirm else 'update-baseline'} needs files, not standard input")
        if self.reads_stdin and self.fix and len(self.paths) > 1:
            raise UsageError("--fix takes either standard input or paths, not both")
        if self.stdin_filename and not self.reads_stdin:
            raise UsageError("--stdin-filename names standard input, but `-` is not among the paths")


def _check_combination(given: Mapping[str, Any]) -> None:
    for first, second in _EXCLUSIVE:
        if first in given and second in given:
            raise UsageError(f"--{first} cannot be used with --{second}".replace("_", "-"))
    for name in ("run", "python", "timeout", "no_stop", "plot"):
        if name in given and "confirm" not in given:
            raise UsageError(f"--{name} needs --confirm".replace("_", "-"))
    if "plot" in given and not given["plot"].lower().endswith(".svg"):
        raise UsageError(f"--plot writes SVG, so its file must end in .svg, as {given['plot']} does not")
    if "plot" in given and not os.path.isdir(os.path.dirname(given["plot"]) or "."):
        raise UsageError(f"--plot {given['plot']}: no such folder")


def parse(argv: list[str]) -> Arguments:
    has_flags = any(word.startswith("-") and word != "-" for word in argv)
    # Paths alone leave nothing to parse, and importing a parser would be a good part of the run.
    if not has_flags and COMPLETION_VARIABLE not in os.environ:
        return Arguments({"paths": argv})
    from tfleaklint.cli.flags import parse_flags

    return Arguments(parse_flags(argv))

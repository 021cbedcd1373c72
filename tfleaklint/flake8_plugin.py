"""The flake8 plugin. flake8 hands over one file at a time, so the project is analysed once, before its workers fork."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from tfleaklint.errors import UsageError

if TYPE_CHECKING:
    from argparse import Namespace

    from tfleaklint.findings import Finding

_PREFIX = "TFL"


class Plugin:
    _run: ClassVar[_Run | None] = None

    # flake8 chooses what to pass by these names. Asking for `tree` keeps us out of files that already have its E999.
    def __init__(self, tree: object, filename: str, lines: Sequence[str]) -> None:
        self._filename = filename
        self._lines = lines

    @staticmethod
    def add_options(parser: Any) -> None:
        parser.add_option(
            "--tf-version",
            metavar="VERSION",
            parse_from_config=True,
            help="The version of TensorFlow, which settles graph or eager mode where the source does not.",
        )

    @classmethod
    def parse_options(cls, options: Namespace) -> None:
        cls._run = None
        if _wants_any_rule(options):
            try:
                cls._run = _Run(options)
            except UsageError as error:
                _complain(str(error))
                raise SystemExit(2) from None

    def run(self) -> Iterator[tuple[int, int, str, type]]:
        if self._run is None:
            return
        from tfleaklint.report.escape import inert

        for finding in self._run.findings(self._filename, self._lines):
            yield finding.span.line, finding.span.column - 1, f"{finding.code} {inert(finding.message)}", type(self)


def _wants_any_rule(options: Namespace) -> bool:
    if options.select is None:
        return True
    prefixes = [*options.select, *(options.extend_select or ())]
    return any(prefix.startswith(_PREFIX) or _PREFIX.startswith(prefix) for prefix in prefixes)


def _complain(message: str) -> None:
    from tfleaklint.report.escape import inert

    print(f"tfleaklint: error: {inert(message)}", file=sys.stderr)


class _Run:
    def __init__(self, options: Namespace) -> None:
        from tfleaklint.linter import Linter
        from tfleaklint.settings import Layer, SettingsFinder, read_layer

        # `--select TFL` is how flake8's users say "this plugin alone", so only a longer prefix opts in.
        chosen = [*(options.select or ()), *(options.extend_select or ())]
        self._asked_for = [prefix for prefix in chosen if prefix.startswith(_PREFIX) and prefix != _PREFIX]
        version = {"tf-version": options.tf_version} if options.tf_version else {}
        checked = read_layer(version, os.getcwd(), lambda key: f"--{key}")
        overrides = Layer({**checked.values, "extend-select": self._asked_for}, checked.base)
        self._linter = Linter(SettingsFinder(overrides, isolated=options.isolated), jobs=1)
        self._noqa = not options.disable_noqa
        self._stdin = options.stdin_display_name if "-" in options.filenames else None
        self._ready = self._lint(_files_to_come(options), {})
        if self._stdin:
            self._linter.load_settings([os.path.abspath(self._stdin)])

    def findings(self, filename: str, lines: Sequence[str]) -> list[Finding]:
        path = os.path.abspath(filename)
        # Each result is used once: a caller that keeps flake8 alive and asks again may have changed the file.
        findings = self._ready.pop(path, None)
        if findings is None or filename == self._stdin:
            findings = self._lint([path], {path: "".join(lines)})[path]
        return [f for f in findings if f.span.cell is None and (f.severity != "note" or f.code in self._asked_for)]

    def _lint(self, files: Sequence[str], contents: dict[str, str]) -> dict[str, list[Finding]]:
        from tfleaklint.findings import Finding, Span

        result = self._linter.lint(files, contents, noqa=self._noqa, fixes=False)
        by_path: dict[str, list[Finding]] = {path: [] for path in files}
        for finding in result.findings:
            by_path[finding.span.path].append(finding)
        # flake8 fails only on what it is told of, and a gate must not pass on a check that broke.
        for error in result.errors:
            path = next((path for path in files if path in error), files[0])
            by_path[path].append(Finding("TFL901", "error", error, Span(path, None, 1, 1, 1, 1)))
        return by_path


def _files_to_come(options: Namespace) -> list[str]:
    from flake8.discover_files import expand_paths  # type: ignore[import-untyped]

    if options.filenames == ["-"]:
        return []
    names = expand_paths(
        paths=options.filenames,
        stdin_display_name=options.stdin_display_name,
        filename_patterns=options.filename,
        exclude=(*options.exclude, *options.extend_exclude),
    )
    return sorted({os.path.abspath(name) for name in names if os.path.isfile(name)})

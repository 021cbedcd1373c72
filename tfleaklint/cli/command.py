"""One run of the command: find the files, check, fix or confirm them, and report."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, TextIO

from tfleaklint.cli.arguments import Arguments
from tfleaklint.cli.summary import counted, summary
from tfleaklint.cli.terminal import is_terminal, progress_bar, say, say_error, wants_color, write
from tfleaklint.discovery import discover, is_force_excluded
from tfleaklint.errors import UsageError
from tfleaklint.findings import Reach
from tfleaklint.linter import Linter, Result
from tfleaklint.paths import canonical, working_folder
from tfleaklint.report import View, render
from tfleaklint.report.escape import visible
from tfleaklint.settings import SettingsFinder
from tfleaklint.version import __version__

if TYPE_CHECKING:
    from tfleaklint.fixes.applying import FixOutcome

_UNNAMED_STDIN = "__stdin__.py"
_FORMATS_THAT_SHOW_FIXES = ("full", "json", "sarif")


def run(arguments: Arguments) -> int:
    if arguments.version:
        write(sys.stdout, f"tfleaklint {__version__}\n")
        return 0
    if arguments.explain is not None:
        from tfleaklint.cli.explain import explain

        explain(arguments.explain)
        return 0
    return _Run(arguments).execute()


class _Run:
    def __init__(self, arguments: Arguments) -> None:
        self.arguments = arguments
        self.errors: list[str] = []
        self.fixed = 0
        self.is_unproved = self.was_interrupted = False
        finder = SettingsFinder(arguments.overrides, config=arguments.config, isolated=arguments.isolated)
        self.stdin_path = canonical(arguments.stdin_filename or _UNNAMED_STDIN)
        self.settings = finder.for_folder(self._common_folder())
        self.files = discover([path for path in arguments.paths if path != "-"], finder, self.errors.append)
        self.contents: dict[str, bytes] = {}
        if arguments.reads_stdin:
            self.contents[self.stdin_path] = sys.stdin.buffer.read() if sys.stdin else b""
            if not is_force_excluded(self.stdin_path, finder):
                self.files = sorted({*self.files, self.stdin_path})
        self.fixing = arguments.fix or arguments.diff
        # Fixed source that goes to standard output must be alone there.
        self.stream: TextIO = sys.stderr if arguments.reads_stdin and self.fixing else sys.stdout
        self.format = self.settings.output_format or ("full" if is_terminal(self.stream) else "concise")
        self.needs_fixes = self.fixing or self.format in _FORMATS_THAT_SHOW_FIXES
        self.linter = Linter(finder, cache=self.settings.cache, jobs=self.settings.jobs, reach=self._reach())
        names = {} if arguments.stdin_filename else {self.stdin_path: "-"}
        self.view = View(working_folder(), color=wants_color(self.stream), contents=self.contents, names=names)

    def _reach(self) -> Reach:
        if self.arguments.reads_stdin:  # An editor takes every line of the output to be about its buffer.
            return "files"
        return "callers" if self.settings.with_callers else "helpers"

    def _common_folder(self) -> str:
        """Where to look for the settings that hold for the run as a whole, such as its format."""
        paths = [self.stdin_path if path == "-" else canonical(path) for path in self.arguments.paths]
        try:
            return os.path.commonpath(paths)
        except ValueError:  # On several Windows drives.
            return working_folder()

    def execute(self) -> int:
        result = self._result()
        if not self.arguments.diff:
            self._report(result)
        errors = dict.fromkeys([*self.errors, *result.errors])
        for error in errors:
            say_error(error)
        if not self.arguments.quiet:
            self._summarize(result, failed=bool(errors))
        if self.was_interrupted and not self.arguments.no_stop:
            raise KeyboardInterrupt
        if errors:
            return 2
        fails = any(finding.severity != "note" for finding in result.findings) or (self.arguments.diff and self.fixed)
        return 1 if (fails or self.is_unproved) and not self.settings.exit_zero else 0

    def _result(self) -> Result:
        if self.arguments.update_baseline:
            return self._update_baseline()
        if self.arguments.confirm and (self.files or self.settings.run):
            return self._confirm()
        return self._fix() if self.fixing else self._lint()

    def _lint(self) -> Result:
        with progress_bar(self.arguments.quiet) as progress:
            return self.linter.lint(self.files, self.contents, progress, fixes=self.needs_fixes)

    def _fix(self) -> Result:
        with progress_bar(self.arguments.quiet) as progress:
            outcome, result = self.linter.fix(self.files, self.contents, progress, unsafe=self.settings.unsafe_fixes)
        for problem in outcome.problems:
            say(f"tfleaklint: warning: {problem}")
        self.fixed = outcome.fixed
        if self.arguments.diff:
            self._show_diff(outcome)
        elif self.arguments.reads_stdin:
            self.contents.update((change.path, change.after) for change in outcome.changes)
            write(sys.stdout, self.contents[self.stdin_path])
        elif not self._write_changes(outcome):
            result = self._lint()
            self.fixed = max(0, outcome.fixed - (len(result.findings) - len(outcome.remaining)))
        return result

    def _show_diff(self, outcome: FixOutcome) -> None:
        from tfleaklint.report.diff import for_terminal

        for change in outcome.changes:
            diff = change.diff(visible(self.view.path(change.path)))
            if is_terminal(sys.stdout):
                write(sys.stdout, for_terminal(diff, View(self.view.root, color=wants_color(sys.stdout))))
            else:
                write(sys.stdout, diff.encode("utf-8", "surrogateescape"))

    def _write_changes(self, outcome: FixOutcome) -> bool:
        from tfleaklint.fixes.applying import WriteError

        failures = []
        for change in outcome.changes:
            try:
                change.write()
            except WriteError as error:
                failures.append(str(error))
        self.errors += failures
        return not failures

    def _confirm(self) -> Result:
        from tfleaklint.cli.confirming import Confirming

        confirming = Confirming(self.arguments, self.settings, self.linter, self.files)
        result = confirming.run(self._lint())
        if self.arguments.fix and not confirming.was_interrupted:
            remaining = self._fix()
            result = confirming.run_again(remaining) if self.fixed else result
        confirming.draw()
        self.errors += confirming.errors
        self.is_unproved, self.was_interrupted = not confirming.is_proved, confirming.was_interrupted
        return result

    def _update_baseline(self) -> Result:
        if self.files and not self.linter.baseline_paths(self.files):
            raise UsageError(
                "--update-baseline needs a file: pass --baseline FILE, or set `baseline` in pyproject.toml"
            )
        with progress_bar(self.arguments.quiet) as progress:
            everything = self.linter.analyse(self.files, progress=progress, fixes=False)
        if everything.errors or self.errors:
            return Result([], (*everything.errors, "the check was incomplete, so the baseline was left as it is"))
        for baseline in self.linter.updated_baselines(self.files, everything.findings):
            baseline.save()
            if not self.arguments.quiet:
                say(f"{self.view.path(baseline.path)} now lists {counted(baseline.counts.total(), 'finding')}.")
        self.linter.reconfigure(self.linter.finder)
        return self.linter.apply_settings(everything.findings)

    def _report(self, result: Result) -> None:
        if not self.settings.statistics:
            write(self.stream, render(self.format, result.findings, self.view))
            return
        from tfleaklint.report.statistics import as_json, as_table

        if self.format in ("sarif", "github"):  # A machine reads these, and needs the findings themselves.
            write(self.stream, render(self.format, result.findings, self.view))
            write(sys.stderr, as_table(result.findings))
        else:
            write(self.stream, (as_json if self.format == "json" else as_table)(result.findings))

    def _summarize(self, result: Result, *, failed: bool) -> None:
        if not self.files:
            say("No Python files or notebooks to check.")
            return
        if failed and not result.findings and not self.fixed:
            say("The check is incomplete.")
            return
        for line in summary(result, len(self.files), fixed=self.fixed, dry_run=self.arguments.diff, fixing=self.fixing):
            say(line)

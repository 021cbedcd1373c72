"""Lints and fixes in memory, again and again, until nothing changes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from types import MappingProxyType

from tfleaklint.findings import Finding, Fix, Span
from tfleaklint.fixes.applying.batch import apply_batch
from tfleaklint.fixes.applying.change import Change
from tfleaklint.fixes.applying.exports import Exports
from tfleaklint.source import EditError, Source, read_source

MAX_ROUNDS = 250

RunCheck = Callable[[Mapping[str, bytes]], Sequence[Finding]]


@dataclass(frozen=True, slots=True)
class FixOutcome:
    changes: tuple[Change, ...]
    remaining: tuple[Finding, ...]
    """The findings of the fixed text, at their places in it."""
    fixed: int
    """How many of the first findings are gone. One may take several edits, over several rounds."""
    problems: tuple[str, ...]


def fix_files(
    run_check: RunCheck,
    *,
    unsafe: bool,
    may_edit: Callable[[str], bool],
    contents: Mapping[str, bytes | str] = MappingProxyType({}),
) -> FixOutcome:
    """Work out the fixed files without writing any. `run_check` lints with given contents in place of the disk's."""
    files = _Files(contents)
    exports = Exports(contents)
    rounds = 0
    first: Sequence[Finding] = ()
    problems: list[str] = []
    while True:
        findings = run_check(files.overlay())
        fixes = _usable_fixes(findings, unsafe, lambda path: path not in files.unreadable and may_edit(path))
        paths = sorted({edit.span.path for fix in fixes for edit in fix.edits})
        if files.load(paths):
            # The disk may have changed since the check read it: edits must come from the very bytes they go into.
            continue
        first = first if rounds else findings
        fixes, unfit = _fitted(fixes, exports, files)
        batch = apply_batch(list(fixes), {path: files.source(path) for path in paths}, is_first=not rounds)
        changed = {path: new for path, new in batch.sources.items() if new.content != files.source(path).content}
        if changed and rounds == MAX_ROUNDS:
            problems.append(f"fixes in {', '.join(changed)} had not settled after {MAX_ROUNDS} rounds")
        if not changed or rounds == MAX_ROUNDS:
            break
        files.update(changed)
        rounds += 1
    for finding, cause in [*unfit, *((fixes[fix][0], cause) for fix, cause in batch.dropped.items())]:
        problems.append(f"{_place(finding.span)}: the fix for {finding.code} was dropped: {cause}")
    problems += [f"cannot fix {path}: {cause}" for path, cause in files.unreadable.items()]
    fixed = max(len(first) - len(findings), min(rounds, 1))
    return FixOutcome(files.changes(), tuple(findings), fixed, tuple(problems))


def _usable_fixes(
    findings: Sequence[Finding], unsafe: bool, may_edit: Callable[[str], bool]
) -> dict[Fix, list[Finding]]:
    """Each distinct fix with the findings that share it, in the findings' order."""
    by_edits: dict[object, Fix] = {}
    fixes: dict[Fix, list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: finding.order):
        fix = finding.fix
        if fix is None or not fix.edits or (fix.applicability == "unsafe" and not unsafe):
            continue
        if all(may_edit(edit.span.path) for edit in fix.edits):
            fixes.setdefault(by_edits.setdefault(frozenset(fix.edits), fix), []).append(finding)
    return fixes


def _fitted(
    fixes: dict[Fix, list[Finding]], exports: Exports, files: _Files
) -> tuple[dict[Fix, list[Finding]], list[tuple[Finding, str]]]:
    """The fixes with names that no importer has, and the findings for which there is none, each with the cause."""
    fitted, unfit = {}, []
    for fix, findings in fixes.items():
        sources = map(files.source, sorted({edit.span.path for edit in fix.edits}))
        try:
            fitted[reduce(exports.fitted, sources, fix)] = findings
        except EditError as error:
            unfit.append((findings[0], str(error)))
    return fitted, unfit


def _place(span: Span) -> str:
    cell = "" if span.cell is None else f":cell {span.cell}"
    return f"{span.path}{cell}:{span.line}:{span.column}"


class _Files:
    """The files that fixes touch: as first read, and as they stand now."""

    def __init__(self, contents: Mapping[str, bytes | str]) -> None:
        self._original = {
            path: content if isinstance(content, bytes) else read_source(path, content).content
            for path, content in contents.items()
        }
        self._sources: dict[str, Source] = {}
        self.unreadable: dict[str, str] = {}

    def load(self, paths: Sequence[str]) -> bool:
        """Read from disk those that are not held yet, and say whether there were any."""
        missing = [path for path in paths if path not in self._original]
        for path in missing:
            try:
                with open(path, "rb") as file:
                    self._original[path] = file.read()
            except OSError as error:
                self.unreadable[path] = error.strerror or str(error)
        return bool(missing)

    def source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = read_source(path, self._original[path])
        return self._sources[path]

    def update(self, sources: Mapping[str, Source]) -> None:
        self._sources.update(sources)

    def overlay(self) -> dict[str, bytes]:
        return self._original | {path: source.content for path, source in self._sources.items()}

    def changes(self) -> tuple[Change, ...]:
        changes = (Change(path, self._original[path], content) for path, content in sorted(self.overlay().items()))
        return tuple(change for change in changes if change.before != change.after)

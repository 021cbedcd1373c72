"""Runs one program under the probe until there is nothing more to learn."""

from __future__ import annotations

import json
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tfleaklint.confirm.claims import Assessment, Assessor, Claim
from tfleaklint.confirm.count_growth import NODES
from tfleaklint.confirm.evidence import evidence_of
from tfleaklint.confirm.observed import Observer
from tfleaklint.confirm.places import Places
from tfleaklint.confirm.process import Supervised
from tfleaklint.confirm.programs import notebook_script
from tfleaklint.confirm.recording import Recording
from tfleaklint.confirm.results import Program, RunSummary, counted
from tfleaklint.findings import Finding

_POLL_SECONDS = 0.05
_PROGRESS_SECONDS = 0.25
_LINGER_SECONDS = 3.0


@dataclass(frozen=True, slots=True)
class Job:
    program: Program
    python: str
    timeout: float
    claims: Sequence[Claim]
    """All get a verdict, if the program reaches them."""
    awaited: Sequence[Claim]
    """The program is not stopped before these have one."""
    known: Sequence[Claim] = ()
    """These get no verdict, and their growth is no news."""
    before: RunSummary | None = None


@dataclass
class Report:
    summary: RunSummary
    verdicts: dict[int, Finding] = field(default_factory=dict)
    """By position in the job's claims."""
    observed: list[Finding] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def watch(job: Job, places: Places, progress: Callable[[str], None] | None) -> Report:
    with tempfile.TemporaryDirectory(prefix="tfleaklint-", ignore_cleanup_errors=True) as scratch:
        return _Watch(job, places, Path(scratch).resolve(), progress).run()


class _Watch:
    def __init__(self, job: Job, places: Places, scratch: Path, progress: Callable[[str], None] | None) -> None:
        self._job, self._places, self._scratch, self._progress = job, places, scratch, progress
        self._statements = sorted({lines for claim in job.claims for lines in claim.watched})
        self._script = scratch / "notebook" / "notebook.py"
        notebook = os.path.realpath(job.program.path or "")
        self._renamed = {str(self._script): notebook} if job.program.is_notebook else {}
        self._recording = Recording(scratch / "journal", self._renamed)
        self._assessor = Assessor([*job.claims, *job.known], self._recording, self._statements)
        self._observer = Observer(self._recording, self._assessor, places)
        self._started = self._shown_at = time.monotonic()
        self._settled_at: float | None = None

    def run(self) -> Report:
        process = self._start()
        try:
            ending = self._wait(process)
            # What the program does when it is told to stop is no evidence.
            self._recording.catch_up()
            end = time.monotonic()
        finally:
            process.stop()
        return self._report(ending, process.failure() if ending == "ended" else None, end)

    def _start(self) -> Supervised:
        program, as_run = self._job.program, {path: script for script, path in self._renamed.items()}
        start, paths = program.start, [str(Path(__file__).with_name("boot"))]
        if program.is_notebook:
            self._script.parent.mkdir()
            self._script.write_text(notebook_script(self._places.source(program.path or "")), encoding="utf-8")
            start, paths = (str(self._script),), [*paths, program.folder]
        caches = [claim.statement for claim in self._job.claims if claim.measure.kind == "elements"]
        plan = {
            "journal": str(self._scratch / "journal"),
            "files": [*self._places.checked],
            "lines": [(as_run.get(path, path), first, last) for path, first, last in self._statements],
            "caches": [(as_run.get(path, path), first, last) for path, first, last in caches],
            "notebook": program.is_notebook,
        }
        (self._scratch / "journal").touch()
        (self._scratch / "plan").write_text(json.dumps(plan), encoding="utf-8")
        environment = {
            "TFLEAKLINT_PLAN": str(self._scratch / "plan"),
            "PYTHONPATH": os.pathsep.join(filter(None, [*paths, os.environ.get("PYTHONPATH")])),
        }
        return Supervised([self._job.python, *start, *program.arguments], program.folder, environment, self._scratch)

    def _wait(self, process: Supervised) -> str:
        deadline, pause = self._started + self._job.timeout, _POLL_SECONDS
        while not process.ends_within(max(min(pause, deadline - time.monotonic()), 0)):
            now = time.monotonic()
            if now >= deadline:
                return "timeout"
            self._recording.catch_up()
            if self._recording.unknown_internals(*NODES.features) and self._recording.tensorflow:
                return "unsupported"
            assessments = [self._assessor.assess(claim) for claim in self._job.awaited if self._is_due(claim)]
            if self._is_done(assessments, now):
                return "settled"
            self._show(assessments, now)
            pause = max(_POLL_SECONDS, 4 * (time.monotonic() - now))  # The program needs the processor more.
        return "ended"

    def _is_due(self, claim: Claim) -> bool:
        """Another script's findings are not waited for, unless this program turns out to run that script."""
        own = claim.script in (None, os.path.realpath(self._job.program.path or ""))
        return own or claim.script in self._recording.loaded or claim.statement.path in self._recording.loaded

    def _is_done(self, assessments: list[Assessment], now: float) -> bool:
        before, recording = self._job.before, self._recording
        if recording.imported_at is None or not all(assessment.settled for assessment in assessments):
            return False
        if before:  # To say that growth is gone, go well past the point at which it showed.
            if now - recording.imported_at < 2 * before.seconds + 1 or recording.graph_runs < before.graph_runs:
                return False
        elif not assessments:
            return False
        self._settled_at = self._settled_at or now
        return now > self._settled_at + _LINGER_SECONDS or not self._observer.has_open_question(now - 1)

    def _show(self, assessments: list[Assessment], now: float) -> None:
        if self._progress is None or now - self._shown_at < _PROGRESS_SECONDS:
            return
        self._shown_at = now
        parts = [f"{now - self._started:.0f} s of {self._job.timeout:g}"]
        if self._recording.tensorflow is None:
            parts.append("waiting for TensorFlow")
        elif assessments:
            growing = [assessment.growth for assessment in assessments if assessment.growth]
            parts.append(f"{len(growing)} of {counted(len(assessments), 'finding')} growing")
            parts += [counted(max(growth.turns for growth in growing), "turn")] if growing else []
        elif self._recording.graph_runs:
            parts.append(counted(self._recording.graph_runs, "run"))
        self._progress(f"Running {self._job.program.name}: {', '.join(parts)}")

    def _report(self, ending: str, failure: str | None, end: float) -> Report:
        job, recording = self._job, self._recording
        blindness = self._blindness(ending, failure)
        seconds = end - (recording.imported_at or end)
        suspects = () if blindness else tuple(self._observer.suspects())
        failed = bool(blindness or failure)
        report = Report(RunSummary(job.program, failed, ending == "ended", seconds, recording.graph_runs, suspects))
        if blindness:
            report.errors.append(f"{job.program.name} {blindness}")
            return report
        for position, claim in enumerate(job.claims):
            assessment = self._assessor.assess(claim)
            if assessment.verdict != "confirmed" and (cause := self._cannot_see(claim, assessment)):
                report.errors.append(f"{claim.finding.code} could not be checked: {cause}")
            elif assessment.verdict == "confirmed" or assessment.settled or not failure:
                report.verdicts[position] = self._judged(claim.finding, assessment)
        # TensorFlow takes a while to shut down, which is no pause in the growth.
        last_work = recording.exited_at if ending == "ended" and not failure else None
        for observation in self._observer.observations(last_work or end):
            finding = self._observer.finding(observation)
            report.observed.append(self._judged(finding, Assessment("confirmed", observation.growth)))
        self._add_ending(report, ending, failure, end)
        return report

    def _blindness(self, ending: str, failure: str | None) -> str | None:
        """Why nothing at all can be said of this run."""
        recording = self._recording
        if failure and recording.tensorflow is None:
            return failure
        if cause := recording.unknown_internals(*NODES.features):
            return f"could not be watched: {cause}"
        if ending == "timeout" and recording.tensorflow is None:
            return f"had not imported TensorFlow after {self._job.timeout:g} s; allow it longer with --timeout"
        if not recording.probe_started:
            return f"could not be watched: {self._job.python} ignores PYTHONPATH or sitecustomize"
        return None

    def _cannot_see(self, claim: Claim, assessment: Assessment) -> str | None:
        if claim.measure.kind == "elements" and "caches" in self._recording.broken:
            return self._recording.unknown_internals("caches")
        return self._recording.unknown_internals(*claim.measure.features) if assessment.executions else None

    def _judged(self, finding: Finding, assessment: Assessment) -> Finding:
        evidence: dict[str, Any] = {"reason": assessment.reason, "executions": assessment.executions}
        if assessment.growth:
            evidence = evidence_of(assessment.growth)
        evidence.update(program=self._job.program.name, tensorflow=self._recording.tensorflow)
        return replace(finding, verdict=assessment.verdict, evidence=evidence)

    def _add_ending(self, report: Report, ending: str, failure: str | None, end: float) -> None:
        job, name = self._job, self._job.program.name
        if failure:
            judged = [job.claims[position] for position in report.verdicts]
            answered = bool(job.awaited or report.observed) and all(claim in judged for claim in job.awaited)
            (report.notes if answered else report.errors).append(f"{name} {failure}")
            return
        if self._recording.tensorflow is None:
            report.notes.append(f"{name} ended without importing TensorFlow.")
            return
        how = {"ended": "to its end", "timeout": "until the time limit", "settled": "until it had shown enough"}[ending]
        runs = (
            f"{counted(self._recording.graph_runs, 'session run')}" if self._recording.graph_runs else "no session ran"
        )
        report.notes.append(
            f"Ran {name} {how} ({end - self._started:.1f} s, TensorFlow {self._recording.tensorflow}, {runs})."
        )

"""Runs one program under the probe until there is nothing more to learn."""

from __future__ import annotations

import json
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tfleaklint.confirm.answer import summary_of
from tfleaklint.confirm.assessment import Assessment
from tfleaklint.confirm.claims import Claim
from tfleaklint.confirm.commands import command_line, search_path, with_shims
from tfleaklint.confirm.compare import successor
from tfleaklint.confirm.files import Snapshot
from tfleaklint.confirm.judge import Judge
from tfleaklint.confirm.measures import NODES, WHOLE_CACHE
from tfleaklint.confirm.observed import Observation
from tfleaklint.confirm.places import Places
from tfleaklint.confirm.process import Supervised, is_alive
from tfleaklint.confirm.recording import Recording
from tfleaklint.confirm.results import ConfirmOptions, Program, RunSummary
from tfleaklint.confirm.stand_ins import write_stand_ins
from tfleaklint.confirm.wording import counted, duration, size
from tfleaklint.findings import Finding
from tfleaklint.knowledge import tensorflow_packages

_BOOT = Path(__file__).with_name("boot")
_POLL_SECONDS = 0.05
_PROGRESS_SECONDS = 0.25
_LINGER_SECONDS = 3.0
_STRAGGLER_SECONDS = 1.0
_IDLE_CPU_SECONDS = 0.1

Ending = Literal["ended", "timeout", "settled", "interrupted", "unsupported"]
_HOW = {
    "ended": "to its end",
    "timeout": "until the time limit",
    "settled": "until it had shown enough",
    "interrupted": "until you interrupted it",
}


@dataclass(frozen=True, slots=True)
class Job:
    program: Program
    python: str
    options: ConfirmOptions
    claims: Sequence[Claim]
    """All get a verdict, if the program reaches them."""
    awaited: Sequence[Claim]
    """The program is not stopped before these have one."""
    known: Sequence[Claim] = ()
    """These get no verdict, and their growth is no news."""
    before: RunSummary | None = None
    runs_too: Sequence[str] = ()
    """The files that it imports or runs."""


@dataclass
class Report:
    summary: RunSummary
    verdicts: dict[int, Finding] = field(default_factory=dict)
    """By position in the job's claims."""
    observed: list[Finding] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    interrupted: bool = False


def watch(job: Job, places: Places, progress: Callable[[str], None] | None) -> Report:
    with tempfile.TemporaryDirectory(prefix="tfleaklint-", ignore_cleanup_errors=True) as scratch:
        return _Watch(job, places, Path(scratch).resolve(), progress).run()


class _Watch:
    def __init__(self, job: Job, places: Places, scratch: Path, progress: Callable[[str], None] | None) -> None:
        self._job, self._places, self._scratch, self._progress = job, places, scratch, progress
        self._claims = [*job.claims, *job.known]
        self._statements = sorted({lines for claim in self._claims for lines in claim.watched})
        main = [job.program.path] if job.program.path and job.program.start[0] != "-m" else []
        self._stand_ins = write_stand_ins(main, places, scratch / "main")
        if self._stand_ins:
            others = set(map(os.path.realpath, job.runs_too)) - self._stand_ins.keys()
            self._stand_ins |= write_stand_ins(others, places, scratch / "others")
        (scratch / "journals").mkdir()
        self._recording = Recording(scratch / "journals", {script: path for path, script in self._stand_ins.items()})
        grown = job.before.grown if job.before else ()
        self._judge = Judge(job.program.name, self._recording, places, self._claims, self._statements, grown)
        self._started = self._shown_at = time.monotonic()
        self._imported_at: float | None = None
        self._settled_at: float | None = None
        self._ended_at: float | None = None
        self._followed: set[int] = set()
        self._cpu_seen = 0.0, self._started

    def run(self) -> Report:
        files = Snapshot(self._job.program.folder)
        process = self._start()
        try:
            try:
                ending = self._wait(process)
            except KeyboardInterrupt:
                ending = "interrupted"
            self._catch_up()
            end = time.monotonic()
            if self._progress and ending != "ended":
                self._progress(f"Stopping {self._job.program.name} between two turns")
        finally:
            forced = process.stop()
        self._recording.wind_up()
        report = self._report(ending, process.failure() if ending == "ended" else None, end)
        report.notes += [*self._how_it_stopped(forced), *files.changes(self._recording.written, str(self._scratch))]
        report.notes += report.summary.answer.lines if report.summary.answer else ()
        return report

    def _start(self) -> Supervised:
        job, program, stand_ins = self._job, self._job.program, self._stand_ins
        is_named, variables = job.options.python is not None, dict(program.variables)
        path = variables.get("PATH") or search_path(job.python, is_named=is_named)
        command, paths = command_line(program, job.python, path, is_named=is_named), [str(_BOOT)]
        if stand_ins and program.path:
            command[1] = stand_ins[os.path.realpath(program.path)]
            paths.append(os.path.dirname(program.path))
        if program.is_command:
            variables["PATH"] = with_shims(path, _BOOT, self._scratch / "shims")
        caches = [claim.statement for claim in self._claims if claim.measure.kind == "elements"]
        plan = {
            "journal": str(self._scratch / "journals"),
            "stop": str(self._scratch / "stop"),
            "files": [*self._places.checked],
            "packages": sorted(tensorflow_packages()),
            "lines": [(stand_ins.get(file, file), first, last) for file, first, last in self._statements],
            "caches": [(stand_ins.get(file, file), first, last) for file, first, last in caches],
            "stand_ins": stand_ins,
        }
        (self._scratch / "plan").write_text(json.dumps(plan), encoding="utf-8")
        paths.append(variables.get("PYTHONPATH", os.environ.get("PYTHONPATH", "")))
        variables.update(TFLEAKLINT_PLAN=str(self._scratch / "plan"), PYTHONPATH=os.pathsep.join(filter(None, paths)))
        return Supervised(command, program.folder, variables, self._scratch)

    def _catch_up(self) -> None:
        with _uninterrupted():
            self._recording.catch_up(is_alive)
            self._judge.studies.refresh()
        if self._imported_at is None and (self._recording.tensorflow or self._recording.loops):
            self._imported_at = time.monotonic()

    def _wait(self, process: Supervised) -> Ending:
        deadline, due = self._started + self._job.options.timeout, 0.0
        while True:
            time.sleep(0.02)
            now, has_ended = time.monotonic(), process.has_ended
            if now >= deadline:
                return "timeout"
            if now < due and (not has_ended or self._ended_at):
                continue
            began = time.process_time()
            self._catch_up()
            if has_ended and not self._goes_on(process, now):
                return "ended"
            if self._recording.unknown_internals(NODES.features) and self._recording.tensorflow:
                return "unsupported"
            if self._job.options.stop or self._progress:
                assessments = [self._judge.assessor.assess(claim) for claim in self._job.awaited if self._is_due(claim)]
                observations = list(self._judge.observer.of_bytes())
                if self._job.options.stop and self._is_done(assessments, observations, now):
                    return "settled"
                self._show(assessments, observations, now)
            # The program needs the processor more.
            pause = max(_POLL_SECONDS, 8 * (time.process_time() - began), min((now - self._started) / 100, 2))
            due = time.monotonic() + pause

    def _goes_on(self, process: Supervised, now: float) -> bool:
        """Whether the command has left a daemon to do its work. An idle helper is not waited for."""
        self._ended_at = self._ended_at or now
        running = [each for each in self._recording.running.values() if each.exited_at is None]
        is_young = now - self._ended_at < _STRAGGLER_SECONDS
        cpu = sum(each.cpu for each in running)
        if abs(cpu - self._cpu_seen[0]) > _IDLE_CPU_SECONDS:
            self._cpu_seen = cpu, now
        workers = [each.pid for each in running if each.has_tensorflow or now - self._cpu_seen[1] < _LINGER_SECONDS]
        if not is_young or any(each.has_tensorflow for each in running):
            self._followed.update(workers)
        return bool(workers) or (is_young and process.has_descendants())

    def _is_due(self, claim: Claim) -> bool:
        """Another script's findings are not waited for, unless this program turns out to run that script."""
        own = claim.script in (None, os.path.realpath(self._job.program.path or ""))
        return own or claim.script in self._recording.loaded or claim.statement.path in self._recording.loaded

    def _is_done(self, assessments: list[Assessment], observations: list[Observation], now: float) -> bool:
        if self._imported_at is None or not all(assessment.settled for assessment in assessments):
            return False
        studies = [each.growth.study for each in observations if each.growth.study]
        has_leak = any(study.is_decisive for study in studies)
        has_leak |= any(each.growth and each.growth.measure is not WHOLE_CACHE for each in assessments)
        if self._job.before:
            is_enough = has_leak and bool(studies) and all(study.is_decisive for study in studies)
            if not is_enough and not self._is_well_past(self._job.before, now - self._imported_at):
                return False
        elif not has_leak:
            # With nothing to settle, a leak may yet begin. Otherwise there must be turns enough for the answer.
            main = self._judge.studies.main()
            if studies or not assessments or main is None or not main.is_decisive or not main.trend.is_level:
                return False
        self._settled_at = self._settled_at or now
        return now > self._settled_at + _LINGER_SECONDS or not self._judge.observer.has_open_question()

    def _is_well_past(self, before: RunSummary, seconds: float) -> bool:
        """To say that growth is gone, go well past the point at which it showed."""
        if seconds < 2 * before.seconds + 1:
            return False
        loops = tuple(map(summary_of, self._judge.studies))
        return all((new := successor(old, loops)) and new.turns >= min(old.turns, 256) for old in before.grown)

    def _show(self, assessments: list[Assessment], observations: list[Observation], now: float) -> None:
        if self._progress is None or now - self._shown_at < _PROGRESS_SECONDS:
            return
        self._shown_at, limit = now, self._job.options.timeout
        parts = [
            duration(round(now - self._started))
            if limit == float("inf")
            else f"{now - self._started:.0f} s of {limit:g}"
        ]
        if main := self._judge.studies.main():
            parts.append(counted(main.loop.turns, main.noun))
        elif self._recording.tensorflow is None:
            parts.append("waiting for TensorFlow")
        if assessments:
            growing = sum(assessment.verdict == "confirmed" for assessment in assessments)
            parts.append(f"{growing} of {counted(len(assessments), 'finding')} confirmed")
        for observation in observations[:1]:
            where = self._places.name(self._judge.observer.home(observation.stack))
            parts.append(f"{where} keeps {size(observation.growth.per_turn)} a turn")
        self._progress(f"Running {self._job.program.name}: {', '.join(parts)}")

    def _report(self, ending: Ending, failure: str | None, end: float) -> Report:
        job, judge = self._job, self._judge
        seconds, ended = end - (self._imported_at or end), ending == "ended"
        report = Report(RunSummary(job.program, True, ended, seconds), interrupted=ending == "interrupted")
        if blindness := self._blindness(ending, failure):
            report.errors.append(f"{job.program.name} {blindness}")
            return report
        for position, claim in enumerate(job.claims):
            assessment = judge.assessor.assess(claim)
            if assessment.verdict != "confirmed" and (cause := self._cannot_see(claim, assessment)):
                report.errors.append(f"{claim.finding.code} could not be checked: {cause}")
            elif assessment.verdict == "confirmed" or assessment.settled or not failure:
                report.verdicts[position] = judge.judged(claim.finding, assessment)
        report.observed = judge.observed()
        answer = judge.answer()
        report.summary = RunSummary(
            job.program,
            bool(failure),
            ended,
            seconds,
            tuple(judge.observer.suspects()),
            None if failure and answer.loop is None else answer,
            tuple(map(summary_of, judge.studies)),
            tuple(summary_of(study) for study in dict.fromkeys(each.study for each in judge.growths) if study),
        )
        self._add_ending(report, ending, failure, end)
        return report

    def _blindness(self, ending: Ending, failure: str | None) -> str | None:
        """Why nothing at all can be said of this run."""
        recording = self._recording
        has_begun = recording.tensorflow is not None or any(loop.turns >= 3 for loop in recording.loops)
        if failure and not has_begun:
            return failure
        if cause := recording.unknown_internals(NODES.features) or recording.broken.get("loops"):
            return f"could not be watched: {cause}"
        if not recording.processes and ending != "interrupted":
            if self._job.program.is_command:
                return "started no Python 3 that took the probe; one under -E, -I or -S, or in a container, does not"
            if ending == "ended":
                return f"could not be watched: {self._job.python} ignores PYTHONPATH or sitecustomize"
        if ending == "timeout" and not has_begun and self._job.awaited:
            return f"had not imported TensorFlow after {self._job.options.timeout:g} s; allow it longer with --timeout"
        return None

    def _cannot_see(self, claim: Claim, assessment: Assessment) -> str | None:
        if claim.measure.kind == "elements" and "caches" in self._recording.broken:
            return self._recording.unknown_internals(["caches"])
        return self._recording.unknown_internals(claim.measure.features) if assessment.executions else None

    def _add_ending(self, report: Report, ending: Ending, failure: str | None, end: float) -> None:
        job, name, recording = self._job, self._job.program.name, self._recording
        if failure:
            judged = [job.claims[position] for position in report.verdicts]
            answered = bool(job.awaited or report.observed) and all(claim in judged for claim in job.awaited)
            (report.notes if answered else report.errors).append(f"{name} {failure}")
            return
        elapsed = end - self._started
        facts = [f"{elapsed:.1f} s" if elapsed < 600 else duration(elapsed)]
        facts.append(f"TensorFlow {recording.tensorflow}" if recording.tensorflow else "without importing TensorFlow")
        facts += [counted(recording.graph_runs, "session run")] if recording.graph_runs else []
        report.notes.append(f"Ran {name} {_HOW[ending]} ({', '.join(facts)}).")

    def _how_it_stopped(self, forced: list[tuple[int, str, bool]]) -> Iterator[str]:
        recording = self._recording
        if self._followed:
            pids = ", ".join(map(str, sorted(self._followed)))
            yield f"It left process {pids} in the background, which was followed."
        elif self._ended_at and (idle := [pid for pid, each in recording.running.items() if each.exited_at is None]):
            yield f"It left process {', '.join(map(str, idle))} idle in the background, which was stopped."
        if any(how == "mid-turn" for how, _ in recording.stops):
            yield "No turn ended in time, so it was stopped in the middle of one, while it wrote no file."
        if logs := sum(count for _, count in recording.stops):
            yield f"It was stopped with {counted(logs, 'file')} open from turn to turn, flushed but not closed."
        for pid, name, killed in forced:
            how = "killed" if killed else "terminated"
            yield f"{name} (process {pid}) did not stop in time, and was {how}: a file of its may be cut short."


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C in the middle of reading would lose events, and leave the records torn."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    heard: list[object] = []
    handler = signal.signal(signal.SIGINT, lambda *_: heard.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if heard and handler is not signal.SIG_IGN:
        raise KeyboardInterrupt

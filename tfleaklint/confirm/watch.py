"""Runs one program under the probe until there is nothing more to learn."""

from __future__ import annotations

import gc
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tfleaklint.confirm.answer import summary_of
from tfleaklint.confirm.assessment import Assessment
from tfleaklint.confirm.claims import Claim
from tfleaklint.confirm.files import Snapshot
from tfleaklint.confirm.jobs import Job, launch
from tfleaklint.confirm.judge import Judge
from tfleaklint.confirm.measures import NODES
from tfleaklint.confirm.pacing import Pacer
from tfleaklint.confirm.places import Places
from tfleaklint.confirm.process import Supervised, is_alive
from tfleaklint.confirm.recording import Recording
from tfleaklint.confirm.results import RunSummary
from tfleaklint.confirm.stand_ins import write_stand_ins
from tfleaklint.confirm.wording import counted, duration
from tfleaklint.findings import Finding

_POLL_SECONDS = 0.05
_IDLE_SECONDS = 3.0
_COLLECT_SECONDS = 60.0
_STRAGGLER_SECONDS = 1.0
_IDLE_CPU_SECONDS = 0.1

Ending = Literal["ended", "timeout", "settled", "full", "interrupted", "unsupported"]
_HOW = {
    "ended": "to its end",
    "timeout": "until the time limit",
    "settled": "until it had shown enough",
    "full": "until memory was nearly used up",
    "interrupted": "until you interrupted it",
}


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
        main = [job.program.path] if job.program.path and job.program.start[0] != "-m" else []
        self._stand_ins = write_stand_ins(main, places, scratch / "main")
        if self._stand_ins:
            others = set(map(os.path.realpath, job.runs_too)) - self._stand_ins.keys()
            self._stand_ins |= write_stand_ins(others, places, scratch / "others")
        (scratch / "journals").mkdir()
        self._recording = Recording(scratch / "journals", {script: path for path, script in self._stand_ins.items()})
        grown = job.before.grown if job.before else ()
        self._judge = Judge(job.program.name, self._recording, places, [*job.claims, *job.known], job.statements, grown)
        self._pacer = Pacer(job, self._judge, self._recording, places, progress)
        self._started = time.monotonic()
        self._ended_at: float | None = None
        self._followed: set[int] = set()
        self._cpu_seen = 0.0, self._started

    def run(self) -> Report:
        files = Snapshot(self._job.program.folder)
        process = launch(self._job, self._places, self._stand_ins, self._scratch)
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

    def _catch_up(self) -> None:
        with _uninterrupted():
            self._recording.catch_up(is_alive)
            self._judge.studies.refresh()

    def _wait(self, process: Supervised) -> Ending:
        deadline, due = self._started + self._job.options.timeout, 0.0
        collect_at = self._started + _COLLECT_SECONDS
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
            if self._pacer.is_over(now):
                return "settled"
            if self._pacer.is_out_of_memory():
                return "full"
            if now > collect_at:  # The command runs with the collector off, and this may last for days.
                gc.collect()
                collect_at = now + _COLLECT_SECONDS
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
        workers = [each.pid for each in running if each.has_tensorflow or now - self._cpu_seen[1] < _IDLE_SECONDS]
        if not is_young or any(each.has_tensorflow for each in running):
            self._followed.update(workers)
        return bool(workers) or (is_young and process.has_descendants())

    def _report(self, ending: Ending, failure: str | None, end: float) -> Report:
        job, judge = self._job, self._judge
        seconds, ended = end - (self._pacer.began_at or end), ending == "ended"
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
            yield f"{name} (process {pid}) did not stop in time, and was {how}: its files may be cut short."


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

"""Decides when a program has shown enough, and tells how far it has come."""

from __future__ import annotations

import os
import time
from collections.abc import Callable

from tfleaklint.confirm.answer import summary_of
from tfleaklint.confirm.assessment import Assessment
from tfleaklint.confirm.claims import Claim
from tfleaklint.confirm.compare import successor
from tfleaklint.confirm.jobs import Job
from tfleaklint.confirm.judge import Judge
from tfleaklint.confirm.machine import machine_memory
from tfleaklint.confirm.measures import WHOLE_CACHE
from tfleaklint.confirm.observed import Observation
from tfleaklint.confirm.places import Places
from tfleaklint.confirm.probe.governor import SEASONED_TURNS
from tfleaklint.confirm.recording import Recording
from tfleaklint.confirm.results import RunSummary
from tfleaklint.confirm.wording import counted, duration, size

_PROGRESS_SECONDS = 0.25
_LINGER_SECONDS = 3.0


class Pacer:
    def __init__(
        self, job: Job, judge: Judge, recording: Recording, places: Places, progress: Callable[[str], None] | None
    ) -> None:
        self._job, self._judge, self._recording, self._places, self._progress = job, judge, recording, places, progress
        self._started = self._shown_at = time.monotonic()
        self._settled_at: float | None = None
        self.began_at: float | None = None
        """When it had imported TensorFlow, or a loop first turned."""

    def _is_due(self, claim: Claim) -> bool:
        """Another script's findings are not waited for, unless this program turns out to run that script."""
        own = claim.script in (None, os.path.realpath(self._job.program.path or ""))
        return own or claim.script in self._recording.loaded or claim.statement.path in self._recording.loaded

    def is_over(self, now: float) -> bool:
        """Also shows the progress."""
        if self.began_at is None and (self._recording.tensorflow or self._recording.loops):
            self.began_at = now
        if not self._job.options.stop and not self._progress:
            return False
        assessments = [self._judge.assessor.assess(claim) for claim in self._job.awaited if self._is_due(claim)]
        observations = list(self._judge.observer.of_bytes())
        self._show(assessments, observations, now)
        return self._job.options.stop and self._is_done(assessments, observations, now)

    def is_out_of_memory(self) -> bool:
        """A finding that is never reached must not keep a leaking program running until the machine is full."""
        latest = (each.pulses[-1][1] for each in self._recording.running.values() if each.pulses)
        grows = any(study.trend.grows for study in self._judge.studies)
        return self._job.options.stop and grows and sum(latest) > 4 * machine_memory().free

    def _is_done(self, assessments: list[Assessment], observations: list[Observation], now: float) -> bool:
        if self.began_at is None or not all(assessment.settled for assessment in assessments):
            return False
        studies = [each.growth.study for each in observations if each.growth.study]
        has_leak = any(study.is_decisive for study in studies)
        has_leak |= any(each.growth and each.growth.measure is not WHOLE_CACHE for each in assessments)
        if self._job.before:
            is_enough = has_leak and bool(studies) and all(study.is_decisive for study in studies)
            if not is_enough and not self._is_well_past(self._job.before, now - self.began_at):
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
        pairs = ((old, successor(old, loops)) for old in before.grown)
        return all(new and new.turns >= min(old.turns, SEASONED_TURNS) for old, new in pairs)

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

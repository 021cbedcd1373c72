"""All that can be said of a recording, whether it comes from a child process or from this one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tfleaklint.confirm.answer import answer_of
from tfleaklint.confirm.assessment import Assessment
from tfleaklint.confirm.assessor import Assessor
from tfleaklint.confirm.claims import Claim
from tfleaklint.confirm.evidence import Growth, evidence_of
from tfleaklint.confirm.measures import TIME, WHOLE_CACHE
from tfleaklint.confirm.observed import Observer
from tfleaklint.confirm.places import Lines, Places
from tfleaklint.confirm.recording import Recording
from tfleaklint.confirm.results import Answer, LoopSummary
from tfleaklint.confirm.studies import Studies
from tfleaklint.findings import Finding


class Judge:
    def __init__(
        self,
        name: str,
        recording: Recording,
        places: Places,
        claims: Sequence[Claim] = (),
        statements: Sequence[Lines] = (),
        grown_before: Sequence[LoopSummary] = (),
    ) -> None:
        self._name, self._recording = name, recording
        self.studies = Studies(recording, places)
        self.assessor = Assessor(claims, recording, self.studies, statements)
        keys = {key for loop in grown_before for key in loop.keys}
        self.observer = Observer(
            recording, self.studies, self.assessor, places, lambda study: bool(keys and keys & study.keys)
        )
        self.growths: list[Growth] = []
        """Of the findings that it has confirmed."""

    def judged(self, finding: Finding, assessment: Assessment) -> Finding:
        evidence: dict[str, Any] = {"reason": assessment.reason, "executions": assessment.executions}
        evidence.update(assessment.figures or {})
        if assessment.growth:
            evidence = evidence_of(assessment.growth)
            self.growths.append(assessment.growth)
        evidence.update(program=self._name, tensorflow=self._recording.tensorflow)
        return replace(finding, verdict=assessment.verdict, evidence=evidence)

    def observed(self) -> list[Finding]:
        observations = self.observer.observations()
        return [self.judged(self.observer.finding(each), Assessment("confirmed", each.growth)) for each in observations]

    def answer(self) -> Answer:
        """Comes after the verdicts."""
        leaks = (each for each in self.growths if each.measure is not TIME and each.measure is not WHOLE_CACHE)
        return answer_of(self.studies, self._recording, [each.study for each in leaks if each.study])

"""Chooses the programs for a set of findings, runs each, and gathers the verdicts."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

from tfleaklint.confirm.claims import Claim, claim_of
from tfleaklint.confirm.commands import named_program
from tfleaklint.confirm.interpreter import check_interpreter, choose_interpreter
from tfleaklint.confirm.jobs import Job
from tfleaklint.confirm.places import Places
from tfleaklint.confirm.programs import EntryPoints
from tfleaklint.confirm.results import CannotRun, Confirmation, ConfirmOptions, Program, RunSummary
from tfleaklint.confirm.stand_ins import needs_stand_in
from tfleaklint.confirm.watch import Report, watch
from tfleaklint.confirm.wording import shown
from tfleaklint.findings import Finding

_STRENGTH = {None: 0, "not-reached": 1, "not-confirmed": 2, "confirmed": 3}


def confirm(
    findings: Sequence[Finding],
    files: Sequence[str],
    options: ConfirmOptions,
    *,
    progress: Callable[[str], None] | None = None,
    known: Sequence[Finding] = (),
    before: Confirmation | None = None,
) -> Confirmation:
    """Run the user's program, with the user's rights, and give each finding its verdict.

    Growth that belongs to a `known` finding is not reported. With `before`, from before a fix, the same programs run
    again, only for as long as the comparison needs.
    """
    campaign = _Campaign(findings, files, known)
    try:
        python = choose_interpreter(options.python)
        earlier = {run.program: run for run in before.runs} if before else {}
        for program, awaited in campaign.plan(options.run, list(earlier)).items():
            job = Job(program, python, options, campaign.claims, awaited, campaign.known, earlier.get(program))
            if not campaign.interrupted:
                campaign.run(job, progress)
    except CannotRun as error:
        campaign.errors.append(str(error))
    return campaign.result()


class _Campaign:
    def __init__(self, findings: Sequence[Finding], files: Sequence[str], known: Sequence[Finding]) -> None:
        self._places = Places(files)
        self._entries = EntryPoints(files, self._places)
        self._unchecked: list[Finding] = []
        self.claims: list[Claim] = []
        for finding in findings:
            if claim := claim_of(finding, self._places):
                self.claims.append(replace(claim, script=self._script_of(finding)))
            else:
                self._unchecked.append(replace(finding, verdict="not-applicable", evidence=None))
        self.known = [claim for finding in known if (claim := claim_of(finding, self._places))]
        self._judged = [replace(claim.finding, verdict=None, evidence=None) for claim in self.claims]
        self._observed: list[Finding] = []
        self._runs: list[RunSummary] = []
        self._notes: list[str] = []
        self.errors: list[str] = []
        self.interrupted = False

    def _script_of(self, finding: Finding) -> str | None:
        path = (finding.loop or finding.span).path
        return os.path.realpath(path) if self._entries.is_entry(path) else None

    def plan(self, run: str | None, again: list[Program]) -> dict[Program, list[Claim]]:
        """Each program, with the findings that it is run for."""
        if run is not None:
            return {named_program(run): self.claims}
        plan: dict[Program, list[Claim]] = {program: [] for program in again}
        for claim in self.claims:
            if program := self._entries.for_finding(claim.finding):
                plan.setdefault(program, []).append(claim)
            else:
                path = shown(claim.finding.span.path)
                self.errors.append(f"{path} is not a script; name the program that uses it with --run")
        if not plan and not self.claims:
            if program := self._entries.without_findings():
                plan[program] = []
            else:
                self._notes.append("Nothing was run, as no script is flagged; name one to watch with --run.")
        return plan

    def run(self, job: Job, progress: Callable[[str], None] | None) -> None:
        path = job.program.path
        try:
            if not job.program.is_command:
                needed = bool(job.awaited) or (path is not None and self._entries.uses_tensorflow(path))
                check_interpreter(job.python, job.program, needs_tensorflow=needed)
            if path and needs_stand_in(self._places.source(path)):
                job = replace(job, runs_too=sorted(self._entries.imported_by(path)))
            report = watch(job, self._places, progress)
        except OSError as error:
            self.errors.append(f"{job.program.name} could not be watched: {error}")
        except CannotRun as error:
            self.errors.append(str(error))
        else:
            self._add(job, report)

    def _add(self, job: Job, report: Report) -> None:
        for position, finding in report.verdicts.items():
            # That another script did not reach a finding must not hide that its own script failed.
            counts = finding.verdict != "not-reached" or self.claims[position] in job.awaited
            if counts and _STRENGTH[finding.verdict] > _STRENGTH[self._judged[position].verdict]:
                self._judged[position] = finding
        spans = {finding.span for finding in self._observed}
        self._observed += (finding for finding in report.observed if finding.span not in spans)
        self._runs.append(report.summary)
        self._notes += report.notes
        self.errors += report.errors
        self.interrupted |= report.interrupted
        source = self._places.source(job.program.path) if job.program.path else None
        if source and source.is_notebook and source.problems:
            self._notes.append(f"The unreadable cells of {job.program.name} were not run.")

    def result(self) -> Confirmation:
        findings = sorted([*self._unchecked, *self._judged, *self._observed], key=lambda finding: finding.order)
        errors = tuple(dict.fromkeys(self.errors))
        return Confirmation(tuple(findings), errors, tuple(self._notes), tuple(self._runs), self.interrupted)

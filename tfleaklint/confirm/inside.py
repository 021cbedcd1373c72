"""`tfleaklint.watch()`: the probe and its judge, in the process that is watched."""

from __future__ import annotations

import sys
import tempfile
import threading
from dataclasses import dataclass, field
from importlib.util import module_from_spec, spec_from_file_location
from itertools import count
from pathlib import Path
from types import FrameType
from typing import Any

from tfleaklint.confirm.judge import Judge
from tfleaklint.confirm.measures import NODES
from tfleaklint.confirm.places import Places
from tfleaklint.confirm.plot import plot_svg
from tfleaklint.confirm.recording import Recording
from tfleaklint.confirm.render import render_evidence
from tfleaklint.confirm.results import Answer
from tfleaklint.errors import UsageError
from tfleaklint.findings import Finding
from tfleaklint.knowledge import tensorflow_packages

_RUNNERS_PROBE = "_tfleaklint_probe"
_NOT_YET = Answer("unclear", ("The watch has not ended.",), None)
_serial = count()
_watching = threading.Lock()


@dataclass
class WatchReport:
    """Filled when the `with` block ends, however it ends."""

    findings: list[Finding] = field(default_factory=list)
    _title: str = field(default="", repr=False)
    _answer: Answer = field(default=_NOT_YET, repr=False)
    _text: str = field(default="", repr=False)

    @property
    def state(self) -> str:
        """`grows`, `level`, or `unclear` for a run that was too short to tell."""
        return self._answer.state

    @property
    def answer(self) -> str:
        return "\n".join(self._answer.lines)

    def svg(self) -> str:
        """Memory and time by turn."""
        return plot_svg([(self._title, self._answer)])

    def __str__(self) -> str:
        return self._text or self.answer

    def _repr_svg_(self) -> str | None:
        return self.svg() if self._answer.loop else None


class Watch:
    def __init__(self, title: str = "the watched block") -> None:
        self._report = WatchReport(_title=title)
        self._probe: Any = None

    def __enter__(self) -> WatchReport:
        return self.begin(sys._getframe(1))

    def __exit__(self, *_: object) -> None:
        self.end()

    def begin(self, frame: FrameType) -> WatchReport:
        if _RUNNERS_PROBE in sys.modules:
            self._report._answer = Answer("unclear", ("--confirm is watching this process, and will report.",), None)
            return self._report
        if not _watching.acquire(blocking=False):
            raise UsageError("a watch is already running in this process")
        try:
            self._scratch = tempfile.TemporaryDirectory(prefix="tfleaklint-", ignore_cleanup_errors=True)
            packages = sorted(tensorflow_packages())
            self._probe = _load_probe()
            plan = {"journal": self._scratch.name, "files": [], "packages": packages, "lines": [], "caches": []}
            self._probe.begin(plan, frame)
        except BaseException:
            _watching.release()
            raise
        return self._report

    def end(self) -> None:
        probe, self._probe = self._probe, None
        if probe is None:
            return
        try:
            probe.end()
            self._judge()
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == probe.__name__]:
                del sys.modules[name]
            self._scratch.cleanup()
            _watching.release()

    def _judge(self) -> None:
        report, recording, places = self._report, Recording(Path(self._scratch.name), {}), Places([])
        recording.catch_up()
        judge = Judge(report._title, recording, places)
        judge.studies.refresh()
        report.findings[:] = sorted(judge.observed(), key=lambda finding: finding.order)
        report._answer = judge.answer()
        if cause := recording.broken.get("loops") or recording.unknown_internals(NODES.features):
            report._answer = Answer("unclear", (*report._answer.lines, f"Not all was watched: {cause}"), None)
        lines = []
        for finding in report.findings:
            lines.append(f"{places.name(places.frame(finding.span))}: {finding.code} {finding.message}")
            lines += (f"    {line}" for line in render_evidence(finding))
        report._text = "\n".join([*lines, report.answer])


def watch() -> Watch:
    """Measure the loops that run inside a `with` block. The block gets a report, which is filled when it ends."""
    return Watch()


def _load_probe() -> Any:
    """A copy of its own, since the probe's state is global."""
    name = f"{_RUNNERS_PROBE}_{next(_serial)}"
    spec = spec_from_file_location(name, Path(__file__).with_name("probe") / "__init__.py")
    assert spec and spec.loader
    sys.modules[name] = probe = module_from_spec(spec)
    spec.loader.exec_module(probe)
    return probe

"""One program to watch, and how it is started with the probe."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfleaklint.confirm.claims import Claim
from tfleaklint.confirm.commands import command_line, search_path, with_shims
from tfleaklint.confirm.places import Lines, Places
from tfleaklint.confirm.process import Supervised
from tfleaklint.confirm.results import ConfirmOptions, Program, RunSummary
from tfleaklint.knowledge import tensorflow_packages

_BOOT = Path(__file__).with_name("boot")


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

    @property
    def statements(self) -> list[Lines]:
        """Those that the probe counts and times, in the order by which it names them."""
        return sorted({lines for claim in (*self.claims, *self.known) for lines in claim.watched})


def launch(job: Job, places: Places, stand_ins: Mapping[str, str], scratch: Path) -> Supervised:
    program = job.program
    is_named, variables = job.options.python is not None, dict(program.variables)
    path = variables.get("PATH") or search_path(job.python, is_named=is_named)
    command, paths = command_line(program, job.python, path, is_named=is_named), [str(_BOOT)]
    if stand_ins and program.path:
        command[1] = stand_ins[os.path.realpath(program.path)]
        paths.append(os.path.dirname(program.path))
    if program.is_command:
        variables["PATH"] = with_shims(path, _BOOT, scratch / "shims")
    caches = [claim.statement for claim in (*job.claims, *job.known) if claim.measure.kind == "elements"]
    plan = {
        "journal": str(scratch / "journals"),
        "stop": str(scratch / "stop"),
        "files": [*places.checked],
        "packages": sorted(tensorflow_packages()),
        "lines": [(stand_ins.get(file, file), first, last) for file, first, last in job.statements],
        "caches": [(stand_ins.get(file, file), first, last) for file, first, last in caches],
        "stand_ins": stand_ins,
    }
    (scratch / "plan").write_text(json.dumps(plan), encoding="utf-8")
    paths.append(variables.get("PYTHONPATH", os.environ.get("PYTHONPATH", "")))
    variables.update(TFLEAKLINT_PLAN=str(scratch / "plan"), PYTHONPATH=os.pathsep.join(filter(None, paths)))
    return Supervised(command, program.folder, variables, scratch)

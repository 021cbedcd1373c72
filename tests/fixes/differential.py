"""Runs generated programs before and after fixing. Usage: python -m tests.fixes.differential PYTHON FIRST COUNT"""

from __future__ import annotations

import sys
from dataclasses import dataclass, field

from tests.fixes.grammar import program
from tests.fixes.harness import fix, run_all


@dataclass
class Tally:
    programs: int = 0
    fail_unfixed: int = 0
    edited: int = 0
    edited_further: int = 0
    """By the unsafe fixes."""
    changed: list[int] = field(default_factory=list)
    """The seeds of programs whose output, or whose error, the safe fix changed."""
    crashed: list[int] = field(default_factory=list)
    """The seeds of programs that ran, and that the unsafe fix made fail."""


def compare(python: str, seeds: range) -> Tally:
    versions = {}
    for seed in seeds:
        text, steps = program(seed)
        safely = fix(text).text
        versions[seed] = [(each, steps) for each in (text, safely, fix(safely, unsafe=True).text)]
    results = run_all(python, (job for jobs in versions.values() for job in jobs))
    tally = Tally(programs=len(seeds))
    for seed, jobs in versions.items():
        before, safe, unsafe = (results[job] for job in jobs)
        tally.fail_unfixed += before.error is not None
        tally.edited += jobs[0] != jobs[1]
        tally.edited_further += jobs[1] != jobs[2]
        if (before.printed, before.error is None) != (safe.printed, safe.error is None):
            tally.changed.append(seed)
        if before.error is None and unsafe.error is not None:
            tally.crashed.append(seed)
    return tally


if __name__ == "__main__":
    first, count = map(int, sys.argv[2:])
    outcome = compare(sys.argv[1], range(first, first + count))
    print(outcome)
    sys.exit(bool(outcome.changed or outcome.crashed))

"""Runs generated programs before and after fixing.

Usage: python -m tests.fixes.differential PYTHON FIRST COUNT [graph|eager]
"""

from __future__ import annotations

import sys
from dataclasses import dataclass, field

from tests.fixes import eager_grammar, grammar
from tests.fixes.harness import fix, run_all

GRAMMARS = {"graph": (grammar.program, None), "eager": (eager_grammar.program, "2.22")}
SETTLED, LATER = 3, 4
"""By the first of these numbers of steps, every op that is built on a first turn has been."""


@dataclass
class Tally:
    programs: int = 0
    fail_unfixed: int = 0
    edited: int = 0
    edited_further: int = 0
    """By the unsafe fixes."""
    silent: int = 0
    """Edited, and left with no finding."""
    changed: list[int] = field(default_factory=list)
    """The seeds of programs whose output, or whose error, the safe fix changed."""
    crashed: list[int] = field(default_factory=list)
    """The seeds of programs that ran, and that the unsafe fix made fail."""
    hidden: list[int] = field(default_factory=list)
    """The seeds of programs that still grow, though the fixes left no finding."""


def compare(python: str, seeds: range, kind: str = "graph") -> Tally:
    program, version = GRAMMARS[kind]
    versions, longer = {}, {}
    for seed in seeds:
        text, steps = program(seed)
        safely = fix(text, tf_version=version)
        wholly = (
            fix(safely.text, unsafe=True, tf_version=version) if any(each.fix for each in safely.remaining) else safely
        )
        if wholly.text != text:
            versions[seed] = [(each, steps) for each in (text, safely.text, wholly.text)]
            longer[seed] = [] if wholly.remaining else [(wholly.text, SETTLED), (wholly.text, LATER)]
    jobs = [job for each in (*versions.values(), *longer.values()) for job in each]
    results = run_all(python, jobs, "batched")
    tally = Tally(programs=len(seeds))
    for seed, jobs in versions.items():
        before, safe, unsafe = (results[job] for job in jobs)
        tally.fail_unfixed += before.error is not None
        tally.edited += jobs[0] != jobs[1]
        tally.edited_further += jobs[1] != jobs[2]
        tally.silent += bool(longer[seed])
        if jobs[0] != jobs[1] and (before.printed, before.error is None) != (safe.printed, safe.error is None):
            tally.changed.append(seed)
        if before.error is None and unsafe.error is not None:
            tally.crashed.append(seed)
        runs = [results[job] for job in longer[seed]]
        if runs and not any(each.error for each in runs) and runs[1].kept > runs[0].kept:
            tally.hidden.append(seed)
    return tally


if __name__ == "__main__":
    first, count = map(int, sys.argv[2:4])
    outcome = compare(sys.argv[1], range(first, first + count), *sys.argv[4:])
    print(outcome)
    sys.exit(bool(outcome.changed or outcome.crashed or outcome.hidden))

"""Runs programs before and after fixing: generated ones, or those that were written against the proof.

Usage: python -m tests.fixes.differential PYTHON FIRST COUNT [graph|eager]
       python -m tests.fixes.differential PYTHON holes [graph|eager]
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from tests.fixes import eager_grammar, grammar
from tests.fixes.harness import GRAPH_PRELUDE, PRELUDE, Case, fix, read_cases, run_all

GRAMMARS = {"graph": grammar.program, "eager": eager_grammar.program}
VERSIONS = {"graph": None, "eager": "2.22"}
LONGER = 3, 4
"""By the first of these numbers of steps, every op that is built on a first turn has been."""
Program = tuple[str, tuple[int, ...]]
"""A text, and the numbers of steps for which to run it."""


@dataclass
class Tally:
    programs: int = 0
    without_finding: set[int | str] = field(default_factory=set, repr=False)
    fail_unfixed: int = 0
    edited: int = 0
    edited_further: int = 0
    """By the unsafe fixes."""
    silent: int = 0
    """Edited, and left with no finding."""
    changed: list[int | str] = field(default_factory=list)
    """The seeds or names of programs whose output, or whose error, the safe fix changed."""
    crashed: list[int | str] = field(default_factory=list)
    """The seeds or names of programs that ran, and that the unsafe fix made fail."""
    hidden: list[int | str] = field(default_factory=list)
    """The seeds or names of programs that still grow, though the fixes left no finding."""


def generated(seeds: range, kind: str) -> dict[int | str, Program]:
    return {seed: (text, (steps,)) for seed in seeds for text, steps in [GRAMMARS[kind](seed)]}


def holes(kind: str) -> list[Case]:
    """Written by a reader of the proof. Each is marked with whether a fix `broke` it then, or it `held`."""
    return read_cases(f"holes_{kind}.txt", GRAPH_PRELUDE if kind == "graph" else PRELUDE)


def written(cases: list[Case]) -> dict[int | str, Program]:
    return {case.name: (case.text, (0, 3)) for case in cases}


def compare(python: str, programs: Mapping[int | str, Program], kind: str) -> Tally:
    version, edited, silent = VERSIONS[kind], {}, {}
    tally = Tally(programs=len(programs))
    for key, (text, _) in programs.items():
        safely = wholly = fix(text, tf_version=version)
        tally.without_finding |= set() if safely.before else {key}
        if any(each.fix for each in safely.remaining):
            wholly = fix(safely.text, unsafe=True, tf_version=version)
        if wholly.text != text:
            edited[key] = text, safely.text, wholly.text
            silent |= {} if wholly.remaining else {key: wholly.text}
    jobs = [(text, steps) for key, texts in edited.items() for text in texts for steps in programs[key][1]]
    results = run_all(python, jobs + [(text, steps) for text in silent.values() for steps in LONGER], "batched")
    tally.silent = len(silent)
    for key, texts in edited.items():
        trials = [[results[text, steps] for text in texts] for steps in programs[key][1]]
        tally.fail_unfixed += trials[-1][0].error is not None
        tally.edited += texts[0] != texts[1]
        tally.edited_further += texts[1] != texts[2]
        if any((old.printed, old.error is None) != (safe.printed, safe.error is None) for old, safe, _ in trials):
            tally.changed.append(key)
        if any(old.error is None and unsafe.error is not None for old, _, unsafe in trials):
            tally.crashed.append(key)
    for key, text in silent.items():
        settled, later = (results[text, steps] for steps in LONGER)
        if not settled.error and not later.error and later.kept > settled.kept:
            tally.hidden.append(key)
    return tally


def main(python: str, *rest: str) -> bool:
    kind = rest[-1] if rest[-1] in GRAMMARS else "graph"
    if rest[0] == "holes":
        programs = written(holes(kind))
    else:
        programs = generated(range(int(rest[0]), int(rest[0]) + int(rest[1])), kind)
    print(tally := compare(python, programs, kind))
    return bool(tally.changed or tally.crashed or tally.hidden)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

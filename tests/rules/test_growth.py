"""In real TensorFlow, each page's bad example grows with its trip count and its good example does not."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import pytest

from tests.rules.pages import BAD, GOOD, example
from tests.support.forking import Answers, run_forked
from tfleaklint.catalogue import RULES

ALL, EAGER = ("1.15", "2.15", "latest"), ("2.15", "latest")


class Growth(NamedTuple):
    rule: str
    meter: str  # a function of tests/support/in_tensorflow/meters.py
    versions: tuple[str, ...]
    turns: tuple[int, int] = (2, 4)


class Setting(NamedTuple):
    """A rule about a setting, where nothing grows: the meter reads `bad` for the bad example and False for the good."""

    rule: str
    meter: str
    versions: tuple[str, ...]
    bad: bool | str = True
    turns: tuple[int] = (2,)


GROWTHS = [
    Growth("TFL101", "nodes", ALL),
    Growth("TFL102", "nodes", ALL),
    Growth("TFL103", "nodes", ALL),
    Growth("TFL104", "nodes", ("1.15",)),
    Growth("TFL105", "nodes", ALL),
    Growth("TFL201", "nodes", ("1.15",)),
    Growth("TFL202", "open_sessions", ALL),
    Growth("TFL203", "nodes", ("1.15",)),
    Growth("TFL203", "training_functions", EAGER),
    Growth("TFL204", "uncollected_models", ("1.15", "2.15")),
    Growth("TFL205", "dropped_sessions", ALL),
    Growth("TFL301", "elements_cached_in_memory", EAGER),
    Growth("TFL302", "elements_cached_in_memory", EAGER, turns=(20, 40)),
    Growth("TFL303", "stages", EAGER),
    Growth("TFL401", "traces", EAGER),
    Growth("TFL402", "traces", EAGER),
    Growth("TFL208", "traces", EAGER),
    Growth("TFL403", "traces", EAGER),
    Growth("TFL504", "forks", ("1.15",)),  # 2.15 idles for seconds after each epoch of a Sequence
]
# A rule that measures bytes needs no line here, unless its example does not leak on both eager releases.
BYTES_ON = {"TFL207": ("latest",), "TFL209": ALL, "TFL304": ("2.15",), "TFL604": ("2.15",)}
KEEPS = [
    Growth("TFL201", "heap", ("latest",)),
    Growth("TFL203", "heap", ("latest",), (2, 8)),
    *(
        Growth(code, "heap", BYTES_ON.get(code, EAGER), (2, 4) if code == "TFL207" else (10, 60))
        for code, rule in RULES.items()
        if rule.measure == "bytes" and code not in {case.rule for case in GROWTHS}
    ),
]
LEAST_BYTES = 3000
SETTINGS = [
    Setting("TFL106", "graph_accepts_ops", ALL),
    Setting("TFL501", "session_takes_all_memory", ALL),
    Setting("TFL502", "runtime_takes_all_memory", EAGER, "Physical devices cannot be modified after being initialized"),
    Setting("TFL503", "runtime_takes_all_memory", EAGER),
]


@cache
def readings(version: str) -> Answers:
    jobs = {
        f"{case.rule} {case.meter} {section} {turns}": [
            example(case.rule, section).with_turns(turns),
            case.meter,
            turns,
        ]
        for case in (*GROWTHS, *KEEPS, *SETTINGS)
        if version in case.versions
        for section in (BAD, GOOD)
        for turns in case.turns
    }
    return run_forked(version, "meters.measure", jobs)


def read(case: Growth | Setting, version: str, section: str) -> list[int | str]:
    return [readings(version)[f"{case.rule} {case.meter} {section} {turns}"] for turns in case.turns]


def on_each_version(cases: list[Growth] | list[Setting]) -> pytest.MarkDecorator:
    pairs = [pytest.param(case, version, id=f"{case.rule}-{version}") for case in cases for version in case.versions]
    return pytest.mark.parametrize(("case", "version"), pairs)


def test_every_rule_about_a_program_is_run() -> None:
    assert {case.rule for case in (*GROWTHS, *KEEPS, *SETTINGS)} == set(RULES) - {"TFL901"}


@on_each_version(GROWTHS)
def test_only_the_bad_example_grows(case: Growth, version: str) -> None:
    bad, good = read(case, version, BAD), read(case, version, GOOD)
    assert all(isinstance(count, int) for count in bad + good), bad + good
    assert int(bad[1]) - int(bad[0]) >= case.turns[1] - case.turns[0]
    assert good[0] == good[1]


@on_each_version(KEEPS)
def test_only_the_bad_example_keeps_memory(case: Growth, version: str) -> None:
    turns = case.turns[1] - case.turns[0]
    bad, good = ((more - fewer) / turns for fewer, more in (read(case, version, each) for each in (BAD, GOOD)))
    assert bad > LEAST_BYTES
    assert good < bad / 4


@on_each_version(SETTINGS)
def test_only_the_good_example_has_its_setting(case: Setting, version: str) -> None:
    assert read(case, version, BAD) == [case.bad]
    assert read(case, version, GOOD) == [False]

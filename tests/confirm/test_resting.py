"""When the probe rests, and that the program cannot tell. The governor's clock is made up, so no load matters."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable

import pytest

from tests.confirm.helpers import write
from tests.confirm.test_probe import PACKAGE, installed
from tfleaklint.confirm.probe.governor import Beat, Governor

BEATS = 2000


def followed(
    resident: Callable[[int], int] = lambda _: 0, *, cost: float = 0.5, turns: int = 10, needed: bool = False
) -> list[bool]:
    """For each beat of 25 ms, whether the code was followed. `cost` is the share of the time that this takes."""
    beat = Beat(0.0, 0.0, 0, 0, resident(0), needed)
    governor, states = Governor(beat), []
    for number in range(BEATS):
        states.append(not governor.rests)
        spent, counted = beat.cost + 0.025 * cost * states[-1], beat.seasoned_turns + turns * states[-1]
        beat = Beat(beat.work + 0.025, spent, counted, 0, resident(number), needed)
        governor.hear(beat)
    return states


@pytest.mark.parametrize(
    "resident",
    [lambda _: 0, lambda n: (n % 3 == 1) * n * 10**5, lambda n: (n > 500) * 10**7],
    ids=["level", "passing tensors", "one step up"],
)
def test_a_level_loop_is_followed_for_a_small_share_to_its_end(resident):
    states = followed(resident)
    assert sum(states) * 0.5 / BEATS < 0.03
    assert any(states[-100:])


@pytest.mark.parametrize("case", [{"cost": 0.01}, {"turns": 0}, {"needed": True}, {"resident": lambda n: n * 10**5}])
def test_what_is_cheap_young_flagged_or_growing_is_always_followed(case):
    assert all(followed(**case)[100:])


def test_a_leak_that_comes_once_an_epoch_ends_the_rests():
    assert all(followed(lambda n: n // 100 * 10**7)[210:])


def test_the_pauses_of_set_up_are_not_taken_for_epochs():
    governor = Governor(Beat(0.0, 0.0, 0, 0, 0, False))
    for beat in range(1, 200):
        governor.hear(Beat(beat * 0.025, 0.0, 0, 0, beat // 40 * 10**7, False))
    for beat in range(1, 5):
        governor.hear(Beat(5 + beat * 0.025, beat * 0.0125, 128 + beat * 10, 0, 4 * 10**7, False))
    assert governor.rests


@pytest.mark.parametrize("version", ["3.6", "3.8", "3.11", "3.13"])
def test_lines_are_true_during_a_rest_and_turns_are_counted_after_it(folder, version):
    write(
        folder / "main.py",
        """\
        import sys
        from probe import loops
        from probe.following import follower
        def lines():
            while True:
                pass
                yield sys._getframe().f_lineno, sys._getframe(1).f_lineno
                yield sys._getframe().f_lineno, sys._getframe(1).f_lineno
        def main():
            source = lines()
            follower.start(sys._getframe())
            for turn in range(30):
                if turn in (10, 20):
                    (follower.rest if turn == 10 else follower.wake)()
                assert next(source) == (7, 15)
                assert next(source) == (8, 16)
            follower.stop()
        main()
        print(*sorted(loop.turns for loop in loops.all_loops))
        """,
    )
    variables = {**os.environ, "PYTHONPATH": str(PACKAGE)}
    done = subprocess.run([installed(version), "main.py"], env=variables, capture_output=True, text=True)
    assert (done.stderr, done.stdout) == ("", "19 20\n")


def test_an_errand_that_is_asked_for_during_another_does_not_hang_the_program(folder):
    write(
        folder / "main.py",
        """\
        import _thread, ctypes, sys, time
        from probe import tracing
        recover, errands = tracing._recover, []
        def interrupted(frame):
            if not errands:
                tracing.keep_watch()
            errands.append(recover(frame))
        def main():
            tracing._recover = interrupted
            tracing.start(sys._getframe())
            _thread.start_new_thread(tracing.keep_watch, ())
            while not errands:
                time.sleep(0.01)
            tracing.stop()
        main()
        print("done")
        """,
    )
    variables = {**os.environ, "PYTHONPATH": str(PACKAGE)}
    done = subprocess.run([installed("3.11"), "main.py"], env=variables, capture_output=True, text=True, timeout=60)
    assert (done.stderr, done.stdout) == ("", "done\n")

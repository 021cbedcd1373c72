"""Which courses of memory count as growth, on series whose truth is known."""

from __future__ import annotations

import random

import pytest

from tfleaklint.confirm.process_record import Reading
from tfleaklint.confirm.trends import trend_of

KB, MB = 1000, 1000_000


def readings(turns, heap, *, resident=None, reserved=None, device=None, cpu=lambda turn: turn, spacing=32):
    """At the turns on which the probe would read."""
    turn, series = 1, []
    while turn <= turns:
        meters = [meter and round(300 * MB + meter(turn)) for meter in (heap, resident, reserved, device)]
        series.append(Reading(turn / 100, turn, 0, True, turn / 100, cpu(turn) / 100, *meters))
        turn += max(1, turn // spacing)
    return series


@pytest.mark.parametrize("seed", range(20))
def test_a_leak_is_measured_through_warm_up_noise_and_one_large_block(seed):
    chance = random.Random(seed)
    turns, rate = chance.choice([40, 400, 40_000]), chance.choice([30 * KB, 250 * KB, 15 * MB])
    jump = chance.randrange(turns)

    def heap(turn):
        return rate * (turn + chance.uniform(0, 1)) + 50 * MB * min(turn, 5) + 40 * MB * (turn > jump)

    trend = trend_of(readings(turns, heap))
    assert trend.grows
    assert trend.rate == pytest.approx(rate, rel=0.25)


@pytest.mark.parametrize("spacing", [14, 32])
def test_no_sawtooth_grows_once_it_has_fallen_twice(spacing):
    for period in (3, 7, 20, 21, 64, 100):
        for turns in range(max(20, 2 * period + 2), 900, 7):
            series = readings(turns, lambda turn, period=period: turn % period * 256 * KB, spacing=spacing)
            assert not trend_of(series).grows, (period, turns)


@pytest.mark.parametrize(
    "heap",
    [
        lambda turn: 32 * turn,
        lambda turn: 2 * KB * turn + 5 * MB * min(turn, 30),
        lambda turn: 256 * KB * min(turn, 100),
        lambda turn: 256 * KB * min(turn, 330),
        lambda turn: 40 * MB * (turn > 250),
    ],
    ids=["a float a step", "warm-up", "a buffer", "a buffer that fills late", "one late block"],
)
def test_these_are_level(heap):
    trend = trend_of(readings(400, heap))
    assert trend.is_level and not trend.grows


def test_a_cache_that_misses_ever_more_rarely_is_not_called_a_leak_or_level():
    trend = trend_of(readings(400, lambda turn: 200 * MB * (1 - 0.99**turn)))
    assert not trend.grows and not trend.is_level


def test_a_few_turns_that_swing_acquit_nothing():
    assert not trend_of(readings(4, lambda turn: 800 * KB * turn + 2 * MB * (turn % 2))).can_tell
    assert trend_of(readings(4, lambda turn: 8 * KB * turn)).can_tell
    brief = trend_of(readings(8, lambda turn: 30 * KB * turn))
    assert not brief.grows and not brief.is_level


def test_a_trickle_counts_once_it_has_added_up():
    assert not trend_of(readings(400, lambda turn: 2 * KB * turn)).grows
    assert trend_of(readings(40_000, lambda turn: 2 * KB * turn)).grows


def test_resident_memory_counts_only_if_the_loop_took_it():
    def rising(turn):
        return 768 * KB * turn

    hidden = trend_of(readings(400, lambda turn: 37 * KB * turn, resident=rising, reserved=rising))
    assert (hidden.meter, round(hidden.rate / KB)) == ("resident", 768)
    scattered = trend_of(readings(100, lambda _: 0, resident=rising, reserved=rising))
    assert (scattered.meter, scattered.grows) == ("heap", False)
    assert trend_of(readings(1000, lambda _: 0, resident=rising, reserved=rising)).grows
    touched = trend_of(readings(400, lambda _: 0, resident=rising, reserved=lambda _: 0))
    assert (touched.meter, touched.grows) == ("heap", False)


def test_device_memory_counts():
    trend = trend_of(readings(100, lambda _: 0, device=lambda turn: 4 * MB * turn))
    assert (trend.meter, trend.grows, round(trend.rate / MB)) == ("device", True, 4)


def test_what_the_collector_has_not_seen_proves_nothing():
    series = [each._replace(collected=False) for each in readings(100, lambda turn: MB * turn)]
    assert not trend_of(series).grows


def test_turns_that_went_uncounted_do_not_raise_the_rate():
    series = readings(400, lambda turn: 30 * KB * turn + 100 * MB * (turn // 50))
    trend = trend_of([each._replace(stretch=each.turn // 50) for each in series])
    assert trend.rate == pytest.approx(30 * KB)


def test_time_that_grows_is_told_from_a_busy_spell():
    assert trend_of(readings(60, lambda _: 0, cpu=lambda turn: turn * turn)).slows
    gentle = trend_of(readings(40, lambda _: 0, cpu=lambda turn: 30 * turn + turn * turn / 4))
    assert gentle.slows_a_little and not trend_of(readings(40, lambda _: 0)).slows_a_little
    assert not trend_of(readings(60, lambda _: 0, cpu=lambda turn: turn + 2 * max(turn - 30, 0))).slows

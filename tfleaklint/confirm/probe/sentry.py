"""A thread beside the program. It hears the order to stop, and rests and wakes the probe as the governor says."""

import _thread
import sys
import time

from . import events, graphs, inspection, journal, lines, loops, memory, meter, stopping
from .following import follower
from .governor import SEASONED_TURNS, Beat, Governor

_BEAT_SECONDS, _RESTING_BEAT_SECONDS = 0.025, 0.06
_LISTEN_SECONDS = 0.1
"""Each call to the system takes the interpreter's lock from the program once more."""

_sleep = time.sleep
_on_duty = False
_nodes = 0


def _beat() -> Beat:
    global _nodes
    nodes_before, _nodes = _nodes, graphs.nodes_built()
    is_building = _nodes > nodes_before and not journal.is_full()
    turns = sum(loop.turns for loop in loops.all_loops if loop.turns >= SEASONED_TURNS)
    is_inspecting = not all(each.is_forsaken() for each in inspection.active[:])
    is_needed = stopping.requested or bool(lines.unfinished) or is_inspecting or is_building
    cost = events.count * follower.EVENT_SECONDS
    return Beat(meter.work(), cost, turns, loops.latest_level, memory.resident()[0] or 0, is_needed)


def _patrol() -> None:
    governor = Governor(_beat())
    began = reported = listened = journal.now()
    while _on_duty and not sys.is_finalizing():
        _sleep(_RESTING_BEAT_SECONDS if governor.rests else _BEAT_SECONDS)
        now = journal.now()
        if now - listened > _LISTEN_SECONDS:
            listened = now
            stopping.listen()
        rested = governor.rests
        governor.hear(_beat())
        if governor.rests != rested:
            (follower.rest if governor.rests else follower.wake)()
        follower.keep_watch()
        if now - reported > max(0.25, (now - began) / 32):
            reported = now
            journal.write("pulse", journal.cpu_now(), memory.resident()[0])


def _guarded_patrol() -> None:
    try:
        _patrol()
    except Exception:  # The interpreter is being torn down.
        return


def start() -> None:
    global _on_duty
    _on_duty = True
    _thread.start_new_thread(_guarded_patrol, ())  # Unknown to `threading`, so that no one waits for it or counts it.


def stop() -> None:
    global _on_duty
    _on_duty = False

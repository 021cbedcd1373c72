"""A stop leaves the user's files whole, and says what was done to them."""

from __future__ import annotations

import sys

import pytest

from tests.confirm.helpers import write
from tfleaklint.confirm import ConfirmOptions, confirm, process

# Nearly all of a turn is spent with the file open, or between its two files.
SAVER = """\
    import sys, time
    name, step = sys.argv[1], 0
    while True:
        step += 1
        for part in ("weights", "index"):
            with open(f"{name}.{part}", "w") as file:
                for row in range(5):
                    print(step, file=file, flush=True)
                    time.sleep(0.003 + int(name) / 5000)
"""
LAUNCHER = """\
    import os, subprocess, sys, time
    savers = [subprocess.Popen([sys.executable, "saver.py", str(number)]) for number in range(20)]
    while len(os.listdir()) < 42:
        time.sleep(0.05)
"""


def stopped(folder, timeout=2.0):
    result = confirm([], [], ConfirmOptions("main.py", sys.executable, timeout))
    assert result.errors == ()
    return result.notes


def interrupt_when(condition, monkeypatch):
    def has_ended(_):
        if condition():
            raise KeyboardInterrupt
        return False

    monkeypatch.setattr(process.Supervised, "has_ended", property(has_ended))


def test_a_checkpoint_survives_twenty_stops_of_twenty(folder, monkeypatch):
    write(folder / "saver.py", SAVER)
    write(folder / "main.py", LAUNCHER, "savers[0].wait()\n")
    interrupt_when(lambda: len(list(folder.glob("*.index"))) == 20, monkeypatch)
    notes = stopped(folder, 120)
    for number in range(20):
        weights, index = ((folder / f"{number}.{part}").read_text().split() for part in ("weights", "index"))
        assert weights == index == weights[:1] * 5 != []
    assert any(note.startswith("It created 0.index, 0.weights, ") and note.endswith("32 more.") for note in notes)


def test_a_log_is_flushed_and_no_handler_runs(folder, tmp_path_factory, monkeypatch):
    elsewhere = tmp_path_factory.mktemp("elsewhere").resolve() / "note"
    write(folder / "old", "1")
    write(folder / "stale", "")
    program = f"""\
        import os, time
        open({str(elsewhere)!r}, "w").close()
        with open("old", "a") as file:
            file.write("2")
        os.remove("stale")
        log = open("log", "w")
        try:
            while True:
                log.write("a whole line\\n")
                time.sleep(0.02)
        finally:
            open("saved-on-exit", "w")
    """
    write(folder / "main.py", program)
    interrupt_when((folder / "log").exists, monkeypatch)
    notes = stopped(folder, 120)
    assert set((folder / "log").read_text().splitlines(keepends=True)) == {"a whole line\n"}
    assert notes[1:6] == (
        "It was stopped with 1 file open from turn to turn, flushed but not closed.",
        "It created log.",
        "It changed old.",
        "It deleted stale.",
        f"It wrote {elsewhere}.",
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_kill_is_the_last_resort_and_is_named(folder, monkeypatch):
    program = """\
        import re, signal
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        open("begun", "w").close()
        re.match("(a*)*b", "a" * 100)
    """
    write(folder / "main.py", program)
    monkeypatch.setattr(process, "PATIENCE_SECONDS", 0.3)
    interrupt_when((folder / "begun").exists, monkeypatch)
    assert any("did not stop in time, and was killed" in note for note in stopped(folder, 120))

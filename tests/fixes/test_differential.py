"""A seeded slice of the differential test; `python -m tests.fixes.differential` runs any number."""

import os

import pytest

from tests.fixes.differential import compare, generated, holes, written
from tests.support.interpreters import tensorflow_python


@pytest.mark.skipif(not hasattr(os, "fork"), reason="each program needs a process of its own")
@pytest.mark.parametrize(("kind", "version", "count"), [("graph", "1.15", 20), ("eager", "latest", 8)])
def test_no_fix_changes_breaks_or_silences_a_generated_program(kind, version, count):
    tally = compare(tensorflow_python(version), generated(range(count), kind), kind)
    assert (tally.changed, tally.crashed, tally.hidden) == ([], [], [])
    assert tally.edited + tally.edited_further >= tally.programs / 3
    assert tally.fail_unfixed <= tally.programs / 5


@pytest.mark.skipif(not hasattr(os, "fork"), reason="each program needs a process of its own")
@pytest.mark.parametrize(("kind", "version"), [("graph", "1.15"), ("eager", "latest")])
def test_no_program_that_a_fix_once_broke_is_broken(kind, version):
    tally = compare(tensorflow_python(version), written([e for e in holes(kind) if e.expected == "broke"]), kind)
    assert (tally.changed, tally.crashed, tally.hidden, tally.fail_unfixed) == ([], [], [], 0)
    assert tally.found == tally.programs

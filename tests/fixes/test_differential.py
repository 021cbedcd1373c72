"""A seeded slice of the differential test; `python -m tests.fixes.differential` runs any number."""

import os

import pytest

from tests.fixes.differential import compare, generated, holes, written
from tests.support.interpreters import tensorflow_python


@pytest.mark.skipif(not hasattr(os, "fork"), reason="each program needs a process of its own")
@pytest.mark.parametrize(("kind", "version", "count"), [("graph", "1.15", 20), ("eager", "latest", 8)])
def test_no_fix_changes_breaks_or_silences_a_program(kind, version, count):
    """Generated programs, and those that a fix once broke, share one start of TensorFlow."""
    once_broken = written([each for each in holes(kind) if each.expected == "broke"])
    tally = compare(tensorflow_python(version), generated(range(count), kind) | once_broken, kind)
    assert (tally.changed, tally.crashed, tally.hidden, tally.fail_unfixed) == ([], [], [], 0)
    assert tally.without_finding.isdisjoint(once_broken)
    assert tally.edited + tally.edited_further >= tally.programs / 3

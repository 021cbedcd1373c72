"""A seeded slice of the differential test; `python -m tests.fixes.differential` runs any number."""

from tests.fixes.differential import compare
from tests.support.interpreters import tensorflow_python


def test_generated_programs_print_the_same_after_the_safe_fix() -> None:
    tally = compare(tensorflow_python("1.15"), range(25))
    assert (tally.changed, tally.crashed) == ([], [])
    assert tally.edited >= tally.programs / 3
    assert tally.fail_unfixed <= tally.programs / 10

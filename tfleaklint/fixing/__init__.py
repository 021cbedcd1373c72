"""Applies the fixes that findings carry, shows them as diffs, and writes them safely."""

from tfleaklint.fixing.change import Change
from tfleaklint.fixing.rounds import FixOutcome, fix_files
from tfleaklint.fixing.writing import WriteError

__all__ = ["Change", "FixOutcome", "WriteError", "fix_files"]

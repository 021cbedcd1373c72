"""Applies the fixes that findings carry, shows them as diffs, and writes them safely."""

from tfleaklint.fixes.applying.change import Change
from tfleaklint.fixes.applying.rounds import FixOutcome, fix_files
from tfleaklint.fixes.applying.writing import WriteError

__all__ = ["Change", "FixOutcome", "WriteError", "fix_files"]

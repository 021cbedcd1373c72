"""Turns a user's file into a Python 3 `ast`, and maps positions and edits back to the user's bytes."""

from tfleaklint.source.errors import EditError
from tfleaklint.source.model import Source
from tfleaklint.source.reader import read_source

__all__ = ["EditError", "Source", "read_source"]

"""The ways in which this package fails."""

from __future__ import annotations


class EditError(Exception):
    """Edits that cannot be applied to a file as it is."""


class UnreadableError(Exception):
    """Why a file or cell cannot be checked. The line counts from 1 and the column from 0, in characters."""

    def __init__(self, cause: str, line: int = 1, column: int = 0) -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line
        self.column = column

    @classmethod
    def at_offset(cls, cause: str, text: str, offset: int) -> UnreadableError:
        before = text[:offset].replace("\r\n", "\n").replace("\r", "\n")
        return cls(cause, before.count("\n") + 1, len(before) - before.rfind("\n") - 1)


class OpaqueError(UnreadableError):
    """Not even the file's words can be seen, so nothing shows that it has no part in a TensorFlow program."""


class PastLimitError(UnreadableError):
    """Too large or too deep, in whatever dialect it is read."""

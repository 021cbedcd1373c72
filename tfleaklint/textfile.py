"""Reads the project's own text files (settings, baselines) however an editor saved them."""

from __future__ import annotations

import codecs

from tfleaklint.errors import UsageError

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)


def read_bytes(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from None


def decode(data: bytes, path: str) -> str:
    """The text, without a byte order mark and with "\\n" line ends."""
    encoding = next((name for marks, name in _MARKS if data.startswith(marks)), "utf-8")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}: line {line} is not valid {encoding.upper()}; save the file as UTF-8") from None
    if "\0" in text:
        raise UsageError(f"{path}: holds NUL bytes, so it is not UTF-8 text; save the file as UTF-8")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def as_written(path: str) -> str:
    """A path from the system as a text file would spell it, even where the locale is ASCII."""
    return path if path.isascii() else path.encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")


def comparable(name: str) -> str:
    """macOS may store an accented letter as two characters, where a keyboard types one."""
    if name.isascii():
        return name
    from unicodedata import normalize

    return normalize("NFC", name)

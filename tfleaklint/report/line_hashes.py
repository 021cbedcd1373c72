"""The fingerprint by which GitHub's code scanning follows an alert from one commit to the next.

A line's hash is a polynomial in 37, modulo 2**64, over the 100 UTF-16 code units from its start on, with spaces and
tabs left out and every line end as one line feed. U+FFFF ends the file, and zeros follow it. Lines that share a hash
are numbered from 1.
"""

from __future__ import annotations

import re
import struct
from collections import Counter
from operator import mul

_WINDOW = 100
_MODULUS = 2**64
_WEIGHTS = [pow(37, exponent, _MODULUS) for exponent in reversed(range(_WINDOW))]
_UNITS = struct.Struct(f"<{_WINDOW}H")


def line_hashes(content: bytes | str) -> list[str]:
    """One for each line. GitHub reads every file as UTF-8, whatever its encoding, and counts a byte order mark."""
    text = content if isinstance(content, str) else content.decode(errors="replace")
    text = re.sub(r"\r\n?", "\n", text).replace(" ", "").replace("\t", "") + "\uffff"
    starts = [0, *(line_end.end() for line_end in re.finditer("\n", text))]
    copies: Counter[int] = Counter()
    hashes = []
    for start in starts:
        window = text[start : start + _WINDOW].ljust(_WINDOW, "\0").encode("utf-16-le", "surrogatepass")
        value = sum(map(mul, _UNITS.unpack_from(window), _WEIGHTS)) % _MODULUS
        copies[value] += 1
        hashes.append(f"{value:x}:{copies[value]}")
    return hashes

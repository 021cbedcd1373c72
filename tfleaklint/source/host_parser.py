"""The parser of the Python that we run on, with its failures put in our terms."""

from __future__ import annotations

import ast
import gc
import sys
import warnings

from tfleaklint.source.errors import PastLimitError, UnreadableError
from tfleaklint.source.limits import check_before_host

_FILENAME = "<tfleaklint>"
_GRAMMAR = min(sys.version_info[:2], (3, 13))
"""Later grammar goes to libcst on every host, so that t-strings and Python 2's `except E, e` read alike on all."""


def parse_with_host(code: str) -> ast.Module:
    check_before_host(code)
    # The user's invalid escapes are not ours to warn of. Unlike `catch_warnings`, a filter is safe among threads.
    warnings.filterwarnings("ignore", module=_FILENAME)
    # A tree has no cycles, yet the collector would walk it again and again as it grows.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return ast.parse(code, _FILENAME, feature_version=_GRAMMAR)
    except SyntaxError as error:
        cause = error.msg if error.msg.startswith("invalid syntax") else f"invalid syntax: {error.msg}"
        line, column = error.lineno or 1, max((error.offset or 1) - 1, 0)
        raise UnreadableError(cause, line, column) from None
    except (RecursionError, MemoryError):
        raise PastLimitError("the code is nested too deeply for Python's parser") from None
    except ValueError as error:
        raise UnreadableError(f"invalid syntax: {error}") from None
    finally:
        if was_collecting:
            gc.enable()

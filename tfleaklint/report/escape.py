"""Keeps text from a user's files inert: a linted repository must not be able to drive a terminal or a CI runner."""

from __future__ import annotations

import re

_CONTROLS = "\x00-\x08\x0a-\x1f\x7f-\x9f"
_LINE_BREAKS_AND_BIDI = "\u2028-\u202e\u2066-\u2069"
_UNDECODED_BYTES = "\ud800-\udfff"
_ACTIVE = re.compile(f"[{_CONTROLS}{_LINE_BREAKS_AND_BIDI}{_UNDECODED_BYTES}]")
# GitHub's and Azure's runners obey `##[command]` and `##vso[command]` anywhere in a line of a log.
_RUNNER_COMMAND = re.compile(r"(##(?:vso)?)\[")


def visible(text: str) -> str:
    """One line, with control characters spelled as Python spells them."""
    return text if text.isprintable() else _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)


def inert(text: str) -> str:
    """`visible`, and safe to print in a CI log, at the start of a line too."""
    text = _RUNNER_COMMAND.sub(r"\1\\x5b", visible(text))
    return text.replace("::", "\\x3a:", 1) if text.lstrip().startswith("::") else text


def dump_json(document: object) -> str:
    """JSON that is as safe to print as `inert` text, and still decodes to the exact strings."""
    import json

    return _RUNNER_COMMAND.sub(r"\1\\u005b", json.dumps(document, indent=2)).replace("\x7f", "\\u007f") + "\n"

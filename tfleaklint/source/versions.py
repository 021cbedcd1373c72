"""The TensorFlow version that a notebook, or a script exported from one, asks for."""

from __future__ import annotations

import re

from tfleaklint.requirements import is_build, pins_in, release_of

# Colab turns magics into comments when it exports a script.
_MAGIC_IN_CELL = re.compile(r"^[ \t]*%?[ \t]?tensorflow_version[ \t]+([12])\b", re.MULTILINE)
_MAGIC_IN_SCRIPT = re.compile(r"^[ \t]*(?:# +)?%tensorflow_version[ \t]+([12])\b", re.MULTILINE)
# nbconvert turns them into calls.
_EXPORTED = re.compile(
    r"""^[ \t]*get_ipython\(\)\.(?:system|magic|run_line_magic)\(u?(['"])(?:(\w+)\1, *\1)?(.*)\1\)""", re.MULTILINE
)
_COMMAND = re.compile(r"^[ \t]*(?:[!%]|pip|conda)(?:.*\\\n)*.*", re.MULTILINE)
_INSTALL = re.compile(r"\binstall\b")
_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s;&\\]+)""")


def requested_tensorflow(text: str, *, is_notebook: bool) -> str | None:
    text = _EXPORTED.sub(lambda call: f"%{call[2] + ' ' if call[2] else ''}{call[3]}", text)
    chosen = (_MAGIC_IN_CELL if is_notebook else _MAGIC_IN_SCRIPT).findall(text)
    installed = _installed(text)
    # The magic puts its own copy ahead of whatever pip installed.
    if chosen and not (installed and installed.startswith(chosen[-1])):
        return str(chosen[-1])
    return installed


def _installed(text: str) -> str | None:
    """The last command that settles TensorFlow's version counts; failing that, what Keras's implies."""
    commands = [command.partition(" #")[0] for command in _COMMAND.findall(text) if _INSTALL.search(command)]
    pins = [[pin for word in _WORD.findall(command) for pin in pins_in("".join(word))] for command in commands]
    pins.sort(key=lambda each: any(map(is_build, each)))
    return next(filter(None, map(release_of, reversed(pins))), None)

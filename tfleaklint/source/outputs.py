"""What a notebook's stored outputs show of the Python and the TensorFlow that it last ran on."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from tfleaklint.requirements import AT_MOST, OLD_BACKEND

_INSTALLED_FILE = re.compile(r"/lib/python(\d)\.(\d+)/(?:site|dist)-packages\b")
_WHEEL = re.compile(r"-cp(\d)(\d+)-cp\d+m?u?-")
_CONFLICT = re.compile(r"""; python_version ?< ?["']3\.(\d\d?)["'], but you have""")
_ASKS_FOR_RELEASE = re.compile(r"\b(?:tf|tensorflow)\.(?:__version__|version\.VERSION)")
_NUMBER = r"([12]\.\d\d?)\.\d[\w.+-]*"
_LABELLED = re.compile(rf"^(?:using )?(?:tf|tensorflow)[ :=]*(?:version)?[ :=]*{_NUMBER}\s*?$", re.I | re.MULTILINE)
_BARE = re.compile(rf"^'?{_NUMBER}'?\s*?$", re.MULTILINE)
_BUILD = r"tensorflow(?:[-_][cg]pu)?"
_FROM_PIP = re.compile(
    rf"(?:already satisfied: {_BUILD}(?![\w-]).{{,500}}\(|Successfully installed (?:.{{,5000}} )?{_BUILD}-){_NUMBER}"
)
_KERAS_2_PROGRESS = re.compile(r"==\] - \d+s \d+[mu]?s/step")
_KERAS_3_PROGRESS = "━━━━━━━━━━━━━━━━━━━━\x1b[0m\x1b[37m\x1b[0m \x1b[1m"
_LAST_WITH_KERAS_2 = "2.15"
_ON_THEANO = "Using Theano backend."


class Run(NamedTuple):
    """A cell's code, and the text of its outputs."""

    code: str
    printed: str


def python_in(runs: Iterable[Run]) -> str:
    """A warning, a traceback or pip's output names an installed file or a wheel, and with that the Python."""
    matches = (pattern.search(run.printed) for run in runs for pattern in (_INSTALLED_FILE, _WHEEL))
    return next((f"{found[1]}.{found[2]}" for found in matches if found), "")


def newest_python_in(runs: Iterable[Run]) -> str:
    """pip reports a conflict only for a requirement whose marker holds."""
    return next((f"3.{int(found[1]) - 1}" for run in runs if (found := _CONFLICT.search(run.printed))), "")


def release_in(runs: list[Run]) -> str:
    """As `release_of` words it. What was imported counts before what pip found, and a later cell first."""
    imported = [release for run in runs for release in _printed_releases(run)]
    if found := imported or [each for run in runs if "install" in run.code for each in _FROM_PIP.findall(run.printed)]:
        release = found[-1]
    elif any(_KERAS_2_PROGRESS.search(run.printed) for run in runs):
        is_mixed = any(_KERAS_3_PROGRESS in run.printed for run in runs)
        release = "" if is_mixed else AT_MOST + _LAST_WITH_KERAS_2
    else:
        release = ""
    return release + OLD_BACKEND * any(_ON_THEANO in run.printed for run in runs if "import" in run.code)


def _printed_releases(run: Run) -> list[str]:
    if not run.printed or not _ASKS_FOR_RELEASE.search(run.code):
        return []
    bare = _BARE.findall(run.printed)
    # Beside another library's version, a number by itself may be either's.
    is_alone = len(bare) == 1 and "__version__" not in _ASKS_FOR_RELEASE.sub("", run.code)
    return _LABELLED.findall(run.printed) or (bare if is_alone else [])

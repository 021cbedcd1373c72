"""What a project shows of its TensorFlow outside its requirements: in prose, by its Python, by its environment."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tfleaklint.knowledge import last_release_on, releases_in_nvidia_image
from tfleaklint.requirements import Pin, is_build, pins_in, pins_of

_NUMBER = r"[12]\.\d+"
_MENTION = re.compile(
    rf"""tensorflow(?:[-_][cg]pu)?(?:\]\([^)\s]*\))?(?:[\s*`:(-]|version|v(?=\d))*
    (?P<operator>[<>~=]=?|≥)?[\s*]*
    (?P<versions>{_NUMBER}(?:\.\d+)?(?:(?:\s*[,/-]\s*|\s+(?:and|or|to)\s+){_NUMBER}(?:\.\d+)?)*)
    (?P<later>\+|\s+(?:and|or)\s+(?:later|newer|higher|greater|above|up|the\s+(?:newest|latest)))?""",
    re.IGNORECASE | re.VERBOSE,
)
_PYTHON = re.compile(r"\s*(?:-\s*python\s*==?\s*|FROM\s+(?:\S*/)?python:|python-)?([23]\.\d+)(?![\d,<>])")
_NEW_ENVIRONMENT = re.compile(r"(?:conda|mamba) create\b.{,200}?\spython==?([23]\.\d+)")
_INSTALL = re.compile(r"(?:pip3?|conda|mamba) install\b[^`\r\n#]*")
_NVIDIA_IMAGE = re.compile(r"(?:nvidia/tensorflow:|tensorflow:ngc-)(\d\d\.\d\d)-tf([12])")
_KERAS = re.compile(r"keras[\s*`:(=]*(?:version\s*|v)?(0(?=\.\d\.\d)|[1-9])\.\d", re.IGNORECASE)
_REQUIRED = re.compile(r"""^[ \t"'-]*(keras|theano)(?![\w-])""", re.IGNORECASE | re.MULTILINE)


def in_readmes(texts: Iterable[str]) -> list[Pin]:
    """The release that they name. Several are those that were tried, and set no upper limit."""
    named: list[tuple[str, bool]] = []
    for mention in (each for text in texts for each in _MENTION.finditer(text)):
        operator = mention["operator"] or ""
        for version in () if operator.startswith("<") else re.findall(rf"(?<![\d.]){_NUMBER}", mention["versions"]):
            # People write "TensorFlow 2.0" for any release since.
            named.append((version, operator.startswith((">", "~", "≥")) or bool(mention["later"]) or version == "2.0"))
    is_one = len(set(named)) == 1
    return _any_of(f"={version}" if is_one and not is_open else f">={version}" for version, is_open in named)


def in_commands(texts: Iterable[str]) -> list[Pin]:
    """What the commands in these READMEs or shell scripts install. One that takes any release says nothing."""
    words = (word for text in texts for command in _INSTALL.findall(text) for word in command.split())
    pins = [pin for word in words for pin in pins_in(word.strip("\"';")) if is_build(pin)]
    return [pin._replace(conditional=True) for pin in pins]


def from_nvidia_images(texts: Iterable[str]) -> list[Pin]:
    """Their tags give a month, and the major version."""
    tags = (tag for text in texts for tag in _NVIDIA_IMAGE.findall(text))
    return _any_of(releases_in_nvidia_image(month) if major == "2" else "<2" for month, major in tags)


def from_new_environments(texts: Iterable[str]) -> list[Pin]:
    """The releases that run on the Python which a `conda create` asks for."""
    return from_pythons(python for text in texts for python in _NEW_ENVIRONMENT.findall(text))


def is_on_theano(lists: list[str], readmes: Iterable[str]) -> bool:
    """Whether Keras is required with Theano and no TensorFlow, or is named in a version 0, which chose Theano."""
    if any("tensorflow" in text.lower() for text in lists):
        return False
    required = {name.lower() for text in lists for name in _REQUIRED.findall(text)}
    return required == {"keras", "theano"} or {each for text in readmes for each in _KERAS.findall(text)} == {"0"}


def in_comments(texts: Iterable[str]) -> list[Pin]:
    """A requirement that is commented out, as it often is where TensorFlow is installed by other means.

    One for version 1 is more likely left over from before a port.
    """
    comments = (line.strip() for text in texts for line in text.splitlines() if line.lstrip().startswith("#"))
    pins = (pin for comment in comments for pin in pins_in(comment.lstrip("#").partition("#")[0]))
    return [pin._replace(conditional=True) for pin in pins if is_build(pin) and pin.specifier.startswith("==2.")]


def from_metadata(texts: Iterable[str]) -> list[Pin]:
    """The builds of TensorFlow among these installed distributions."""
    from email.parser import HeaderParser

    headers = map(HeaderParser().parsestr, texts)
    pins = (pin for each in headers for pin in pins_in(f"{each['Name']}=={each['Version']}"))
    return [pin._replace(conditional=True) for pin in pins if is_build(pin)]


def from_pythons(texts: Iterable[str]) -> list[Pin]:
    """The releases that run on the Pythons in these conda files, Dockerfiles or files of a version alone."""
    lines = (line for text in texts for line in text.splitlines())
    lasts = [last_release_on(found[1]) for found in map(_PYTHON.match, lines) if found]
    return _any_of(f"<={last}.99" if last else "" for last in lasts)


def _any_of(constraints: Iterable[str]) -> list[Pin]:
    return [pin for each in constraints for pin in pins_of("tensorflow", each, conditional=True)]

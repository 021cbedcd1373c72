"""The TensorFlow release that some requirements mean, however pip, conda or Poetry spell them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from tfleaklint.knowledge import distributions

Release = tuple[int, int]
Releases = frozenset[Release]

AT_MOST, GUESSED_FROM = "<=", "?"
OLD_BACKEND = "+theano"
"""Ends a guess, where Keras seems not to run on TensorFlow at all."""
_LAST_MINORS = {0: 12, 1: 15, 2: 60}
_LAST_KERAS_MINORS = {**_LAST_MINORS, 3: 60}
_PATCHES = 6
_NAME = re.compile(r"(?:[\w/-]+::)?([A-Za-z][\w.-]*)\s*(.*)", re.DOTALL)
_WHEEL = re.compile(r"(?:^|[/\\])([A-Za-z][\w.]*)-(\d[\w.]*)[^/\\]*\.whl\b")
_EXACT = re.compile(r"(\d+)\.(\d+)")
_CLAUSE = re.compile(r"([<>=!~^]*)\s*(\d[\w.*+!-]*)")


class Pin(NamedTuple):
    """A requirement of one of the distributions that tell the release."""

    name: str
    specifier: str
    """As PEP 440 has it."""
    conditional: bool = False
    """True for one of several alternatives, as under a marker. No marker is evaluated: any machine may be meant."""


def _known(name: str) -> str | None:
    name = re.sub(r"[-_.]+", "-", name).lower()
    return name if name in distributions() else None


def pins_in(requirement: str) -> list[Pin]:
    """Of one requirement, as pip or conda takes it. Nothing for another distribution, or for what is no requirement."""
    requirement = requirement.strip()
    if (wheel := _WHEEL.search(requirement)) and (name := _known(wheel[1])):
        return [Pin(name, f"=={wheel[2]}", ";" in requirement)]
    match = _NAME.match(requirement)
    if match is None or (name := _known(match[1])) is None:
        return []
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        parsed = Requirement(requirement)
    except InvalidRequirement:
        # conda may name a build after the version.
        constraint = re.sub(r"(?<=[\w*])(?:=|\s+(?=[A-Za-z])).*", "", match[2])
        return pins_of(name, constraint) if re.match(r"[<>=!~\d]", constraint) else []
    return [Pin(name, str(parsed.specifier), parsed.marker is not None)]


def pins_of(name: str, constraint: str, *, conditional: bool = False) -> list[Pin]:
    """Of a name and its versions, as Poetry, Pipenv, conda or a lock file gives them."""
    known = _known(name)
    if known is None:
        return []
    choices = re.split(r"\|+", constraint)
    specifiers = (",".join(_as_pep_440(*clause) for clause in _CLAUSE.findall(choice)) for choice in choices)
    return [Pin(known, specifier, conditional or len(choices) > 1) for specifier in specifiers]


def _as_pep_440(operator: str, version: str) -> str:
    plain = re.sub(r"\.?(?:\*|\.x\b).*", "", version)
    if operator in ("^", "~"):
        kept = plain.split(".")[: 1 if operator == "^" else 2]
        return f">={plain},=={'.'.join(kept)}.*"
    if operator in ("", "=", "==", "!="):
        is_prefix = plain != version or (operator in ("", "=") and plain.replace(".", "").isdigit())
        return f"{'!=' if operator == '!=' else '=='}{plain}{'.*' * is_prefix}"
    return operator + plain


def is_build(pin: Pin) -> bool:
    """Whether it is TensorFlow itself, from whatever vendor."""
    return distributions()[pin.name] is None


def release_of(*sources: Iterable[Pin]) -> str | None:
    """Such as "1", "2", "2<=2.10" or "2.15": as much as the pins settle. Each source is a list of its own."""
    return _in_words(_settled(sources))


def narrowed(sources: Iterable[Iterable[Pin]], *hints: list[Pin]) -> str | None:
    """As `release_of`, with each hint that does not contradict what is known."""
    releases = _settled(sources)
    for hinted in map(_allowed, hints):
        releases = releases & hinted or releases or hinted
    return _in_words(releases)


def likely_and_certain(release: str) -> tuple[str, str]:
    """A release with its guess, and without. They are the same where nothing is guessed."""
    likely, guess, certain = release.partition(GUESSED_FROM)
    return likely, certain if guess else likely


def with_guess(known: str | None, shown: str) -> str:
    """A project's release, with what one of its files shows as the guess. That overrules another guess, and no pin."""
    if not shown:
        return known or ""
    likely, certain = likely_and_certain(known or "")
    allowed = _meant(shown.removesuffix(OLD_BACKEND))
    releases = _meant(likely.removesuffix(OLD_BACKEND)) & allowed or _meant(certain) & allowed
    if not releases or len(_meant(certain)) == 1:
        return known or ""
    guessed = (_in_words(releases) or "") + OLD_BACKEND * (OLD_BACKEND in likely + shown and min(releases) < (2, 0))
    return certain if guessed == certain else f"{guessed}{GUESSED_FROM}{certain}"


def _meant(words: str) -> Releases:
    """The reverse of `_in_words`."""
    if exact := _EXACT.match(words):
        return frozenset([(int(exact[1]), int(exact[2]))])
    major, _, newest = words.partition(AT_MOST)
    last = max(_meant(newest)) if newest else max(_LAST_MINORS.items())
    every = ((each, minor) for each, last_minor in _LAST_MINORS.items() for minor in range(last_minor + 1))
    return frozenset(each for each in every if each <= last and major in ("", str(max(each[0], 1))))


def _settled(sources: Iterable[Iterable[Pin]]) -> Releases:
    lists = [list(source) for source in sources]
    builds = _agreed(_allowed([pin for pin in pins if is_build(pin)]) for pins in lists)
    implied = _agreed(_allowed([pin for pin in pins if not is_build(pin)]) for pins in lists)
    return builds & implied or builds or implied


def _in_words(releases: Releases) -> str | None:
    if len(releases) == 1 and min(releases) >= (1, 0):
        return "{}.{}".format(*min(releases))
    # What came before 1.0 builds graphs as that does.
    majors = {max(major, 1) for major, _ in releases}
    major, newest = str(min(majors)) if len(majors) == 1 else "", max(releases, default=(0, 0))
    is_capped = newest[0] == 2 and newest[1] < _LAST_MINORS[2]
    return major + "{}{}.{}".format(AT_MOST, *newest) * is_capped or None


def _allowed(pins: list[Pin]) -> Releases:
    alternatives = frozenset().union(*(_releases(pin.name, pin.specifier) for pin in pins if pin.conditional))
    return _agreed([alternatives, *(_releases(pin.name, pin.specifier) for pin in pins if not pin.conditional)])


def _agreed(claims: Iterable[Releases]) -> Releases:
    """What all allow or, where they contradict each other, what any does."""
    made = list(filter(None, claims))
    return frozenset.intersection(*made) or frozenset.union(*made) if made else frozenset()


@cache
def _releases(name: str, specifier: str) -> Releases:
    needs = distributions()[name]
    if needs is None:
        return _matching(specifier)
    rest = _matching(specifier, of_keras=True)
    found: set[Release] = set()
    for own, tensorflow in needs.items():
        if covered := rest & _matching(own, of_keras=True):
            rest -= covered
            found |= _matching(tensorflow)
    return frozenset(found | {release for release in rest if release[0] in _LAST_MINORS})


@cache
def _matching(specifier: str, *, of_keras: bool = False) -> Releases:
    """The major and minor numbers of the versions that a specifier allows."""
    from packaging.specifiers import InvalidSpecifier, SpecifierSet
    from packaging.version import InvalidVersion, Version

    try:
        clauses = SpecifierSet(specifier)
        named = [Version(each.version.removesuffix(".*")) for each in clauses if each.operator[0] not in "<!"]
    except (InvalidSpecifier, InvalidVersion):
        return frozenset()
    last_minors = _LAST_KERAS_MINORS if of_keras else _LAST_MINORS
    usual = (
        Version(f"{major}.{minor}.{patch}")
        for major, last in last_minors.items()
        for minor in range(last + 1)
        for patch in range(_PATCHES)
    )
    return frozenset((each.major, each.minor) for each in clauses.filter([*named, *usual], prereleases=True))

"""Turns codes, prefixes and rule names into the set of rules that are on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from string import digits

from tfleaklint.catalogue import CATALOGUE, OWN_PREFIX, RULES
from tfleaklint.errors import UsageError, suggestion

DEFAULT_CODES = frozenset(code for code, rule in RULES.items() if not rule.opt_in)
CODE_OF_NAME = {rule.name: code for code, rule in RULES.items()}


def prefix_of(selector: str) -> str:
    """The prefix of codes that a code, prefix or name stands for. That of `ALL` is empty."""
    upper = selector.upper()
    if upper == "ALL":
        return ""
    if code := CODE_OF_NAME.get(selector.lower().replace("_", "-")):
        return code
    if any(code.startswith(upper) and len(upper) >= len(code.rstrip(digits)) for code in RULES):
        return upper
    raise UsageError(f"unknown rule `{selector}`{_nearest(upper)}")


def _nearest(selector: str) -> str:
    if CATALOGUE.failures:
        return f"; {CATALOGUE.failures[0]}"
    number = selector.lstrip(OWN_PREFIX)
    if number.isdecimal() and len(number) == 3 and number.isascii():
        # All codes look alike as text, so numbers tell the nearest one better.
        own = (code for code in RULES if code.startswith(OWN_PREFIX))
        return f"; did you mean `{min(own, key=lambda code: abs(int(code[3:]) - int(number)))}`?"
    return suggestion(selector, [*RULES, *CODE_OF_NAME, "ALL"]) or "; `tfleaklint --explain ALL` lists the rules"


def codes_under(prefixes: Iterable[str]) -> frozenset[str]:
    wanted = tuple(prefixes)
    return frozenset(code for code in RULES if code.startswith(wanted))


def refine(codes: frozenset[str], on: Sequence[str], off: Sequence[str]) -> frozenset[str]:
    """Switch prefixes on and off. The longer prefix wins, and `off` wins a tie."""
    switches = [(prefix, True) for prefix in on] + [(prefix, False) for prefix in off]
    for prefix, switched_on in sorted(switches, key=lambda switch: len(switch[0])):
        codes = codes | codes_under([prefix]) if switched_on else codes - codes_under([prefix])
    return codes

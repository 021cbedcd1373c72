"""The rules: one module for each, or for a close family. `catalogue` finds them. See docs/plugins.md for this API."""

from tfleaklint.facts import Place, RepeatedCall
from tfleaklint.rules.base import Replacement, Rule

__all__ = ["Place", "RepeatedCall", "Replacement", "Rule"]

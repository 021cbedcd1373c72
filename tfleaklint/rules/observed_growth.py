"""Growth that only a run saw. `confirm` makes these findings."""

from tfleaklint.facts import Fact
from tfleaklint.rules.base import Rule


class ObservedGrowth(Rule[Fact]):
    code, name, fact = "TFL105", "observed-growth", None

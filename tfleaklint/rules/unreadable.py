"""A file or cell that could not be checked. There is no tree to visit, so the reader makes these findings."""

from tfleaklint.facts import Fact
from tfleaklint.findings import UNREADABLE
from tfleaklint.rules.base import Rule


class Unreadable(Rule[Fact]):
    code, name, fact = UNREADABLE, "unreadable", None

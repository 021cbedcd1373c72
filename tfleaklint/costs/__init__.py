"""What each thing that a loop can do costs on each release of TensorFlow, as measured by `tools/costs`.

Rules take their severity, words, advice and fixes from here, and never test a version themselves:

    costs = program.costs.given("model-trained")      # in a rule, `self.context.costs`
    if cost := costs.cost("model-trained"):
        cost.leaks, format_bytes(cost.bytes), format_seconds(cost.seconds)
    costs.cures("model-trained", "clear-session")      # False from 2.14 to 2.19
    costs.first_cure("metric", "reset-state", "reset-states")      # whichever this release has
    costs.has("clear-session-collects")
    costs.differs(lambda other: other.cures("model-trained", "clear-session"))      # "on TensorFlow 2.14 to 2.19"

docs/versions.md lists every mechanism, cure and trait by name. A name that the table lacks raises KeyError.
"""

from tfleaklint.costs.lookup import Costs, costs_on
from tfleaklint.costs.measurements import Cost, Release
from tfleaklint.costs.units import format_bytes, format_seconds
from tfleaklint.costs.weighing import Toll, weigh

__all__ = ["Cost", "Costs", "Release", "Toll", "costs_on", "format_bytes", "format_seconds", "weigh"]

"""The one whole-program analysis: an abstract run of the program, which leaves a trace for the rules to query."""

from tfleaklint.analysis.program import Program, analyse

__all__ = ["Program", "analyse"]

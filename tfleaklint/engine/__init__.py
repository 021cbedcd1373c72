"""The one `check()` behind every front end: which programs to analyse, where, and what can be reused."""

from tfleaklint.engine.checker import Checker, Options, Outcome

__all__ = ["Checker", "Options", "Outcome"]

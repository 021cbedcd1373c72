"""Finds, fixes and proves leaks in TensorFlow programs.

`check` checks paths, `check_source` checks a string, and `fix_source` returns a string with its leaks fixed.
`watch` measures a block of a running program.
"""

from tfleaklint.version import __version__

TYPE_CHECKING = False  # Type checkers go by the name, and importing `typing` would slow every start.
if TYPE_CHECKING:
    from tfleaklint.api import check, check_source, fix_source
    from tfleaklint.confirm.inside import WatchReport, watch
    from tfleaklint.errors import InternalError, UsageError
    from tfleaklint.findings import Edit, Finding, Fix, Span, Step

__all__ = [
    "Edit",
    "Finding",
    "Fix",
    "InternalError",
    "Span",
    "Step",
    "UsageError",
    "WatchReport",
    "__version__",
    "check",
    "check_source",
    "fix_source",
    "watch",
]


def load_ipython_extension(shell: object) -> None:
    """For `%load_ext tfleaklint`."""
    from tfleaklint.magic import register

    register(shell)


if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name in ("watch", "WatchReport"):
            from tfleaklint.confirm import inside

            return getattr(inside, name)
        from tfleaklint import api, errors, findings

        return next(getattr(module, name) for module in (api, errors, findings) if hasattr(module, name))

    def __dir__():
        return __all__

"""The `tfleaklint` command."""

from __future__ import annotations

import gc
import os
import sys

_INTERRUPTED = 130


def main() -> None:
    # The engine collects what it drops. Any other collection, the last one too, would only walk the live trees.
    gc.disable()
    # The imports are inside the `try` because they are most of a short run, and Ctrl-C may land in them.
    try:
        status = _run_guarded(sys.argv[1:])
    except KeyboardInterrupt:
        status = _INTERRUPTED
    gc.freeze()
    sys.exit(status)


def _run_guarded(argv: list[str]) -> int:
    from tfleaklint.cli.arguments import parse
    from tfleaklint.cli.command import run
    from tfleaklint.cli.terminal import prepare_streams, say_error
    from tfleaklint.errors import UsageError

    prepare_streams()
    try:
        return run(parse(argv))
    except UsageError as error:
        say_error(str(error))
    except Exception as error:
        if os.environ.get("TFLEAKLINT_DEBUG"):
            raise
        say_error(f"internal error: {type(error).__name__}: {error} (TFLEAKLINT_DEBUG=1 shows the traceback)")
    return 2

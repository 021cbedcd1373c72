"""`tfleaklint-lsp`: the language server, on standard input and output."""

from __future__ import annotations

import sys

from tfleaklint.version import __version__

_USAGE = (
    "Usage: tfleaklint-lsp [--version]\n\nThe language server of tfleaklint. An editor starts it, and talks to it on \
standard input and output."
)


def main() -> None:
    # Other arguments are passed over, since editors add their own, such as --stdio.
    if {"-h", "--help"} & set(sys.argv):
        print(_USAGE)
    elif {"-V", "--version"} & set(sys.argv):
        print(f"tfleaklint-lsp {__version__}")
    else:
        from tfleaklint.lsp.server import server

        server.start_io()

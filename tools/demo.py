"""Installs tfleaklint under .envs/ and lints the programs in examples/. Arguments go to tfleaklint."""

from __future__ import annotations

import subprocess
import sys

from environments import ROOT, development, exit_with, say

FOUND_SOMETHING = 1


def main() -> int:
    python = development()
    command = python.with_name("tfleaklint" + python.suffix)
    arguments = ["examples", "--output-format", "full", *sys.argv[1:]]
    say(f"$ tfleaklint {' '.join(arguments)}\n")
    status = subprocess.call([str(command), *arguments], cwd=ROOT)
    say(f"\nTo check your own code: {command} PATH")
    # The examples leak on purpose, so findings mean that the demonstration worked.
    return 0 if status == FOUND_SOMETHING else status


if __name__ == "__main__":
    exit_with(main)

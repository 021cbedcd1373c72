"""Checks the project's own style and types."""

from __future__ import annotations

import subprocess

from environments import ROOT, development, exit_with, say

CHECKS = ("ruff check", "ruff format --check", "mypy --strict")


def main() -> int:
    python = str(development())
    failed = [check for check in CHECKS if subprocess.call([python, "-m", *check.split()], cwd=ROOT)]
    if failed:
        say(f"failed: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    exit_with(main)

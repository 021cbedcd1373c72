"""Keeps the table of costs, and the pages that show it. Run it from the project's root, as `python -m tools.costs`."""

from __future__ import annotations

import argparse
from pathlib import Path

from tools.costs import pages, releases
from tools.costs.measuring import TABLE, measure
from tools.environments import ENVIRONMENTS, exit_with


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.costs", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("pages", help="fill the marked blocks of the docs and the rule pages from the table")
    run = commands.add_parser("measure", help="run the programs, and merge their costs into the table (Linux only)")
    run.add_argument(
        "releases",
        nargs="*",
        default=releases.NAMES,
        metavar="RELEASE[=PYTHON]",
        help=f"{', '.join(releases.NAMES)}, which are installed if need be, or any name with an interpreter; all by "
        "default",
    )
    run.add_argument("--only", action="append", metavar="PATTERN", help="programs or traits, as in 'model-trained*'")
    run.add_argument("--missing", action="store_true", help="only the rows that the table lacks; resumes a run")
    run.add_argument("--table", type=Path, default=TABLE, help="the folder to merge the results into")
    run.add_argument("--environments", type=Path, default=ENVIRONMENTS, help="where further releases are installed")
    run.add_argument("--verbose", action="store_true", help="show what the programs print and raise")
    arguments = parser.parse_args()
    for release in getattr(arguments, "releases", ()):
        if "=" not in release and release not in releases.NAMES:
            run.error(f"no recipe for {release}; give its interpreter, as {release}=PYTHON")
    return arguments


def main() -> int:
    arguments = _arguments()
    if arguments.command == "pages":
        pages.update()
        return 0
    for release in arguments.releases:
        name, _, given = release.partition("=")
        python = Path(given) if given else releases.interpreter(name, arguments.environments.absolute())
        tf_keras = name.endswith(releases.TF_KERAS)
        options = {"missing": arguments.missing, "verbose": arguments.verbose, "table": arguments.table}
        measure(python, arguments.only or ["*"], tf_keras=tf_keras, **options)
    return 0


exit_with(main)

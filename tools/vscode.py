"""Type-checks and tests the VS Code extension, and packages it as editors/vscode/tfleaklint.vsix. It needs Node.js 20.

`--browser` then installs that file in real VS Code and drives it, which needs Linux, Chromium, and either code-server
or micromamba. `--browser --screenshot` also renews the picture in the docs.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from environments import ENVIRONMENTS, ROOT, SetupError, exit_with, installer, notice, run, say, tensorflow

FOLDER = ROOT / "editors" / "vscode"
OLDEST_NODE = 20
# Whatever its flags say, code-server calls its marketplace and a telemetry host. So it gets a loopback and no more.
OFFLINE = ("sh", "-c", 'ip link set lo up && exec "$@"', "sh")


def _program(name: str) -> str:
    if found := shutil.which(name):
        return found
    raise SetupError(f"{name} is not installed")


def _install_packages() -> None:
    version = run(_program("node"), "--version")
    if int(version.lstrip("v").partition(".")[0]) < OLDEST_NODE:
        raise SetupError(f"Node.js {version} is older than {OLDEST_NODE}")
    run(_program("npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=FOLDER)


def _code_server() -> str:
    folder = ENVIRONMENTS / "code-server"
    if not shutil.which("code-server") and not (folder / "bin" / "code-server").exists():
        say("Setting up .envs/code-server ...")
        channel = ("--override-channels", "--channel", "conda-forge")
        run(_program("micromamba"), "create", "--yes", "--prefix", folder, *channel, "code-server")
    return shutil.which("code-server") or str(folder / "bin" / "code-server")


def _test_in_browser(screenshot: bool) -> int:
    with tempfile.TemporaryDirectory() as tools:
        variables = {
            **os.environ,
            "CHROMIUM": _program("chromium"),
            "CODE_SERVER": _code_server(),
            # On a Python that is too old for tfleaklint, as many users' is.
            "TENSORFLOW_PYTHON": str(tensorflow("1.15")),
            "SCREENSHOT": str(ROOT / "docs" / "vscode.png") if screenshot else "",
            "TFLEAKLINT_BIN": str(Path(tools, "bin")),
        }
        places = {"UV_TOOL_DIR": tools, "UV_TOOL_BIN_DIR": variables["TFLEAKLINT_BIN"]}
        run(installer(), "tool", "install", "--reinstall-package", "tfleaklint", ".", env={**os.environ, **places})
        unshare = [_program("unshare"), "--net", *(["--map-root-user"] if os.geteuid() else [])]
        return subprocess.call([*unshare, *OFFLINE, "npm", "run", "test:browser"], cwd=FOLDER, env=variables)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--browser", action="store_true")
    parser.add_argument("--screenshot", action="store_true")
    arguments = parser.parse_args()
    try:
        _install_packages()
    except SetupError as error:
        return notice(f"the VS Code extension was not built: {error}")
    for script in ("check", "test", "package"):
        if status := subprocess.call([_program("npm"), "run", "--silent", script], cwd=FOLDER):
            return status
    return _test_in_browser(arguments.screenshot) if arguments.browser else 0


if __name__ == "__main__":
    exit_with(main)

"""Runs the tests that depend on the system on Windows's Python, under Wine. Arguments go to pytest.

It needs x86-64 Linux with Wine, micromamba and GNU ld. Under CI=true, as root, it installs Debian's Wine itself.
"""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from environments import ENVIRONMENTS, ROOT, SetupError, environment, exit_with, in_ci, installer, notice, run

FOLDER = ENVIRONMENTS / "windows"
PYTHON = Path("python/python.exe")
VERSION = "3.10"
TESTS = "tests/platforms tests/lsp/test_folders.py"
TEST_TOOLS = ("editables", "flake8", "hatchling", "pytest", "pytest-lsp")
# libcst's parser gets its random numbers from a library that Wine 8 lacks. This one forwards the call to an older name.
RANDOM_LIBRARY = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
VARIABLES = {
    **{name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "VIRTUAL_ENV"))},
    "WINEPREFIX": str(FOLDER / "wine"),
    "WINEDEBUG": "-all",
    # Otherwise Wine offers to download Mono and Gecko, writes to the desktop's menu, and holds a crash in a debugger.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
    "WINEPATH": f"Z:{FOLDER / 'python' / 'Library' / 'bin'}",
    "LC_ALL": "C.UTF-8",
}


def _install_wine() -> None:
    if shutil.which("wine"):
        return
    if not (in_ci() and os.geteuid() == 0 and shutil.which("apt-get")):
        raise SetupError("Wine is not installed")
    run("apt-get", "update")
    run("apt-get", "install", "--yes", "--no-install-recommends", "wine", "wine64")


def _make_drive(folder: Path) -> None:
    _install_wine()
    run("wine", "winecfg", "/v", "win10", env=VARIABLES)
    library = folder / "wine/drive_c/windows/system32/bcryptprimitives.dll"
    if not library.exists():
        exports = folder / "bcryptprimitives.def"
        exports.write_text(RANDOM_LIBRARY, encoding="ascii")
        run("ld", "-m", "i386pep", "--dll", "--entry", "0", "-o", library, exports)


def _make_python(home: Path, pins: Path) -> None:
    channel = ("--override-channels", "--channel", "conda-forge", "--platform", "win-64")
    run("micromamba", "create", "--yes", "--prefix", home, *channel, f"python={VERSION}")
    # Here conda lays pip out for Linux, in a folder that Wine could not tell from Lib.
    shutil.rmtree(home / "lib", ignore_errors=True)
    target = ("--python", sys.executable, "--python-platform", "windows", "--python-version", VERSION)
    wanted = ("--constraint", pins, "--requirement", "pyproject.toml", *TEST_TOOLS)
    run(installer(), "pip", "install", *target, "--target", home / "Lib/site-packages", *wanted)


def _make(folder: Path, pins: Path) -> None:
    folder.mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(_make_drive, folder), pool.submit(_make_python, folder / "python", pins)]
    for job in jobs:
        job.result()
    # Only pip itself, on Windows, makes the tfleaklint.exe that users get.
    pip = next(folder.glob("python/Lib/ensurepip/_bundled/pip-*.whl")) / "pip"
    in_place = ("--no-index", "--no-deps", "--no-build-isolation", "--editable", ".")
    run("wine", folder / PYTHON, f"Z:{pip}", "install", *in_place, env=VARIABLES)


def windows_python() -> Path:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise SetupError("Wine is used only on x86-64 Linux")
    if not shutil.which("micromamba"):
        raise SetupError("micromamba, which fetches Python for Windows, is not installed")
    python = environment("windows", _make, ROOT / "pyproject.toml", pins="dev", python=PYTHON)
    _install_wine()  # The environment may have outlived it.
    return python


def main() -> int:
    try:
        python = windows_python()
    except SetupError as error:
        return notice(f"the Windows tests were skipped: {error}")
    command = ["wine", str(python), "-m", "pytest", "-p", "no:cacheprovider", "-o", f"testpaths={TESTS}", *sys.argv[1:]]
    # Under Wine, Python does not start with a file for one of its streams.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=ROOT, env=VARIABLES, **pipes) as tests:
        for line in tests.stdout:
            print(line.decode(errors="replace").rstrip(), flush=True)
    return tests.returncode


if __name__ == "__main__":
    exit_with(main)

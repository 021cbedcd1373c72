"""Sets up what the tests need, three TensorFlows included, and runs them. Arguments go to pytest."""

from __future__ import annotations

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from environments import (
    ROOT,
    TENSORFLOW_PYTHONS,
    SetupError,
    activated,
    development,
    exit_with,
    in_ci,
    installer,
    say,
    tensorflow,
)


def set_up_tensorflows() -> list[str]:
    """Installs each version that TFLEAKLINT_TEST_PYTHONS does not supply, and returns those that could not be."""
    supplied = {item.partition("=")[0].strip() for item in os.environ.get("TFLEAKLINT_TEST_PYTHONS", "").split(",")}
    installer()  # before the threads, which all need it
    with ThreadPoolExecutor() as pool:
        jobs = {version: pool.submit(tensorflow, version) for version in TENSORFLOW_PYTHONS if version not in supplied}
    missing = []
    for version, job in jobs.items():
        try:
            job.result()
        except SetupError as error:
            if in_ci():
                raise SetupError(f"CI needs TensorFlow {version}: {error}") from error
            say(f"warning: cannot install TensorFlow {version}: {error}")
            missing.append(version)
    return missing


def main() -> int:
    python = development()
    missing = set_up_tensorflows()
    command = [str(python), "-m", "pytest", "-n", "2", "--dist", "loadfile", *sys.argv[1:]]
    status = subprocess.call(command, cwd=ROOT, env=activated(python))
    for version in missing:
        say(f"warning: the tests on TensorFlow {version} were skipped, since it could not be installed (see above)")
    return status


if __name__ == "__main__":
    exit_with(main)

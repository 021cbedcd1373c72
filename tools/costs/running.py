"""Starts the worker in a release's interpreter, and reads its records."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from subprocess import PIPE
from typing import Any

from tools.environments import SetupError

WORKER = Path(__file__).parent / "in_tensorflow" / "worker.py"
ENVIRONMENT = {
    "PYTHONMALLOC": "malloc",  # so that Python's small objects count too
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",  # cached free chunks would count as in use
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "",
    "CUDA_VISIBLE_DEVICES": "-1",
    "KERAS_BACKEND": "tensorflow",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def records(
    python: str | Path,
    patterns: Sequence[str],
    done: Callable[[dict[str, Any]], dict[str, Any]],
    *,
    tf_keras: bool = False,
    verbose: bool = False,
) -> Iterator[dict[str, Any]]:
    """The release's versions, then the titles of all programs, then a result for each one that a pattern matches.

    `done` is given the versions, and answers with the rows to leave out.
    """
    environment = {**os.environ, **ENVIRONMENT, "TF_USE_LEGACY_KERAS": str(int(tf_keras))}
    command = [str(python), str(WORKER), *patterns]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        errors = None if verbose else log
        with subprocess.Popen(command, env=environment, stdin=PIPE, stdout=PIPE, stderr=errors, text=True) as worker:
            assert worker.stdin is not None and worker.stdout is not None
            for record in map(json.loads, worker.stdout):
                if "tensorflow" in record:
                    print(json.dumps(done(record)), file=worker.stdin, flush=True)
                yield record
        if worker.returncode:
            log.seek(0)
            raise SetupError(f"the measurement failed in {python}:\n{log.read()[-2000:]}")

"""Starts the probe in every Python process of the watched program, whose PYTHONPATH begins with this folder.

The program may launch any interpreter, so this file must compile on Python 2 too.
"""

import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


def _step_aside():  # type: () -> None
    """Leave sys.path as it would have been, and run the sitecustomize that this one hides."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        pass
    finally:
        sys.modules.setdefault("sitecustomize", this)


def _start_probe(plan):  # type: (str) -> None
    # Loaded by path, under a name of its own: tfleaklint is not installed beside the user's TensorFlow.
    from importlib.util import module_from_spec, spec_from_file_location

    name = "_tfleaklint_probe"
    spec = spec_from_file_location(name, os.path.join(os.path.dirname(HERE), "probe", "__init__.py"))
    if spec and spec.loader:
        sys.modules[name] = probe = module_from_spec(spec)
        spec.loader.exec_module(probe)
        probe.start(plan)


if __name__ == "sitecustomize":
    try:
        _step_aside()
    finally:
        if sys.version_info >= (3, 6) and "TFLEAKLINT_PLAN" in os.environ:
            _start_probe(os.environ["TFLEAKLINT_PLAN"])

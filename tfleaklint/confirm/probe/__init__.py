"""The part of --confirm that lives in the user's interpreter. It reports what happens, and judges nothing.

It may use only the standard library of Python 3.6, and only relative imports. Its state is global, so each watch
loads a copy of its own.
"""

import atexit
import json
import os
import re
import sys
import threading
from types import FrameType, ModuleType
from typing import Any, Dict, List, Optional, Tuple

from . import (
    datasets,
    eager,
    graphs,
    inspection,
    journal,
    lines,
    loops,
    meter,
    patching,
    resources,
    sentry,
    stacks,
    stopping,
)
from .following import follower
from .imports import ImportWatcher, Patch

_TF = r"tensorflow(_core)?\.python\."
_KERAS = rf"({_TF}keras|keras|tf_keras)(\.src)?\."


def _announce(tensorflow: ModuleType) -> None:
    version = str(getattr(tensorflow, "__version__", "of unknown version"))
    journal.write("tensorflow", version)
    journal.after_fork.append(lambda: journal.write("tensorflow", version))


_PATCHES: List[Tuple[str, str, Patch]] = [
    (_TF + r"framework\.ops", "ops", graphs.patch_graph),
    (_TF + r"client\.session", "runs", graphs.patch_runs),
    (_TF + r"client\.session", "sessions", resources.patch_sessions),
    (_TF + r"framework\.func_graph", "traces", resources.patch_tracing),
    (_TF + r"eager\.(def_function|polymorphic_function\.polymorphic_function)", "functions", resources.patch_function),
    (_TF + r"data\.ops\.dataset_ops", "datasets", datasets.patch_datasets),
    (_KERAS + r"(engine\.training|models\.model)", "models", resources.patch_model),
    (_KERAS + r"(engine\.training(_v1)?|trainers\.trainer)", "compiles", resources.patch_compile),
    (_KERAS + r"backend(\.tensorflow_backend|\.common\.global_state)?", "clears", resources.patch_clear),
    (_KERAS + r"callbacks(\.callbacks|\.callback_list)?", "keras loops", eager.patch_callbacks),
    (_TF + r"framework\.ops", "holders", eager.patch_tensors),
    (_TF + r"eager\.context", "holders", eager.patch_context),
    (_TF + r"eager\.(tape|record)", "holders", eager.patch_tapes),
    (_TF + r"ops\.resource_variable_ops", "holders", eager.patch_variables),
    (_TF + r"ops\.script_ops", "holders", eager.patch_py_function),
    (_TF + r"data\.ops\.dataset_ops", "holders", eager.patch_generators),
    (_TF + r"autograph\.pyct\.origin_info", "autograph", eager.patch_source_maps),
    (r"(tf_)?keras", "keras", lambda _: None),
    (r"tensorflow", "tensorflow", _announce),
]


def start(plan_path: str) -> None:
    """Watch this process from its start to its end, for the runner."""
    try:
        with open(plan_path, encoding="utf-8") as file:
            plan = json.load(file)
    except OSError:
        return  # The watch is over.
    if plan["stand_ins"]:
        from . import shell

        shell.install(plan["stand_ins"])
    stopping.obey(plan["stop"])
    stopping.before_exit.append(_report_totals)
    atexit.register(_exit)
    begin(plan, None)


def begin(plan: Dict[str, Any], frame: Optional[FrameType]) -> None:
    """`frame` is the user's, if the program is already running."""
    journal.begin(plan["journal"])
    stacks.checked_files.update(plan["files"])
    stacks.checked_names.update(map(os.path.basename, plan["files"]))
    stacks.packages.update(plan["packages"])
    datasets.suspect_caches.extend(plan["caches"])
    lines.watch(plan["lines"])
    watcher = ImportWatcher([(re.compile(name), feature, patch) for name, feature, patch in _PATCHES], frame is None)
    sys.meta_path.insert(0, watcher)
    patching.undo.append(lambda: sys.meta_path.remove(watcher))
    watcher.catch_up()
    patching.precede(threading.Thread, "start", stacks.note_origin)
    _follow_forks()
    if frame is not None:
        patching.undo.append(meter.set_aside_for_now())
    inspection.on_begin.append(follower.wake)
    sentry.start()
    follower.start(frame)


def end() -> None:
    """Leave the process as it was found."""
    _exit()
    while patching.undo:
        patching.undo.pop()()


def _report_totals() -> None:
    graphs.flush_all()
    loops.report_totals()


def _exit() -> None:
    follower.stop()  # The last destructors run after these modules have been emptied.
    sentry.stop()
    for inspector in inspection.active[:]:
        inspector.abandon()
    _report_totals()
    journal.end()


def _follow_forks() -> None:
    journal.after_fork.append(sentry.start)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=journal.forked)
    elif sys.platform != "win32":  # Python 3.6
        fork = os.fork

        def forking() -> int:
            pid = fork()
            if not pid:
                journal.forked()
            return pid

        patching.replace(os, "fork", forking)

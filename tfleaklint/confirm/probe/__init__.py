"""The part of --confirm that lives in the user's interpreter. It reports what happens, and judges nothing.

It may use only the standard library of Python 3.6, and only relative imports.
"""

import atexit
import builtins
import json
import re
import sys
from types import ModuleType

from . import datasets, graphs, journal, lines, resources, stacks
from .patching import ImportWatcher

_TF = r"tensorflow(_core)?\.python\."
_KERAS = rf"({_TF}keras|keras|tf_keras)(\.src)?\."


def start(plan_path: str) -> None:
    try:
        with open(plan_path, encoding="utf-8") as file:
            plan = json.load(file)
    except OSError:
        return  # The watch is over.
    journal.begin(plan["journal"])
    stacks.checked_files.update(plan["files"])
    datasets.suspect_caches.extend(plan["caches"])
    if plan["notebook"]:
        vars(builtins).setdefault("display", print)
    watcher = ImportWatcher()
    for pattern, feature, patch in (
        (_TF + r"framework\.ops", "ops", graphs.patch_graph),
        (_TF + r"client\.session", "runs", graphs.patch_runs),
        (_TF + r"client\.session", "sessions", resources.patch_sessions),
        (_TF + r"framework\.func_graph", "traces", resources.patch_tracing),
        (
            _TF + r"eager\.(def_function|polymorphic_function\.polymorphic_function)",
            "functions",
            resources.patch_function,
        ),
        (_TF + r"data\.ops\.dataset_ops", "datasets", datasets.patch_datasets),
        (_KERAS + r"(engine\.training|models\.model)", "models", resources.patch_model),
        (_KERAS + r"(engine\.training(_v1)?|trainers\.trainer)", "compiles", resources.patch_compile),
        (_KERAS + r"backend(\.tensorflow_backend|\.common\.global_state)?", "clears", resources.patch_clear),
        (r"(tf_)?keras", "keras", lambda _: None),
        (r"tensorflow", "tensorflow", _announce),
    ):
        watcher.after(re.compile(pattern), feature, patch)
    sys.meta_path.insert(0, watcher)
    stacks.follow_threads()
    journal.write("hello")
    atexit.register(journal.write, "exit")
    lines.watch(plan["lines"])


def _announce(tensorflow: ModuleType) -> None:
    journal.write("tensorflow", str(getattr(tensorflow, "__version__", "of unknown version")))

"""Brings every spelling of a TensorFlow or Keras name to one."""

from __future__ import annotations

import re
from functools import cache

from tfleaklint.knowledge.reader import rows

_PACKAGES = {
    "tensorflow": "tf",
    "tensorflow_core": "tf",
    "tf": "tf",
    "keras": "keras",
    "tf_keras": "keras",
    "tf_slim": "slim",
    "slim": "slim",
    "tensorflow_datasets": "tfds",
    "tensorflow_hub": "hub",
    "tensorflow_probability": "tfp",
}
# Applied in order, each to whole parts at the start of a name.
_PREFIXES = (
    (r"tf(?:\._api\.v[12])?(?:\.compat\.v[12])*", "tf"),
    (r"tf(?:\.python|\.contrib)?\.keras(?:\.python\.keras|\.api\.keras|\._impl\.keras)?", "keras"),
    (r"keras(?:\.src|\.api(?:\._v[12]\.keras)?|\._tf_keras\.keras)", "keras"),
    (r"keras\.backend\.(?:tensorflow_backend|common)", "keras.backend"),
    (
        r"keras\.layers\.(?:advanced_activations|convolutional|convolutional_recurrent|core|cudnn_recurrent|embeddings"
        r"|local|noise|normalization|pooling|recurrent|wrappers)",
        "keras.layers",
    ),
    (r"tfp(?:\.python)?\.distributions", "tf.contrib.distributions"),
    (r"tf\.contrib\.slim(?:\.python\.slim)?", "slim"),
    (r"slim(?:\.layers(?:\.layers)?|\.ops\.(?:variables|arg_scope))(?=\.\w)", "slim"),
)
# Where the things defined in Keras's inner packages are published.
_KERAS_HOMES = {
    "engine": ("keras.layers", "keras", "keras.models"),
    "saving": ("keras.models", "keras.saving"),
    "optimizer_v1": ("keras.optimizers",),
    "optimizer_v2": ("keras.optimizers", "keras.optimizers.schedules"),
    "legacy": ("keras.layers", "keras.backend"),
    "preprocessing": ("keras.preprocessing", "keras.utils"),
}


@cache
def _public() -> dict[str, frozenset[str]]:
    return {row[0]: frozenset(row[1:]) for row in rows("modules")}


@cache
def _private() -> dict[str, list[str]]:
    return {f"tf.{row[0]}": row for row in rows("private")}


@cache
def _private_members(module: str) -> dict[str, str]:
    """A member is listed as `name=public.path`, or bare when it is published as `tf.name`."""
    pairs = (member.partition("=") for member in _private().get(module, [])[1:])
    return {name: f"tf.{public or name}" for name, _, public in pairs}


def _from_private(name: str) -> str:
    parts = name.split(".")
    for end in range(len(parts) - 1, 2, -1):
        if public := _private_members(".".join(parts[:end])).get(parts[end]):
            return ".".join([public, *parts[end + 1 :]])
    return name


def _is_public_member(parts: list[str]) -> bool:
    return len(parts) == 3 and parts[2] in _public().get(".".join(parts[:2]), ())


def _from_inner_keras(name: str) -> str:
    parts = name.split(".")
    if len(parts) < 3 or ".".join(parts[:3]) in _public() or _is_public_member(parts):
        return name
    # The defined thing is the first class on the path, or else its last part.
    start = next((i for i, part in enumerate(parts) if part[:1].isupper()), len(parts) - 1)
    for home in _KERAS_HOMES.get(parts[1], (f"keras.{parts[1]}",)) if start > 1 else ():
        if parts[start] in _public().get(home, ()):
            return ".".join([home, *parts[start:]])
    return name


@cache
def canonical(dotted: str) -> str:
    """The name under which the tables know `dotted`, which starts at its import name or is canonical already."""
    package, dot, rest = dotted.partition(".")
    if package not in _PACKAGES:
        return dotted
    name = _PACKAGES[package] + dot + rest
    for pattern, replacement in _PREFIXES:
        name = re.sub(rf"^{pattern}(?=\.|$)", replacement, name)
    if name.startswith("keras."):
        return _from_inner_keras(name)
    if name.startswith(("tf.python.", "tf.contrib.")) and ".python." in name:
        return _from_private(name)
    return name


def exports(module: str, name: str) -> bool:
    """Whether `from module import *` binds `name`, in some version. `module` is canonical."""
    if ".python." in module:
        return name in _private_members(module)
    if module.startswith("keras.engine"):
        return canonical(f"{module}.{name}") != f"{module}.{name}"
    return name in _public().get(module, ())


@cache
def _signs() -> dict[str, int]:
    return {name: int(row[0]) for table in ("signs", "old_signs") for row in rows(table) for name in row[1:]}


@cache
def version_sign(dotted: str) -> int | None:
    """1 if `dotted`, as spelled in the source, exists only in TensorFlow 1; 2 if only in TensorFlow 2."""
    if dotted.startswith("keras.ops."):
        return 2
    if dotted.startswith("keras.backend.tensorflow_backend.") and dotted.endswith(("get_session", "set_session")):
        return 1  # Keras 2.3, the last with that module, refuses both on TensorFlow 2.
    package, *parts = dotted.split(".")
    if package != "tensorflow":
        return None
    prefixes = (".".join(parts[:end]) for end in range(1, len(parts) + 1))
    return next((_signs()[prefix] for prefix in prefixes if prefix in _signs()), None)

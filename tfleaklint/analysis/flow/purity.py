"""Calls outside TensorFlow that are known to give the same for the same, or at least to leave things alone."""

from __future__ import annotations

import ast
import sys

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.tree import SETTINGS, last_name, receiver
from tfleaklint.analysis.values import Instance, Mapping, Unknown


def words(text: str, prefix: str = "") -> frozenset[str]:
    return frozenset(prefix + word for word in text.split())


COPYING = words("list tuple dict set sorted range xrange", "builtins.") | words(
    "array zeros ones full eye arange linspace zeros_like ones_like identity concatenate stack vstack hstack copy tile",
    "numpy.",
)
ONE_PASS = words("zip map filter iter enumerate reversed", "builtins.")
_PURE = (
    COPYING
    | words("len int float bool str abs min max sum round pow zip enumerate reversed slice isinstance", "builtins.")
    | words("join basename dirname splitext", "os.path.")
    | words(
        "asarray reshape transpose expand_dims squeeze sqrt exp log log2 log10 prod sum mean max min abs ceil floor "
        "dot argmax argmin float16 float32 float64 int8 int16 int32 int64 uint8 shape ndim power square clip",
        "numpy.",
    )
)
_PURE_METHODS = words(
    "get_shape as_list astype reshape tolist transpose flatten copy format join startswith endswith lower upper strip "
    "items keys values get index count sum mean max min"
)
_LOOKING = words("print repr format type id hash any all", "builtins.")
_LOOKING_METHODS = words("run eval write add_summary append extend add")
_QUIET_METHODS = words(
    "append extend insert add update pop popleft clear remove sort setdefault write flush close add_summary split "
    "next_batch should_stop info debug warning error read readline encode decode item fill set_description"
)
_QUIET_PACKAGES = sys.stdlib_module_names | words("numpy scipy cv2 PIL matplotlib pandas sklearn skimage tqdm six gym")


def is_pure(code: Code, call: ast.Call) -> bool:
    if any(keyword.arg in ("out", "key") and not isinstance(keyword.value, ast.Lambda) for keyword in call.keywords):
        return False
    if name := code.library_name(call):
        fills_last = name.startswith("numpy.") and name not in COPYING and len(call.args) > _inputs_of(name)
        return (name in _PURE and not fills_last) or name.startswith("math.")
    owner = receiver(call)
    if owner is None or isinstance(code.value(owner), Instance) or code.function_called(call):
        return False
    value, method = code.value(owner), last_name(call)
    namesakes = code.definitions(method) if isinstance(value, Unknown) and method in _PURE_METHODS else []
    if any(isinstance(code.parent(each), ast.ClassDef) for each in namesakes):
        return False
    if method == "get":
        # A queue, a future and a web client have a `get` too.
        return isinstance(value, Mapping) or (bool(call.args) and SETTINGS.fullmatch(last_name(owner)) is not None)
    return method in _PURE_METHODS


def copies(code: Code, call: ast.AST) -> bool:
    return code.library_name(call) in COPYING and all(each.arg != "copy" for each in getattr(call, "keywords", ()))


def _inputs_of(function: str) -> int:
    """NumPy takes an array to fill after a function's inputs."""
    short = function.rpartition(".")[2]
    return 1 if short in words("sqrt exp log log2 log10 abs ceil floor square") else 3 if short == "clip" else 2


def leaves_arguments_alone(code: Code, call: ast.Call) -> bool:
    name = code.library_name(call)
    if name.startswith(("tf.", "keras.", "logging.")) or name in _LOOKING or call in code.runs or call in code.ops:
        return True
    return is_pure(code, call) or (not name and last_name(call) in _LOOKING_METHODS)


def builds_nothing(code: Code, call: ast.Call) -> bool:
    """Whether a call that is neither TensorFlow's nor the user's surely leaves every graph alone."""
    if name := code.library_name(call):
        return name.partition(".")[0] in _QUIET_PACKAGES and last_name(call) not in ("exec", "eval")
    return receiver(call) is not None and last_name(call) in _PURE_METHODS | _QUIET_METHODS

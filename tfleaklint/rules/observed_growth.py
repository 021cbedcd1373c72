"""Growth that only a run saw. `confirm` makes these findings, in the words that are here."""

from typing import NamedTuple

from tfleaklint.facts import Fact
from tfleaklint.rules.base import Rule


class Words(NamedTuple):
    does: str
    advice: str
    holder: str | None = None
    """TensorFlow's, where none of the program's names holds the memory."""


_TRACES, _KERAS = "TensorFlow's traces", "Keras's global state"
_GATHER = "keep only the numbers that you need (`float(x)`, or a `.copy()` of a slice), or write them to a file"
_BY_CONTAINER = {
    "list": f"{_GATHER}; for the latest few, use `collections.deque(maxlen=N)`",
    "dictionary": f"delete the entries that are done with, or {_GATHER}",
    "set": "remove the members that are done with",
    "queue": "give it a `maxsize` or `maxlen`, and see that its reader keeps up",
    "cache": "give it a `maxsize`, and key it on values that come back",
    "exception": "keep `repr(error)`, since an exception's traceback holds every variable of its frames",
    "object": "let go of what earlier turns put there",
    "models": "keep only their results (`history.history`, a score or a file name), and call `clear_session()`",
}
_BY_KIND = {
    "nodes": Words("added nodes to the graph", "build it once, before the loop", "TensorFlow's graph"),
    "models": Words("added to its models", "build the model once, or call `clear_session()` on every turn", _KERAS),
    "cleared models": Words(
        "made a model whose traces outlived `clear_session()`,",
        "reuse one model and reset its weights, or give each turn a process of its own; if the models' sizes differ, "
        "try `TF_ENABLE_ONEDNN_OPTS=0` first",
        _TRACES,
    ),
    "sessions": Words(
        "added to its open sessions", "close each session, or open one before the loop", "TensorFlow's sessions"
    ),
    "compiles": Words("added to its compilations", "compile once, before the loop", _TRACES),
    "stages": Words(
        "added to its stages", "derive each turn's dataset from one that does not change", "the dataset's stages"
    ),
    "traces": Words("added to its traces", "pass tensors, or give the function an `input_signature`", _TRACES),
    "functions": Words("made a function whose trace stayed", "make the function once, before the loop", _TRACES),
    "trace": Words("added to one trace", "put `tf.function` on the step, and not around the loop", _TRACES),
    "tape": Words(
        "was recorded by one open `GradientTape`", "open the tape inside the loop", "TensorFlow's gradient tape"
    ),
    "seeds": Words(
        "left a kernel for a new seed",
        "after a global seed, draw from a `tf.random.Generator` or a stateless op",
        "TensorFlow's kernel cache",
    ),
    "variables made": Words(
        "made variables, whose memory stayed,",
        "make the layer, metric, optimizer or variable once, before the loop",
        "TensorFlow's variables",
    ),
    "py_functions": Words(
        "registered a Python function, which stayed,",
        "call the function directly, or make the dataset or `tf.function` that wraps it once",
        "TensorFlow's `py_function`s",
    ),
    "generators": Words(
        "made a dataset whose generator stayed, with all that it refers to,",
        "make the dataset once, or use `from_tensor_slices`",
        "TensorFlow's generators",
    ),
    "threads": Words(
        "started a thread that never ended", "close what started it, or start one only", "running threads"
    ),
    "cache": Words("filled a cache", "give `cache()` a filename", "the dataset's cache"),
    "resident": Words(
        "raised resident memory, but not the heap in use,",
        "unmap what it maps, or try another allocator, such as tcmalloc, in case the heap is fragmenting",
    ),
    "unknown": Words(
        "allocated memory that stayed", "close or reuse what it makes, or do this work in a child process"
    ),
}
_REMEDY = (
    "The growth was measured while the program ran; reading the source had not shown it. If the statement calls a "
    "library, the cause may be inside that library: call it once and keep what it returns, or give each turn a fresh "
    "graph or process."
)


class ObservedGrowth(Rule[Fact]):
    code, name, fact = "TFL105", "observed-growth", None

    @staticmethod
    def holder(kind: str) -> str | None:
        return _BY_KIND[kind].holder if kind in _BY_KIND else None

    # No figures in these: a baseline must recognise the finding in another run.

    @staticmethod
    def of_tensorflow(quote: str, kind: str) -> tuple[str, str]:
        """The message and the remedy, for growth that none of the program's names holds."""
        words = _BY_KIND[kind]
        return f"{quote} {words.does} on turn after turn while the program ran; {words.advice}", _REMEDY

    @staticmethod
    def of_container(quote: str, name: str, kind: str, *, makes_models: bool = False) -> tuple[str, str]:
        does = f"made a model that `{name}` kept," if makes_models else f"added to `{name}`"
        message = f"{quote} {does} on turn after turn while the program ran; {_BY_CONTAINER[kind]}"
        return message, f"Nothing took these out of `{name}` while the program was watched, so all of them stayed."

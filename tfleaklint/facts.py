"""What the analysis hands to the rules: plain, immutable statements of what grows, with no code or wording."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tfleaklint.findings import Span


class Place(NamedTuple):
    """A piece of the user's code."""

    span: Span
    quote: str
    """Its text, in backticks, shortened to fit a message."""

    def seen_from(self, other: Place) -> str:
        """Where it is, in a message that stands at `other`."""
        span, here = self.span, other.span
        if span.path != here.path:
            return f"{os.path.basename(span.path)}:{span.line}"
        return f"line {span.line}" if span.cell == here.cell else f"cell {span.cell}, line {span.line}"


class Hop(NamedTuple):
    """A call on the way from a loop to what it repeats."""

    place: Place
    callee: str
    resumes: bool
    """The callee is a generator, which the loop resumes."""
    assumed: tuple[str, ...] = ()
    """For an object of unknown class, the project's classes that fit it. The trail goes on in the first."""


class Repetition(NamedTuple):
    """The user's loop, or a function that a framework calls again and again."""

    place: Place
    framework: str
    """Who calls the function, and when; empty for a loop of the user's."""
    is_endless: bool
    runs: bool
    """Whether a turn runs a graph, trains or predicts."""
    turn_kind: str | None = None
    """What one turn of a framework is, such as "request"."""
    is_presumed: bool = False
    """It is a library's public function, and the loop is its user's."""
    is_optional: bool = False
    """The fact does not happen while the program's options have their defaults."""
    times: int | None = None
    """How often the fact happens in a whole run, outer loops included, where the source bounds that."""
    is_rare: bool = False
    """It happens once for an epoch, a trial or a person's click, or on every so many turns."""
    usual_times: int | None = None
    """As `times`, while the program's options have their defaults and nothing fails."""
    may_be_few: bool = False
    """It happens a handful of times, or in one loop over something of which nothing is known."""
    is_long: bool = True
    """Something shows that it happens more than a handful of times, as a list of unknown length does not."""
    is_a_restart: bool = False
    """It happens only when a training has failed."""
    is_unused: bool = False
    """It is in a function of a script or a notebook, which never mentions that function."""


@dataclass(frozen=True, eq=False)
class Fact:
    at: Place
    """The code that it is about. A rule is given the fact when it visits this node."""


@dataclass(frozen=True, eq=False)
class Repeated(Fact):
    """Something that happens on every turn, or at least on some turns for ever."""

    loop: Repetition
    via: tuple[Hop, ...]


@dataclass(frozen=True, eq=False)
class RepeatedCall(Repeated):
    """A call of one of some rule's `triggers`."""

    callee: str
    turns: int | None
    """How often it happens, where constants say."""


@dataclass(frozen=True, eq=False)
class OpsAdded(Repeated):
    """A statement adds ops to a graph that outlives the turn. The fact stands on the outermost of them."""

    is_fetched: bool
    """The op is written within what is run."""
    kind: Literal["same", "varies", "assign", "sum", "saver", "model"]
    ops: int | None
    """How many; None if they may hold arrays, or stand for a whole model."""


@dataclass(frozen=True, eq=False)
class GraphLeftOpen(Fact):
    """This loop runs a graph that is never finalized."""

    loop: Repetition
    run: Place


@dataclass(frozen=True, eq=False)
class ModelMade(Repeated):
    how: Literal["built", "loaded", "cloned"]
    row: str
    """Of the table of costs."""
    scale: float | None
    """Its size beside that of the table's model, where the source shows it."""
    is_trained: bool = False
    is_same: bool = False
    """Earlier turns had one from the same place."""
    keeps_memory: bool = True
    """Else it costs only time."""
    is_eager: bool = False
    """Nothing suggests that it is made in a graph, which would keep its weights too."""
    is_from_a_zoo: bool = False
    only_predict_keeps: bool = False
    """The model itself is freed. What stays is what `predict`, or the like, sets up for it."""
    has_own_weights: bool = False
    """Each turn loads another file of weights into it."""


@dataclass(frozen=True, eq=False)
class ModelKept(Repeated):
    """Each turn's model stays alive, since something that is kept holds it."""

    holder: Place
    held_as: Literal["history", "key"]
    scale: float | None


@dataclass(frozen=True, eq=False)
class ModelRecompiled(Repeated):
    """A model that outlives the turn is compiled, and then trained."""

    is_cleared: bool
    is_staged: bool = False
    """Each turn is a restart, or frees other layers to train, and nothing says that there are many."""


@dataclass(frozen=True, eq=False)
class StateMade(Repeated):
    """Something with variables, or a table, is made, used and dropped in eager mode."""

    row: str


@dataclass(frozen=True, eq=False)
class RunPerItem(Repeated):
    """A lasting model is run on one sample or batch, by a method that sets up a loop."""

    method: str
    may_be_old_keras: bool = False
    """No release is known, and the program is written as one for TensorFlow 1 would be."""
    is_for_an_upload: bool = False
    """It happens once for a file that is sent to a server, which takes longer than the call's set-up."""


class WriterLeftOpen(Repeated):
    """A TF 1 `FileWriter` is opened, and never closed."""


class ClearedUncollected(Repeated):
    """Keras's session is cleared, and the turn never runs the garbage collector."""


@dataclass(frozen=True, eq=False)
class SessionLeftOpen(Repeated):
    fate: Literal["interactive", "stored", "dropped"]


@dataclass(frozen=True, eq=False)
class CacheInMemory(Fact):
    """A `cache()` of a finite dataset, with no filename."""

    is_small: bool
    expanded_by: Place | None
    """An earlier stage that may make each element larger."""
    is_chosen: bool = False
    """The program has a switch for it, or a way to cache into a file instead."""


@dataclass(frozen=True, eq=False)
class CacheOfEndless(Fact):
    endless: Place
    by_repeat: bool
    """It is a `repeat()` that never ends, and not the source."""
    in_memory: bool


@dataclass(frozen=True, eq=False)
class DatasetRewrapped(Repeated):
    """A dataset is replaced by a stage on top of itself, and read."""

    name: Place
    """What holds the dataset."""


class GeneratorDatasetMade(Repeated):
    """`Dataset.from_generator` is called in eager mode."""


@dataclass(frozen=True, eq=False)
class FunctionRemade(Repeated):
    """A `tf.function` is made, called and dropped."""

    trains: bool
    definition: Place | None
    """The `def` that it decorates."""


@dataclass(frozen=True, eq=False)
class Retraced(Repeated):
    """A lasting `tf.function` is called with something that it has no trace for."""

    argument: Place | None
    new: Literal["number", "string", "object", "shape"]
    is_nested: bool
    """What is new is held by the argument, and is not the argument itself."""
    comes_back: bool
    """It is the offset of a batch, so the traces of the first pass serve all later ones."""


@dataclass(frozen=True, eq=False)
class ShapeFromData(Repeated):
    """A lasting `tf.function` is called with an array whose shape is not fixed."""

    argument: Place | None
    source: Literal["data", "file", "request"]


@dataclass(frozen=True, eq=False)
class LoopUnrolled(Repeated):
    """A long Python loop runs while a function is traced."""

    turns: int | None


@dataclass(frozen=True, eq=False)
class RandomDrawn(Repeated):
    """An eager random op has a new seed each time."""

    row: str
    seed: Place | None
    """The global seed that makes it so, if one does."""


@dataclass(frozen=True, eq=False)
class AttributeChanged(Repeated):
    """An eager op is given a new Python value that becomes a part of its kernel."""

    row: str


@dataclass(frozen=True, eq=False)
class TapeAroundLoop(Repeated):
    tape: Place


class PyFunctionCalled(Repeated):
    """`tf.py_function` runs eagerly."""


class LossAdded(Repeated):
    """A lasting model or layer is given a function as a loss."""


@dataclass(frozen=True, eq=False)
class GpuOptionUnused(Fact):
    """A memory option is set that no session reads."""

    config: Place
    is_late: bool
    is_bare: bool
    """It is in a `GPUOptions` that no `ConfigProto` holds."""


@dataclass(frozen=True, eq=False)
class SessionNotGivenToKeras(Fact):
    """This session has memory options, and Keras runs in another."""

    run: Place


@dataclass(frozen=True, eq=False)
class GpuSettingLate(Fact):
    setting: str | None
    """The function or environment variable; None for a session's configuration."""
    started_by: Place
    is_in_a_test: bool = False


class GpuMemoryUnlimited(Fact):
    """The first use of a GPU, in a program that sets no limit."""


class WorkersForked(Fact):
    """Keras is asked to load data in worker processes."""


def paths_in(part: object) -> Iterator[str]:
    """The file of each place that a fact names."""
    if isinstance(part, Span):
        yield part.path
    elif isinstance(part, (Fact, tuple)):
        for inner in part if isinstance(part, tuple) else vars(part).values():
            yield from paths_in(inner)

"""The TensorFlow objects whose lives the rules follow."""

from __future__ import annotations

from typing import Literal

from tfleaklint.analysis.units import Site
from tfleaklint.analysis.values import Container, Object, Tensor, Value


class Graph(Object):
    kind = "graph"
    is_default = False
    """It is, or was, the process's own default graph, which eager mode leaves empty."""
    doubtful = False
    """It stands for something whose `as_default()` was entered, and that may be no graph at all."""


class Resource(Object):
    """A library object of some kind: an optimizer, a queue, a layer."""

    graph: Graph | None = None
    last_used = 0
    tensor: Tensor | None = None
    """What ties the ops of its methods to a graph."""
    is_wide = False
    """A layer that is given a large number."""
    stored = 0
    """If it was put in an attribute, to be used later, the birth of the attribute's owner."""
    names: frozenset[str] = frozenset()
    """The variables and attributes that it was assigned to in a loop."""

    def __init__(self, kind: str, site: Site, born: int) -> None:
        super().__init__(born)
        self.kind = kind
        self.site = site


class GraphContext(Resource):
    """What `Graph.as_default()` returns."""


class Session(Resource):
    interactive = False
    closed = False
    closes_with_owner = False
    """The `__del__` of the object that holds it closes it."""
    config: GpuConfig | None = None
    may_be_configured = False
    is_first = False
    """Nothing in sight has made the devices before it."""


class Model(Resource):
    how: Literal["built", "loaded", "cloned"] = "built"
    part_of: Resource | None = None
    varies = 0
    """The start of the innermost loop on which what it is made from depends."""
    source: Value | None = None
    is_over_layers = False
    """A functional model, whose weights are those of the layers between its inputs and its outputs."""
    only_wraps = False
    """A `Sequential` of other models, which has no weights of its own."""
    is_empty = False
    """A `Sequential` to which nothing in sight has added a layer."""
    hides_layers = False
    """Code that is not in sight may have given it layers."""
    saved_as = ""
    """For a loaded one, the row of the table of costs for its kind of file."""
    has_new_names = False
    """It comes from a zoo, and its layers have other names each time."""
    runs_eagerly = False
    has_dropout = False
    key_of: tuple[Site, Object | Container] | None = None
    """Where it became the key of a cache, and that cache."""

    @property
    def same_every_turn(self) -> bool:
        return not self.varies


class History(Resource):
    """What `fit` returns, which holds the model."""

    def __init__(self, model: Model, site: Site, born: int) -> None:
        super().__init__("history", site, born)
        self.model = model


class Writer(Resource):
    """A TF 1 `FileWriter`."""

    closed = False


class Traced(Resource):
    """A `tf.function`. Until it has wrapped something, `inner` is None."""

    inner: Value | None = None
    has_signature = False
    relaxes_shapes = False
    trains = False
    """It applies an optimizer."""
    result: Value | None = None


class Pipeline:
    """What all stages of one dataset share."""

    def __init__(self, certain: bool) -> None:
        self.certain = certain
        """False while the only sign that this is `tf.data` is a method name that other libraries use too."""


class Dataset(Resource):
    parent: Dataset | None = None
    found_in: Value | None = None
    """The object of unknown type whose methods showed it to be a dataset."""
    origin: Literal["memory", "bytes", "names", "small", "unknown"] = "unknown"
    endless: Site | None = None
    """The `repeat()` or the generator that makes it endless."""
    expanded: Site | None = None
    """The stage that makes its elements larger."""
    taken = False
    """A `take(n)` bounds it, where `n` is a constant or has a default."""
    most: int | None = None
    """How many elements it has at most, right after a literal `take(n)`."""
    is_ragged = False
    """Its elements differ in shape."""

    def __init__(self, site: Site, born: int, pipeline: Pipeline) -> None:
        super().__init__("dataset", site, born)
        self.pipeline = pipeline

    def descends_from(self, other: Dataset) -> bool:
        stage: Dataset | None = self
        while stage is not None and stage is not other:
            stage = stage.parent
        return stage is other


class GpuConfig(Resource):
    """A `ConfigProto` or `GPUOptions`."""

    inside: GpuConfig | None = None
    """The `ConfigProto` that holds these options."""
    setting: Site | None = None
    """Where a memory option was set."""
    set_at = 0
    used_at = 0
    sets_fraction = False
    is_for_cpu = False
    chooses_gpus = False

    @property
    def whole(self) -> GpuConfig:
        return self.inside or self

    @property
    def is_used(self) -> bool:
        return self.escaped or self.whole.escaped or self.whole.used_at > 0

"""The inputs of particular ops that can be placeholders. Each row is built and run in the tests."""

from __future__ import annotations

from typing import NamedTuple

from tfleaklint.knowledge import trait

_NAMESPACES = trait("fed-input-modules")


class Input(NamedTuple):
    name: str
    kind: str
    shape: str


def _read(parameter: str) -> Input:
    name, _, rest = parameter.partition(":")
    kind, bracket, shape = rest.partition("[")
    return Input(name, kind, bracket + shape)


_INPUTS = {
    op: [_read(each) for each in parameters.split()]
    for ops, _, parameters in (row.partition(": ") for row in sorted(trait("fed-inputs")))
    for op in ops.split()
}


def inputs_listed(canonical: str) -> list[Input]:
    namespace, _, name = canonical.rpartition(".")
    return _INPUTS.get(name, []) if namespace in _NAMESPACES else []

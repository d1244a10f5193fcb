"""Sequences whose length is known when importing, as PyTorch writes for `unbind` and `split`. C++ never sees them."""

import itertools
from collections.abc import Iterable

from ..dtypes import INT64
from ..errors import require
from ..node import Node
from ..tensors.pieces import between, concat, row, stack
from ..tensors.value import Value, constant
from .registry import operator


def _sequence(items: Iterable[Value]) -> Value:
    return Value(INT64, (), (), items=tuple(items))


@operator("SequenceConstruct", "SequenceEmpty")
def construct(node: Node) -> Value:
    node.ignore("dtype")
    return _sequence(node.inputs())


@operator("SplitToSequence")
def split(node: Node) -> Value:
    x, keeps_axis = node[0], node.flag("keepdims", True)
    axis = x.axis(node.get("axis", 0))
    extent = x.shape[axis]
    if node.optional(1) is None:
        return _sequence(between(x, axis, i, i + 1) if keeps_axis else row(x, i, axis) for i in range(extent))
    sizes = node.known(1)
    bounds = [0, *itertools.accumulate(sizes.tolist())] if sizes.ndim else [*range(0, extent, sizes.item()), extent]
    require(bounds[-1] == extent and bounds == sorted(bounds), f"the sizes {sizes.tolist()} do not add up to {extent}")
    return _sequence(between(x, axis, start, stop) for start, stop in zip(bounds, bounds[1:]))


@operator("SequenceInsert")
def insert(node: Node) -> Value:
    items = node.sequence(0)
    items.insert(node.known(2).item() if node.optional(2) else len(items), node[1])
    return _sequence(items)


@operator("SequenceErase")
def erase(node: Node) -> Value:
    items = node.sequence(0)
    del items[node.known(1).item() if node.optional(1) else -1]
    return _sequence(items)


@operator("SequenceAt")
def at(node: Node) -> Value:
    return node.sequence(0)[int(node.known(1).item())]


@operator("SequenceLength")
def length(node: Node) -> Value:
    return constant(len(node.sequence(0)), INT64)


@operator("ConcatFromSequence")
def join(node: Node) -> Value:
    return (stack if node.flag("new_axis") else concat)(node.sequence(0), node.required("axis"))

"""Operators that read or write at indices."""

import math

import numpy as np

from ..dtypes import INT32, INT64, Array, Dtype, Shape, highest, lowest
from ..errors import require
from ..node import Node
from ..tensors.elementwise import broadcast_to, call, cast, compare, maximum, minimum, where
from ..tensors.indexing import from_start, gather, gather_in_batches, gather_nd, scatter_nd, take
from ..tensors.layout import along, expand_dims, move_axis, reshape
from ..tensors.pieces import concat, overwritten, pad, row, section, stack
from ..tensors.reductions import reduce, top_k
from ..tensors.value import Value, constant, filled
from .registry import operator

MASKING = ("NonZero", "Compress")
NEEDS_A_KNOWN_MASK = "this operator is not supported where only a run can tell the shape of its result"


def _positions(shape: Shape, axis: int, dtype: Dtype) -> Value:
    """For each element of `shape`, its position along `axis`."""
    return broadcast_to(along(constant(np.arange(shape[axis]), dtype), axis, len(shape)), shape)


@operator("Gather")
def gather_(node: Node) -> Value:
    x = node[0]
    axis = x.axis(node.get("axis", 0))
    return gather(x, from_start(node[1], x.shape[axis]), axis)


def _chosen(node: Node, index: int) -> Array:
    """A mask, whose elements decide the shape of the result."""
    require(node[index].is_constant, NEEDS_A_KNOWN_MASK)
    return node[index].array


@operator("NonZero")
def non_zero(node: Node) -> Value:
    """Exporters use it on constants, for `arange` in opset 9 and for `x[mask]`."""
    return constant(np.nonzero(np.atleast_1d(_chosen(node, 0))), INT64)


@operator("Compress")
def compress(node: Node) -> Value:
    x = node[0] if node.has("axis") else reshape(node[0], [-1])
    return take(x, np.flatnonzero(_chosen(node, 1)), node.get("axis", 0))


def gather_elements(x: Value, indices: Value, axis: int) -> Value:
    x = section(x, {each: range(extent) for each, extent in enumerate(indices.shape) if each != axis})
    return move_axis(gather_in_batches(move_axis(x, axis, -1), move_axis(indices, axis, -1), x.rank - 1), -1, axis)


@operator("GatherElements")
def gather_elements_(node: Node) -> Value:
    x = node[0]
    axis = x.axis(node.get("axis", 0))
    return gather_elements(x, from_start(node[1], x.shape[axis]), axis)


@operator("GatherND")
def gather_nd_(node: Node) -> Value:
    x, indices, batch_axes = node[0], node[1], node.get("batch_dims", 0)
    require(x.shape[:batch_axes] == indices.shape[:batch_axes], "its data and indices differ in their batch axes")
    indices = from_start(indices, constant(x.shape[batch_axes:batch_axes + indices.shape[-1]], indices.dtype))
    batches = [_positions((*indices.shape[:-1], 1), axis, indices.dtype) for axis in range(batch_axes)]
    return gather_nd(x, concat([*batches, indices], -1))


def _replaced(x: Value, indices: Array, updates: Value) -> Value:
    """For indices that are known. Exporters write `x[a:b] = y` in this way, which needs no table."""
    depth = indices.shape[-1]
    corner, box = indices.min(0), tuple((indices.max(0) - indices.min(0) + 1).tolist())
    require((corner >= 0).all() and (corner + box <= x.shape[:depth]).all(), "an index lies outside the tensor")
    if math.prod(box) == len(indices) and (np.indices(box).reshape(depth, -1).T + corner == indices).all():
        return overwritten(x, corner.tolist() + [0] * (x.rank - depth), reshape(updates, box + x.shape[depth:]))
    sources = np.arange(math.prod(x.shape[:depth])).reshape(x.shape[:depth])
    sources[tuple(indices.T)] = sources.size + np.arange(len(indices))
    return take(concat([reshape(x, (-1, *x.shape[depth:])), updates], 0), sources, 0)


def _last_updates(indices: Value, places: Shape) -> Value:
    """For each place, the number from 1 of the last index that names it, or 0.

    ONNX forbids repeated indices, but padded lists have them, and in ONNX Runtime and PyTorch the last one wins.
    """
    count = indices.shape[0]
    if count == 1:
        return scatter_nd(indices, constant([1], INT32), places)
    strides = constant([math.prod(places[axis + 1:]) for axis in range(len(places))], indices.dtype)
    keys, order = top_k(reduce("sum", indices * strides, [1], keep=False), count)  # Ties keep their order.
    is_repeated = compare(keys, "==", pad(keys, [(-1, 1)], -1))
    return scatter_nd(gather(indices, order, 0), where(is_repeated, 0, order + 1), places)


def scattered(x: Value, indices: Value, updates: Value, reduction: str) -> Value:
    depth = indices.shape[-1]
    places, rest = x.shape[:depth], x.shape[depth:]
    if indices.size == 0:
        return x
    indices = from_start(reshape(indices, [-1, depth]), constant(places, indices.dtype))
    updates = reshape(updates, (indices.shape[0], *rest))
    if reduction == "add":
        return x + scatter_nd(indices, updates, x.shape)
    if reduction == "none" and indices.is_constant:
        return _replaced(x, indices.array, updates)
    if reduction == "none":
        numbers = _last_updates(indices, places)
        is_kept = reshape(compare(numbers, "==", 0), places + (1,) * len(rest))
        return where(is_kept, x, gather(updates, maximum(numbers - 1, 0), 0))

    # Each update is spread over all the places, with a neutral element at those that are not its own.
    numbering = constant(np.arange(math.prod(places)).reshape(places), INT32)
    hits = compare(along(gather_nd(numbering, indices), 0, 1 + depth), "==", numbering)
    neutral = {"mul": 1, "max": lowest(x.dtype), "min": highest(x.dtype)}[reduction]
    spread = where(reshape(hits, hits.shape + (1,) * len(rest)), expand_dims(updates, *range(1, 1 + depth)), neutral)
    combined = reduce("prod" if reduction == "mul" else reduction, spread, [0], keep=False)
    return x * combined if reduction == "mul" else (maximum if reduction == "max" else minimum)(x, combined)


@operator("ScatterND")
def scatter_nd_(node: Node) -> Value:
    return scattered(node[0], node[1], node[2], node.choice("reduction", "none", "add", "mul", "max", "min"))


def _along_axis(x: Value, indices: Value, axis: int) -> Value:
    """Whole indices into `x`, from positions along one of its axes."""
    return stack([indices if each == axis else _positions(indices.shape, each, indices.dtype)
                  for each in range(x.rank)], -1)


@operator("ScatterElements", "Scatter")
def scatter_elements(node: Node) -> Value:
    x, reduction = node[0], node.choice("reduction", "none", "add", "mul", "max", "min")
    return scattered(x, _along_axis(x, node[1], x.axis(node.get("axis", 0))), node[2], reduction)


@operator("TensorScatter")
def tensor_scatter(node: Node) -> Value:
    cache, update = node[0], node[1]
    axis = cache.axis(node.get("axis", -2))
    starts = node.optional(2) or filled(cache.shape[:1], 0, INT64)
    positions = along(starts, 0, axis + 1) + _positions(update.shape[:axis + 1], axis, INT64)
    if node.choice("mode", "linear", "circular") == "circular":
        positions = call("tf::floormod", np.mod, positions, cache.shape[axis])
    return scattered(cache, _along_axis(positions, positions, axis), update, "none")


@operator("MaxUnpool")
def max_unpool(node: Node) -> Value:
    x, kernel = node[0], node.required("kernel_shape")
    strides, pads = node.get("strides", [1] * len(kernel)), node.get("pads", [0] * 2 * len(kernel))
    shape = [*x.shape[:2], *((extent - 1) * stride + taps - before - after for extent, stride, taps, before, after
                             in zip(x.shape[2:], strides, kernel, pads, pads[len(kernel):]))]
    # ONNX Runtime and the standard's tests disagree on what the indices mean in a larger shape.
    require((node.integers(2) or shape) == shape, f"an output_shape other than {shape} is not supported")
    # Windows that overlap may name one place several times, each time with the same value.
    indices, size = reshape(node[1], [-1, 1]), (math.prod(shape),)
    counts = scatter_nd(indices, filled((x.size,), 1, x.dtype), size)
    return reshape(scatter_nd(indices, reshape(x, [-1]), size) / maximum(counts, 1), shape)


@operator("OneHot")
def one_hot(node: Node) -> Value:
    depth = int(node.known(1).item())
    indices = expand_dims(from_start(cast(node[0], INT64), depth), axis := node.get("axis", -1))
    classes = along(constant(np.arange(depth), INT64), indices.axis(axis), indices.rank)
    return where(compare(indices, "==", classes), row(node[2], 1), row(node[2], 0))


@operator("ReverseSequence")
def reverse_sequence(node: Node) -> Value:
    time_axis = node.choice("time_axis", 0, 1)
    require(node.get("batch_axis", 1) == 1 - time_axis, "its batch and time should be the first two axes")
    x, lengths = move_axis(node[0], time_axis, 1), expand_dims(node[1], 1)
    times = constant(np.arange(x.shape[1]), lengths.dtype)
    return move_axis(gather_in_batches(x, where(compare(times, "<", lengths), lengths - 1 - times, times), 1),
                     1, time_axis)

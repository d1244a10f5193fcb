"""Gathering and scattering. Indices here are never negative."""

import numpy as np

from ..dtypes import INT32, Array, Shape
from ..errors import require
from ..program import program
from .constants import extents
from .elementwise import compare, where
from .layout import reshape, transpose
from .pieces import section
from .steps import apply, inverse, moved
from .value import Term, Value, constant


def from_start(indices: Value, extent: Term) -> Value:
    """ONNX's indices may count from the end."""
    return where(compare(indices, "<", 0), indices + extent, indices)


def take(x: Value, positions: Array, axis: int) -> Value:
    """`gather`, for positions that are known. Evenly spaced ones make it a slice."""
    flat, axis = positions.ravel(), x.axis(axis)
    require(((flat >= 0) & (flat < x.shape[axis])).all(), f"an index lies outside an axis of extent {x.shape[axis]}")
    shape = x.shape[:axis] + positions.shape + x.shape[axis + 1:]
    if x.is_constant:
        return moved(x, lambda data: np.asarray(data.take(positions, axis)))
    strides = set(np.diff(flat).tolist()) or {1}
    if flat.size and len(strides) == 1 and (stride := strides.pop()):
        return reshape(section(x, {axis: range(int(flat[0]), int(flat[-1]) + np.sign(stride).item(), stride)}), shape)
    program().reads(x.shape[axis], flat.max(initial=0))
    return _gather(x, constant(positions, INT32, "indices"), axis)


def gather(x: Value, indices: Value, axis: int) -> Value:
    return take(x, indices.array, axis) if indices.is_constant else _gather(x, indices, x.axis(axis))


def _gather(x: Value, indices: Value, axis: int) -> Value:
    shape = x.shape[:axis] + indices.shape + x.shape[axis + 1:]
    order: list[int] = []
    for each in x.order:
        order += range(axis, axis + indices.rank) if each == axis else [each + (each > axis) * (indices.rank - 1)]
    gathered = apply(f"tf::gather<{x.order.index(axis)}>($0, $1)", None, [transpose(x, x.order), indices], x.dtype,
                     tuple(shape[each] for each in order))
    return transpose(gathered, inverse(order))


def gather_in_batches(x: Value, indices: Value, batch_axes: int) -> Value:
    """(B...,K,R...), (B...,I...) -> (B...,I...,R...)"""
    def fold(data: Array, positions: Array) -> Array:
        return data[(*np.indices(positions.shape, sparse=True)[:batch_axes], positions)]

    return apply(f"tf::gather<{batch_axes}, {batch_axes}>($0, $1)", fold, [x, indices], x.dtype,
                 indices.shape + x.shape[batch_axes + 1:])


def gather_nd(x: Value, indices: Value) -> Value:
    return apply("tf::gather_nd($0, $1)", lambda data, places: data[tuple(np.moveaxis(places, -1, 0))], [x, indices],
                 x.dtype, indices.shape[:-1] + x.shape[indices.shape[-1]:])


def scatter_nd(indices: Value, updates: Value, shape: Shape) -> Value:
    """Zeros, to which each of `updates` is added at its index."""
    def fold(places: Array, data: Array) -> Array:
        total = np.zeros(shape, data.dtype)
        np.add.at(total, tuple(np.moveaxis(places, -1, 0)), data)
        return total

    return apply(f"tf::scatter_nd<{extents(shape)}>($0, $1)", fold, [indices, updates], updates.dtype, shape)

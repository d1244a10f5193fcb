"""Operations along axes."""

from collections.abc import Sequence

import numpy as np

from .. import cpp
from ..dtypes import BOOL, INT32, INT64, Array, Shape, highest, is_float, lowest
from .layout import as_stored, expand_dims, squeeze, transpose
from .steps import Fold, apply, apply_for_several, inverse
from .value import Value, constant


def _logsumexp(data: Array, axes: Shape) -> Array:
    return np.logaddexp.reduce(data, axes, initial=-np.inf, keepdims=True)


REDUCTIONS: dict[str, Fold] = {
    "sum": np.sum, "prod": np.prod, "all": np.all, "any": np.any, "logsumexp": _logsumexp,
    "mean": lambda data, axes: np.sum(data, axes) / np.prod([data.shape[axis] for axis in axes]),
    "max": lambda data, axes: np.max(data, axes, initial=lowest(data.dtype)),
    "min": lambda data, axes: np.min(data, axes, initial=highest(data.dtype)),
}


def reduce(kind: str, x: Value, axes: Sequence[int], keep: bool = True) -> Value:
    """With `keep`, the axes stay, with an extent of 1."""
    if x.dtype == BOOL:
        kind = {"max": "any", "min": "all"}.get(kind, kind)
    gone = sorted({x.axis(axis) for axis in axes})
    if all(x.shape[axis] == 1 for axis in gone):
        return x if keep else squeeze(x, *gone)
    places = tuple(sorted(x.order.index(axis) for axis in gone))
    left = [axis for axis in x.order if keep or axis not in gone]
    reduced = apply(f"tf::reduce_{kind}<{cpp.listed(places)}>($0{', tf::keepdims' if keep else ''})",
                    lambda data: REDUCTIONS[kind](data, places), [transpose(x, x.order)], x.dtype,
                    tuple(1 if axis in gone else x.shape[axis] for axis in left))
    return transpose(reduced, inverse(left))


def position_of(kind: str, x: Value, axis: int) -> Value:
    """Where the first "max" or "min" lies. The axis stays, with an extent of 1."""
    def find(stored: Value, places: Shape) -> Value:
        place = places[axis]
        found = apply(f"tf::arg{kind}<{place}>($0)", lambda data: getattr(data, f"arg{kind}")(place), [stored], INT64,
                      stored.shape[:place] + stored.shape[place + 1:])
        return expand_dims(found, place)

    return as_stored(x, find)


def softmax(x: Value, axis: int, log: bool = False) -> Value:
    def normalize(stored: Value, places: Shape) -> Value:
        def fold(data: Array) -> Array:
            shifted = data - data.max(places[axis], keepdims=True)
            logarithm = shifted - _logsumexp(shifted, (places[axis],))
            return logarithm if log else np.exp(logarithm)

        which = "" if places[axis] == x.rank - 1 else f"<{places[axis]}>"
        return apply(f"nn::{'log_' * log}softmax{which}($0)", fold, [stored], x.dtype, stored.shape)

    return as_stored(x, normalize)


def cumulative(kind: str, x: Value, axis: int, exclusive: bool, reverse: bool) -> Value:
    """The running "sum" or "prod"."""
    def accumulate(stored: Value, places: Shape) -> Value:
        def fold(data: Array) -> Array:
            rows = np.moveaxis(data, places[axis], 0)[::-1 if reverse else 1]
            if exclusive:
                rows = np.concatenate([np.full_like(rows[:1], kind == "prod"), rows[:-1]])
            return np.moveaxis(getattr(rows, f"cum{kind}")(0)[::-1 if reverse else 1], 0, places[axis])

        chosen = [f".{name} = true" for name, is_set in [("exclusive", exclusive), ("reverse", reverse)] if is_set]
        options = f", {{{cpp.listed(chosen)}}}" if chosen else ""
        return apply(f"tf::cum{kind}<{places[axis]}>($0{options})", fold, [stored], x.dtype, stored.shape)

    return as_stored(x, accumulate)


def in_opposite_order(x: Value) -> Value:
    """Makes the greatest elements the least, and is its own inverse. No integer overflows, as it could if negated."""
    return x * -1 if is_float(x.dtype) else lowest(x.dtype) + highest(x.dtype) - x


def top_k(x: Value, count: int) -> list[Value]:
    """The greatest elements along the last axis, and where they are."""
    if x.is_constant or count == 0:
        data = x.array if x.is_constant else np.zeros(x.shape, x.dtype)
        places = np.argsort(in_opposite_order(constant(data)).array, kind="stable")[..., :count]
        return [constant(np.take_along_axis(data, places, -1)), constant(places, INT32)]
    shape = x.shape[:-1] + (count,)
    return apply_for_several(f"nn::top_k<{count}>($0)", [x], [(x.dtype, shape), (INT32, shape)])

"""GridSample: reading an image at places that a run computes."""

import itertools
import math

import numpy as np

from ..dtypes import INT32
from ..errors import require
from ..node import Node
from ..tensors.elementwise import call, cast, clip, compare, where
from ..tensors.functions import function
from ..tensors.indexing import gather_in_batches
from ..tensors.layout import channels_first, channels_last, expand_dims, reshape
from ..tensors.pieces import row
from ..tensors.reductions import reduce
from ..tensors.value import Value, constant
from .registry import operator

CUBIC_SLOPE = -0.75


def _reflected(places: Value, low: float, high: float) -> Value:
    if low == high:
        return places * 0
    return high - function("tf::abs", call("tf::floormod", np.mod, places - low, 2 * (high - low)) - (high - low))


def _taps(places: Value, mode: str) -> tuple[Value, Value]:
    """(...) -> the positions that each place reads, and their weights, both (...,taps)."""
    places = expand_dims(places, -1)
    if mode == "nearest":
        return function("tf::round", places), constant([1], places.dtype)
    taps = function("tf::floor", places) + constant([0, 1] if mode == "linear" else [-1, 0, 1, 2], places.dtype)
    d = function("tf::abs", taps - places)
    if mode == "linear":
        return taps, 1 - d
    inner = ((CUBIC_SLOPE + 2) * d - (CUBIC_SLOPE + 3)) * d * d + 1
    return taps, where(compare(d, "<=", 1), inner, CUBIC_SLOPE * (((d - 5) * d + 8) * d - 4))


@operator("GridSample")
def grid_sample(node: Node) -> Value:
    x, grid, on_corners = channels_last(node[0]), node[1], node.flag("align_corners")
    mode = node.choice("mode", "linear", "nearest", "cubic", "bilinear", "bicubic").removeprefix("bi")
    padding = node.choice("padding_mode", "zeros", "border", "reflection")
    batch, *extents, channels = x.shape
    require(grid.rank == x.rank and grid.shape[-1] == len(extents), "its grid does not fit its input")
    points = reshape(cast(grid, x.dtype), [batch, -1, len(extents)])

    # The taps of each axis lie along an axis of their own, so that sums and products give every combination.
    flat, weights = constant(0, INT32), constant(1, x.dtype)
    for axis, extent in enumerate(extents):
        unit = row(points, len(extents) - 1 - axis, 2)
        places = (unit + 1) / 2 * (extent - 1) if on_corners else ((unit + 1) * extent - 1) / 2
        taps, own = _taps(places, mode)
        if padding == "zeros":
            own = where(compare(compare(taps, ">=", 0), "&&", compare(taps, "<", extent)), own, 0)
        elif padding == "reflection":
            taps = _reflected(taps, *((0, extent - 1) if on_corners else (-0.5, extent - 0.5)))
        others = [each - len(extents) for each in itertools.chain(range(axis), range(axis + 1, len(extents)))]
        flat = flat * extent + expand_dims(cast(clip(taps, 0, extent - 1), INT32), *others)
        weights = weights * expand_dims(own, *others)
    values = gather_in_batches(reshape(x, [batch, math.prod(extents), channels]), flat, 1)
    sums = reduce("sum", values * expand_dims(weights, -1), range(2, 2 + len(extents)), keep=False)
    return channels_first(reshape(sums, [*grid.shape[:-1], channels]))

"""Transposing and reshaping, which move no element where they can help it."""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..dtypes import Shape
from ..errors import require
from ..program import program
from .steps import as_result, inverse, is_in_order, moved, reshaped
from .value import Value, check_size, view_of


def transpose(x: Value, axes: Sequence[int]) -> Value:
    require(sorted(axes) == list(range(x.rank)), f"{list(axes)} is no order for the axes of {list(x.shape)}")
    if x.is_constant:
        return moved(x, lambda data: data.transpose(axes))
    return replace(x, shape=tuple(x.shape[axis] for axis in axes), order=tuple(axes.index(axis) for axis in x.order))


def move_axis(x: Value, source: int, target: int) -> Value:
    axes = list(range(x.rank))
    axes.insert(x.axis(target), axes.pop(x.axis(source)))
    return transpose(x, axes)


def as_stored(x: Value, operation: Callable[[Value, Shape], Value]) -> Value:
    """Applies an operation that keeps the rank, with no transposition.

    It is given `x` as that lies in memory, and for each axis of `x` its place there.
    """
    places = inverse(x.order)
    return transpose(operation(transpose(x, x.order), places), places)


def common_order(values: Sequence[Value], rank: int) -> Shape:
    """The order of axes that leaves the largest of `values` where it lies."""
    computed = [x for x in values if not x.is_constant and x.rank == rank]
    if not computed:
        return tuple(range(rank))
    return max(computed, key=lambda x: (x.size, not is_in_order(x))).order


def reshape(x: Value, extents: Sequence[int]) -> Value:
    """One of `extents` may be -1."""
    known = math.prod(extent for extent in extents if extent != -1)
    shape = tuple(x.size // max(known, 1) if extent == -1 else int(extent) for extent in extents)
    require(math.prod(shape) == x.size and list(extents).count(-1) <= 1,
            f"the shape {list(x.shape)} cannot become {list(extents)}")
    check_size(shape, is_computed=not x.is_constant)
    if shape == x.shape:
        return x
    if x.result is None:
        return moved(x, lambda data: data.reshape(shape))
    if source := unmerged(x):
        return reshape(source, shape)
    if is_in_order(x):
        return view_of(reshaped(as_result(x), shape))
    if order := _order_after_reshape(x, shape):
        return Value(x.dtype, shape, order, reshaped(x.result, tuple(shape[axis] for axis in order)))
    moves_batch = x.order[0] != 0 and program().follows_batch(x.shape[x.order[0]])
    if moves_batch and (kept := _keeping_batch_first(x, shape)):
        return kept
    y = view_of(reshaped(as_result(x), shape))
    if moves_batch and y.step:
        y.step.unmerged = x
    return y


def unmerged(x: Value) -> Value | None:
    """The same elements in another shape, which still lie with the batch first, if `x` was made from such a value."""
    return x.step.unmerged if x.step and is_in_order(x) else None


def _keeping_batch_first(x: Value, shape: Shape) -> Value | None:
    """PyTorch's attention puts time first. This moves other axes than the batch, which tf::upto needs to stay."""
    old, new = (list(itertools.accumulate(each, operator.mul, initial=1)) for each in (x.shape, shape))
    bounds = sorted({*old, *new})
    if any(after % before for before, after in itertools.pairwise(bounds)):
        return None
    # Both shapes are made of these factors, and each new axis of a run of them.
    factors = [after // before for before, after in itertools.pairwise(bounds)]
    runs = [range(bounds.index(before), bounds.index(after)) for before, after in itertools.pairwise(new)]
    first = next((axis for axis, run in enumerate(runs) if run and program().follows_batch(factors[run[0]])), None)
    if not first:
        return None
    order = [first, *(axis for axis in range(len(shape)) if axis != first)]
    arranged = transpose(reshape(x, factors), [factor for axis in order for factor in runs[axis]])
    return transpose(reshape(arranged, [shape[axis] for axis in order]), inverse(order))


def _order_after_reshape(x: Value, shape: Shape) -> Shape | None:
    """How the new axes lie in the memory of `x`. There is no answer if axes merge that are not neighbours there."""
    old = [axis for axis in range(x.rank) if x.shape[axis] != 1]
    new = [axis for axis in range(len(shape)) if shape[axis] != 1]
    stored = [axis for axis in x.order if axis in old]
    groups: dict[int, list[int]] = {}
    while old:
        before, after = [old.pop(0)], [new.pop(0)]
        while excess := math.prod(x.shape[axis] for axis in before) - math.prod(shape[axis] for axis in after):
            if excess < 0:
                before.append(old.pop(0))
            else:
                after.append(new.pop(0))
        place = stored.index(before[0])
        if stored[place:place + len(before)] != before:
            return None
        groups[place] = after
    order = [axis for place in sorted(groups) for axis in groups[place]]
    for axis, extent in enumerate(shape):
        if extent == 1:
            order.insert(order.index(axis - 1) + 1 if axis else 0, axis)
    return tuple(order)


def expand_dims(x: Value, *axes: int) -> Value:
    rank = x.rank + len(axes)
    require(all(-rank <= axis < rank for axis in axes), f"a tensor of rank {rank} has no axes {list(axes)}")
    shape = list(x.shape)
    for axis in sorted(axis % rank for axis in axes):
        shape.insert(axis, 1)
    return reshape(x, shape)


def squeeze(x: Value, *axes: int) -> Value:
    dropped = {x.axis(axis) for axis in axes}
    return reshape(x, [extent for axis, extent in enumerate(x.shape) if axis not in dropped])


def with_rank(x: Value, rank: int) -> Value:
    return reshape(x, (1,) * (rank - x.rank) + x.shape)


def along(vector: Value, axis: int, rank: int) -> Value:
    """`vector` in a shape that broadcasts it along one axis of a tensor of `rank`."""
    return reshape(vector, [vector.size] + [1] * (rank - 1 - axis))


def channels_last(x: Value) -> Value:
    return move_axis(x, 1, -1)


def channels_first(x: Value) -> Value:
    return move_axis(x, -1, 1)

"""Cutting tensors up and putting them together."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from .. import cpp
from ..dtypes import Shape
from ..errors import require
from ..program import Result, program
from .elementwise import alike
from .layout import as_stored, common_order, expand_dims, squeeze, transpose
from .steps import apply, inverse, moved, placeholders
from .value import Value, view_of


def section(x: Value, ranges: Mapping[int, range]) -> Value:
    """The elements at the positions `ranges[axis]` along each of those axes."""
    chosen = [range(extent) for extent in x.shape]
    for axis, positions in ranges.items():
        chosen[axis] = range(positions[0], positions[0] + 1) if len(positions) == 1 else positions
    if chosen == [range(extent) for extent in x.shape]:
        return x
    if x.is_constant:
        index = tuple(slice(r.start, r.stop if r.stop >= 0 else None, r.step) if r else slice(0) for r in chosen)
        return moved(x, lambda data: data[index])
    return as_stored(x, lambda stored, _: _section(stored, [chosen[axis] for axis in x.order]))


def _from_sources(x: Value, ranges: list[range]) -> Value | None:
    """Streaming models cut up what they have just cut or joined. Going to its sources saves copying whole caches."""
    step = x.step
    sources = [view_of(each) for each in step.operands if isinstance(each, Result)] if step else []
    if step is None or len(sources) < len(step.operands) or any(r.step != 1 for r in ranges):
        return None
    if step.cut:
        return section(sources[0], {axis: step.cut[axis][r.start:r.stop] for axis, r in enumerate(ranges)})
    if (axis := step.joined_axis) is None:
        return None
    parts, start = [], 0
    for source in sources:
        own = range(source.shape[axis])[max(ranges[axis].start - start, 0):max(ranges[axis].stop - start, 0)]
        parts += [(source, own)] if own else []
        start += source.shape[axis]
    if len(parts) == 1:
        return section(parts[0][0], {**dict(enumerate(ranges)), axis: parts[0][1]})
    is_whole = sum(source.size for source, _ in parts) == math.prod(map(len, ranges))
    return concat([source for source, _ in parts], axis) if parts and is_whole else None


def _section(x: Value, ranges: list[range]) -> Value:
    if shortcut := _from_sources(x, ranges):
        return shortcut
    begin = cpp.array(r.start for r in ranges)
    to_end = [r.stop < 0 or r.stop >= extent for r, extent in zip(ranges, x.shape)]
    for r, extent, rest in zip(ranges, x.shape, to_end):
        program().reads(extent, r.start if rest or not r else max(r[0], r[-1]))
    if all(r.step == 1 for r in ranges):
        form = f"tf::slice<{begin}, {cpp.array(-1 if rest else len(r) for r, rest in zip(ranges, to_end))}>($0)"
    else:
        end = cpp.array(0 if rest else r.stop for r, rest in zip(ranges, to_end))
        mask = f"tf::slice_masks{{.end_mask = {sum(rest << axis for axis, rest in enumerate(to_end)):#b}}}"
        form = f"tf::strided_slice<{begin}, {end}, {cpp.array(r.step for r in ranges)}, {mask}>($0)"
    y = apply(form, None, [x], x.dtype, tuple(map(len, ranges)))
    if y.step:
        y.step.cut = ranges
    return y


def between(x: Value, axis: int, start: int, stop: int) -> Value:
    return section(x, {axis: range(start, stop)})


def row(x: Value, index: int, axis: int = 0) -> Value:
    index = range(x.shape[axis])[index]
    return squeeze(between(x, axis, index, index + 1), axis)


def reverse(x: Value, *axes: int) -> Value:
    return section(x, {axis: range(x.shape[axis])[::-1] for axis in axes})


def split(x: Value, parts: int, axis: int) -> list[Value]:
    size = x.shape[axis] // parts
    return [between(x, axis, part * size, (part + 1) * size) for part in range(parts)]


def concat(values: Sequence[Value], axis: int) -> Value:
    # Exporters join to an empty tensor of any rank.
    parts = alike(*([x for x in values if x.size or x.rank == max(y.rank for y in values)]))
    axis, first = parts[0].axis(axis), parts[0]
    require(len({x.shape[:axis] + x.shape[axis + 1:] for x in parts}) == 1,
            f"the shapes {[list(x.shape) for x in parts]} cannot be joined along axis {axis}")
    parts = [x for x in parts if x.shape[axis]] or [first]
    if len(parts) == 1:
        return parts[0]
    order = common_order(parts, first.rank)
    place = order.index(axis)
    shape = tuple(sum(x.shape[axis] for x in parts) if each == axis else first.shape[each] for each in order)
    joined = apply(f"tf::concat<{place}>({placeholders(len(parts))})", lambda *data: np.concatenate(data, place),
                   [transpose(x, order) for x in parts], first.dtype, shape)
    if joined.step:
        joined.step.joined_axis = place
    return transpose(joined, inverse(order))


def stack(values: Sequence[Value], axis: int) -> Value:
    return concat([expand_dims(x, axis) for x in values], axis)


def pad(x: Value, amounts: Sequence[tuple[int, int]], element: float = 0, reflect: bool = False) -> Value:
    """`amounts` has what to add before and after each axis. A negative one takes away."""
    x = section(x, {axis: range(max(-before, 0), x.shape[axis] - max(-after, 0))
                    for axis, (before, after) in enumerate(amounts)})
    added = [(max(before, 0), max(after, 0)) for before, after in amounts]
    if not any(map(any, added)):
        return x

    def padded(stored: Value, _: Shape) -> Value:
        pairs = [added[axis] for axis in x.order]
        paddings = f"tf::paddings{{{cpp.listed(f'{{{before}, {after}}}' for before, after in pairs)}}}"
        shape = tuple(extent + sum(pair) for extent, pair in zip(stored.shape, pairs))
        if reflect:
            return apply(f"tf::pad<{paddings}, tf::reflect>($0)", lambda data: np.pad(data, pairs, "reflect"),
                         [stored], x.dtype, shape)
        options = f", {{.constant_values = {cpp.number(np.asarray(element, x.dtype))}}}" if element else ""
        return apply(f"tf::pad<{paddings}>($0{options})", lambda data: np.pad(data, pairs, constant_values=element),
                     [stored], x.dtype, shape)

    return as_stored(x, padded)


def tile(x: Value, multiples: Sequence[int]) -> Value:
    def tiled(stored: Value, _: Shape) -> Value:
        times = [multiples[axis] for axis in x.order]
        return apply(f"tf::tile<{cpp.listed(map(program().spell, times))}>($0)", lambda data: np.tile(data, times),
                     [stored], x.dtype, tuple(extent * n for extent, n in zip(stored.shape, times)))

    return x if set(multiples) <= {1} else as_stored(x, tiled)


def overwritten(x: Value, corner: Sequence[int], patch: Value) -> Value:
    """`x` with `patch` in place of the elements from `corner` on."""
    for axis, (start, size, extent) in enumerate(zip(corner, patch.shape, x.shape)):
        if size != extent:
            inner = [0 if each == axis else position for each, position in enumerate(corner)]
            middle = overwritten(between(x, axis, start, start + size), inner, patch)
            return concat([between(x, axis, 0, start), middle, between(x, axis, start + size, extent)], axis)
    return patch

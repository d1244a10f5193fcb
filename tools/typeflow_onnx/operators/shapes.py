"""Operators that rearrange elements, by rules that are known when importing."""

import itertools
import math

import numpy as np

from ..dtypes import BOOL
from ..errors import require
from ..node import Node
from ..program import Result, program
from ..tensors import layout, pieces
from ..tensors.elementwise import broadcast_shape, broadcast_to, where
from ..tensors.indexing import gather, take
from ..tensors.value import Value, check_size, constant, filled
from .registry import operator


@operator("Reshape")
def reshape(node: Node) -> Value:
    x, copies_zeros = node[0], not node.flag("allowzero")
    return layout.reshape(x, [x.shape[axis] if extent == 0 and copies_zeros else extent
                              for axis, extent in enumerate(node.known(1).tolist())])


@operator("Flatten")
def flatten(node: Node) -> Value:
    x, axis = node[0], node.get("axis", 1)
    return layout.reshape(x, [math.prod(x.shape[:axis]), math.prod(x.shape[axis:])])


@operator("Squeeze")
def squeeze(node: Node) -> Value:
    x, axes = node[0], node.integers(1, "axes")
    return layout.squeeze(x, *(axes or [axis for axis, extent in enumerate(x.shape) if extent == 1]))


@operator("Unsqueeze")
def unsqueeze(node: Node) -> Value:
    return layout.expand_dims(node[0], *node.integers(1, "axes") or [])


@operator("Transpose")
def transpose(node: Node) -> Value:
    return layout.transpose(node[0], node.get("perm", list(range(node[0].rank))[::-1]))


@operator("Expand")
def expand(node: Node) -> Value:
    return broadcast_to(node[0], broadcast_shape(node[0].shape, tuple(node.known(1).tolist())))


@operator("Tile")
def tile(node: Node) -> Value:
    require(node[1].size == node[0].rank, "it should have one multiple for each axis")
    return pieces.tile(node[0], node.known(1).tolist())


@operator("Concat")
def concat(node: Node) -> Value:
    return pieces.concat(node.inputs(), node.required("axis"))


@operator("Split")
def split(node: Node) -> list[Value]:
    x = node[0]
    axis, parts = x.axis(node.get("axis", 0)), node.get("num_outputs", len(node.output_names))
    extent = x.shape[axis]
    if sizes := node.integers(1, "split"):
        require(sum(sizes) == extent and min(sizes) >= 0, f"the sizes {sizes} do not add up to {extent}")
        bounds = [0, *itertools.accumulate(sizes)]
    else:
        bounds = [min(part * math.ceil(extent / parts), extent) for part in range(parts + 1)]
    return [pieces.between(x, axis, start, stop) for start, stop in zip(bounds, bounds[1:])]


def _base_and_offset(result: Result) -> tuple[Result, int]:
    """An integer as another one plus a number."""
    step = result.step
    match (step.form, *step.operands) if step else ():
        case ("$0 + $1", Result() as base, str(number)) | ("$0 + $1", str(number), Result() as base):
            base, offset = _base_and_offset(base)
            return base, offset + int(number)
        case (str(form), Result() as base) if form.startswith("tf::reshape<"):
            return _base_and_offset(base)
    return result, 0


def _window(node: Node) -> Value | None:
    """`x[position:position + 3]` has a known shape, as decoders rely on. A run throws if it lies outside `x`."""
    start, end = node.optional(1), node.optional(2)
    if not (start and end and start.result and end.result and start.size == 1 and node.integers(4) in (None, [1])):
        return None
    (base, first), (other_base, last) = _base_and_offset(start.result), _base_and_offset(end.result)
    if base is not other_base or last <= first:
        return None
    (axis,) = node.integers(3) or [0]
    return gather(node[0], start + constant(np.arange(*check_size((last - first,))), start.dtype), axis)


@operator("Slice")
def slice_(node: Node) -> Value:
    if window := _window(node):
        return window
    x, starts, ends = node[0], node.integers(1, "starts") or [], node.integers(2, "ends") or []
    axes, steps = node.integers(3, "axes") or range(len(starts)), node.integers(4) or [1] * len(starts)
    ranges = {}
    for axis, start, end, step in zip(map(x.axis, axes), starts, ends, steps, strict=True):
        extent = x.shape[axis]
        # Unlike Python, ONNX goes backwards from the first element if it is asked to start before that.
        # ONNX Runtime also reads the greatest integers as "to the end" in either direction.
        ranges[axis] = range(extent)[max(start, -extent):None if end in (2**31 - 1, 2**63 - 1) else end:step]
        if program().follows_batch(extent) and any(extent < abs(bound) < 2**31 - 1 for bound in (start, end)):
            program().assumes_batch = True
    return pieces.section(x, ranges)


@operator("Pad")
def pad(node: Node) -> Value:
    x, pads = node[0], node.integers(1, "pads") or []
    axes = [x.axis(axis) for axis in node.integers(3) or range(x.rank)]
    require(len(pads) == 2 * len(axes), f"it should have {2 * len(axes)} pads, not {len(pads)}")
    given = dict(zip(axes, zip(pads, pads[len(axes):])))
    amounts = [given.get(axis, (0, 0)) for axis in range(x.rank)]
    mode = node.choice("mode", "constant", "reflect", "edge", "wrap")
    element = node.optional(2) or constant(node.get("value", 0), x.dtype)

    if mode == "constant" and element.is_constant:
        return pieces.pad(x, amounts, element.array.item() if element.size else 0)
    if mode == "constant":
        return where(pieces.pad(filled(x.shape, True, BOOL), amounts), pieces.pad(x, amounts), element)
    require(min(pads, default=0) >= 0, f"negative pads are not supported in the mode {mode}")
    if mode == "reflect" and all(max(pair) < extent for pair, extent in zip(amounts, x.shape)):
        return pieces.pad(x, amounts, reflect=True)
    for axis, pair in enumerate(amounts):
        x = take(x, np.pad(np.arange(x.shape[axis]), pair, mode), axis)
    return x


@operator("DepthToSpace")
def depth_to_space(node: Node) -> Value:
    (batch, channels, height, width), block = node[0].shape, node.required("blocksize")
    depth = channels // block**2
    if node.choice("mode", "DCR", "CRD") == "DCR":
        blocks, axes = [block, block, depth], [0, 3, 4, 1, 5, 2]
    else:
        blocks, axes = [depth, block, block], [0, 1, 4, 2, 5, 3]
    x = layout.transpose(layout.reshape(node[0], [batch, *blocks, height, width]), axes)
    return layout.reshape(x, [batch, depth, height * block, width * block])


@operator("SpaceToDepth")
def space_to_depth(node: Node) -> Value:
    (batch, channels, height, width), block = node[0].shape, node.required("blocksize")
    x = layout.reshape(node[0], [batch, channels, height // block, block, width // block, block])
    return layout.reshape(layout.transpose(x, [0, 3, 5, 1, 2, 4]), [batch, -1, height // block, width // block])

"""Pools."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import cpp
from ..dtypes import INT64, is_float, lowest
from ..node import Node
from ..tensors.elementwise import cast
from ..tensors.functions import function
from ..tensors.layout import channels_first, channels_last, expand_dims, reshape
from ..tensors.reductions import position_of, reduce
from ..tensors.steps import apply
from ..tensors.value import Value, constant, filled
from .arithmetic import power
from .indexing import gather_elements
from .registry import operator
from .windows import Axis, auto_pad, output_shape, padded, patches, sliding, spelled


def _axes(node: Node, x: Value) -> tuple[list[Axis], list[Axis]]:
    """With the padding that was asked for, and with what `ceil_mode` adds to that."""
    axes = sliding(node, x.shape[1:-1], node.required("kernel_shape"))
    rounds_up = node.flag("ceil_mode") and not auto_pad(node).startswith("SAME")
    return axes, [axis.rounded_up() for axis in axes] if rounds_up else axes


def _by_kernel(name: str, x: Value, axes: Sequence[Axis], last_argument: str = "") -> Value | None:
    """If typeflow's pool can do it."""
    shape = output_shape(x, axes, x.shape[-1])
    if x.is_constant or len(axes) > 2 or any(max(axis.before, axis.after) >= axis.span for axis in axes):
        return None
    if len(axes) == 1:
        x, axes = expand_dims(x, 1), [Axis(1, 1), *axes]
    text = spelled(axes)
    arguments = [text.window, text.strides, text.padding, *filter(None, [last_argument])]
    if text.dilations != text.no_dilations:
        if name != "max_pool":
            return None
        arguments.append(text.dilations)
    pooled = apply(f"nn::{name}<{cpp.listed(arguments)}>($0)", None, [x], x.dtype, output_shape(x, axes, shape[-1]))
    return reshape(pooled, shape)


def _by_patches(kind: str, x: Value, axes: Sequence[Axis]) -> Value:
    windows = patches(x, axes, lowest(x.dtype) if kind == "max" else 0)
    return reshape(reduce(kind, windows, [2], keep=False), output_shape(x, axes, x.shape[-1]))


def _places_of_maxima(x: Value, axes: Sequence[Axis], column_major: bool) -> Value:
    """As flat indices into the whole input, in ONNX's layout."""
    batch, *extents, channels = x.shape
    in_image = np.arange(math.prod(extents)).reshape(extents, order="F" if column_major else "C")
    images = np.arange(batch * channels).reshape(batch, *[1] * len(extents), channels)
    candidates = patches(constant(images * in_image.size + in_image[..., None], INT64), axes)
    x = x if is_float(x.dtype) else cast(x, INT64)  # Or a byte could tie with the padding.
    chosen = position_of("max", patches(x, axes, lowest(x.dtype)), 2)
    return reshape(gather_elements(candidates, chosen, 2), output_shape(x, axes, channels))


@operator("MaxPool")
def max_pool(node: Node) -> list[Value]:
    x, column_major = channels_last(node[0]), node.flag("storage_order")
    _, axes = _axes(node, x)
    results = [_by_kernel("max_pool", x, axes) or _by_patches("max", x, axes)]
    if node.wants(1):
        results.append(_places_of_maxima(x, axes, column_major))
    return [channels_first(each) for each in results]


def average(node: Node, x: Value) -> Value:
    """With channels last."""
    asked, axes = _axes(node, x)
    if node.opset < 19 and node.flag("count_include_pad"):
        asked = axes  # Until then the standard left open whether to count what ceil_mode adds, and ONNX Runtime does.
    counts_padding = node.flag("count_include_pad") and any(axis.before or axis.after for axis in asked)
    if all(axis.taps == axis.input == axis.padded and axis.dilation == 1 for axis in axes):
        return reduce("mean", x, range(1, x.rank - 1))
    if asked == axes or not counts_padding:
        if pooled := _by_kernel("avg_pool", x, axes, "nn::count_padding" if counts_padding else ""):
            return pooled
    # Here, what ceil_mode adds is not counted.
    counted = padded(filled((1, *x.shape[1:-1], 1), 1, x.dtype), asked, counts_padding)
    overhang = [replace(axis, input=given.padded, before=0, after=axis.after - given.after)
                for axis, given in zip(axes, asked)]
    return _by_patches("sum", x, axes) / _by_patches("sum", counted, overhang)


@operator("AveragePool")
def average_pool(node: Node) -> Value:
    return channels_first(average(node, channels_last(node[0])))


@operator("LpPool")
def lp_pool(node: Node) -> Value:
    x, p = channels_last(node[0]), node.get("p", 2)
    sums = _by_patches("sum", power(function("tf::abs", x), constant(p)), _axes(node, x)[1])
    return channels_first(power(sums, constant(1 / p)))


@operator("GlobalAveragePool", "GlobalMaxPool")
def global_pool(node: Node) -> Value:
    return reduce("max" if node.operator == "GlobalMaxPool" else "mean", node[0], range(2, node[0].rank))


@operator("GlobalLpPool")
def global_lp_pool(node: Node) -> Value:
    x, p = node[0], node.get("p", 2)
    return power(reduce("sum", power(function("tf::abs", x), constant(p)), range(2, x.rank)), constant(1 / p))

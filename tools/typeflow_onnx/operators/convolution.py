"""Convolutions. ONNX has channels first, and typeflow last, which `Value.order` reconciles."""

import math
from collections.abc import Sequence
from dataclasses import replace

from .. import cpp
from ..dtypes import INT32, Shape, is_float
from ..errors import require
from ..node import Node
from ..program import program
from ..tensors.elementwise import alike
from ..tensors.indexing import scatter_nd
from ..tensors.layers import Affine, fit_a_layer, source_of
from ..tensors.layout import channels_first, channels_last, expand_dims, reshape, transpose
from ..tensors.pieces import between, pad, reverse
from ..tensors.products import matmul
from ..tensors.quantized import byte_product
from ..tensors.steps import apply
from ..tensors.value import Value, constant
from .registry import operator
from .windows import Axis, auto_pad, output_shape, padded, patches, read_axes, sliding, spelled, tap_positions


def as_weight(x: Value) -> Value:
    """A kernel is trained even if the file has it as a Constant node, as Paddle's do."""
    return replace(x, is_weight=True) if x.is_constant and x.source and is_float(x.dtype) and not x.quantized else x


def _kernel(weights: Value) -> Value:
    """(A,B,taps...) -> (taps...,B,A)"""
    return transpose(weights, [*range(2, weights.rank), 1, 0])


def _as_layer(x: Value, kernel: Value, bias: Value | None, axes: Sequence[Axis], shape: Shape) -> Value:
    channels, filters, groups = x.shape[-1], shape[-1], x.shape[-1] // kernel.shape[-2]
    text = spelled(axes)
    geometry = cpp.without_defaults([text.window, text.padding, text.strides, text.dilations],
                                    ["nn::valid", text.no_strides, text.no_dilations])
    layer = Affine(f"tf::layers::Conv{len(axes)}D<{channels}, {filters}, {geometry}>", source_of(kernel, bias),
                   kernel.array, bias.array if bias else None)
    if len(axes) == 2 and 1 < groups == channels == filters:
        layer = replace(layer, type=f"tf::layers::DepthwiseConv2D<{channels}, {geometry}>",
                        stored_kernel=lambda data: data.swapaxes(2, 3))
    elif groups > 1:
        layer = replace(layer, type=f"tf::layers::Grouped<{groups}, {layer.type}>")
    return layer(x, shape)


def _by_patches(x: Value, kernel: Value, axes: Sequence[Axis], shape: Shape) -> Value:
    taps, depth = math.prod(kernel.shape[:-2]), kernel.shape[-2]
    groups = x.shape[-1] // depth
    rows = transpose(reshape(patches(x, axes), [-1, taps, groups, depth]), [2, 0, 1, 3])
    columns = transpose(reshape(kernel, [taps * depth, groups, -1]), [1, 0, 2])
    return reshape(transpose(matmul(reshape(rows, [groups, -1, taps * depth]), columns), [1, 0, 2]), shape)


def _on_bytes(x: Value, kernel: Value, bias: Value | None, axes: Sequence[Axis], shape: Shape) -> Value | None:
    """A signal is an image that is one pixel high."""
    if len(axes) == 1:
        x, kernel, axes = expand_dims(x, 1), expand_dims(kernel, 0), [Axis(1, 1), *axes]
    text = spelled(axes)
    geometry = cpp.without_defaults([text.strides, text.padding, text.dilations], [text.no_dilations])
    return byte_product(f"tf::onnx::quantized_conv<{{}}, {geometry}>($0, $1)", x, kernel, bias,
                        output_shape(x, axes, shape[-1]), shape)


def convolve(x: Value, kernel: Value, bias: Value | None, axes: Sequence[Axis]) -> Value:
    """With channels last, and typeflow's kernel: (taps...,C/groups,F)."""
    alike(x, kernel)
    shape = output_shape(x, axes, kernel.shape[-1])
    require(bias is None or bias.shape == shape[-1:], "its bias should have one number for each filter")
    if kernel.quantized and len(axes) <= 2 and (y := _on_bytes(x, kernel, bias, axes, shape)):
        return y
    if len(axes) > 2 or (x.is_constant and kernel.is_constant):
        y = _by_patches(x, kernel, axes, shape)
    elif fit_a_layer(x, kernel, bias) and kernel.is_weight:
        return _as_layer(x, kernel, bias, axes, shape)
    else:
        text = spelled(axes)
        geometry = cpp.without_defaults([text.strides, text.padding, text.dilations], [text.no_dilations])
        y = apply(f"nn::conv{len(axes)}d<{geometry}>($0, $1)", None, [x, kernel], x.dtype, shape)
    return y + bias if bias else y


def convolution(node: Node, x: Value, weights: Value, bias: Value | None) -> Value:
    groups = node.get("group", 1)
    require(x.rank == weights.rank and x.shape[1] == weights.shape[1] * groups and weights.shape[0] % groups == 0,
            f"weights of shape {list(weights.shape)} in {groups} groups do not fit an input of shape {list(x.shape)}")
    axes = sliding(node, x.shape[2:], weights.shape[2:])
    return channels_first(convolve(channels_last(x), _kernel(weights), bias, axes))


@operator("Conv")
def conv(node: Node) -> Value:
    return convolution(node, node[0], as_weight(node[1]), node.optional(2))


def _transposed_axes(node: Node, extents: Shape, kernel: Shape) -> list[Axis]:
    """Those of the convolution that goes the other way, from this node's output to its input."""
    axes, mode = read_axes(node, extents, kernel), auto_pad(node)
    sizes = node.get("output_shape", [axis.input * axis.stride for axis in axes if mode.startswith("SAME")])
    found = []
    for index, (axis, extra) in enumerate(zip(axes, node.get("output_padding", [0] * len(axes)), strict=True)):
        whole = (axis.input - 1) * axis.stride + axis.span + extra
        before, after = (0, 0) if mode == "VALID" else (axis.before, axis.after)
        if sizes:
            total = whole - sizes[index - len(axes)]
            require(total > -axis.stride, "its output_shape is larger than its input and strides allow")
            before = max(total // 2 if mode == "SAME_UPPER" else total - total // 2, 0)
            after = total - before
        found.append(replace(axis, input=whole - before - after, before=before, after=after))
    return found


def _by_spreading(x: Value, weights: Value, bias: Value | None, groups: int, axes: Sequence[Axis]) -> Value:
    """A transposed convolution is a plain one, of the flipped kernel, over an input with zeros between its elements."""
    for index, axis in enumerate(axes, start=1):
        extent = x.shape[index]
        apart = pad(expand_dims(x, index + 1), [(0, (axis.stride - 1) * (each == index + 1))
                                                for each in range(x.rank + 1)])
        x = between(reshape(apart, (*x.shape[:index], -1, *x.shape[index + 1:])), index, 0,
                    (extent - 1) * axis.stride + 1)
    x = padded(x, [replace(axis, before=axis.span - 1 - axis.before, after=axis.input + axis.before - extent)
                   for axis, extent in zip(axes, x.shape[1:])])
    channels, filters, *taps = weights.shape
    swapped = transpose(reshape(weights, [groups, -1, filters, *taps]), [0, 2, 1, *range(3, weights.rank + 1)])
    kernel = reverse(_kernel(reshape(swapped, [-1, channels // groups, *taps])), *range(len(taps)))
    return convolve(x, kernel, bias, [Axis(extent, axis.taps, 1, axis.dilation)
                                      for axis, extent in zip(axes, x.shape[1:])])


@operator("ConvTranspose")
def conv_transpose(node: Node) -> Value:
    x, weights, bias, groups = channels_last(node[0]), as_weight(node[1]), node.optional(2), node.get("group", 1)
    alike(x, weights)
    require(x.rank == weights.rank and x.shape[-1] == weights.shape[0] and x.shape[-1] % groups == 0,
            f"weights of shape {list(weights.shape)} do not fit an input of shape {list(node[0].shape)}")
    axes = _transposed_axes(node, x.shape[1:-1], weights.shape[2:])
    is_gradient = all(axis.after >= 0 and axis.output == extent for axis, extent in zip(axes, x.shape[1:]))
    # With strides of 1 nothing is spread, and the plain convolution is the faster.
    if is_gradient and len(axes) <= 2 and not x.is_constant and any(axis.stride > 1 for axis in axes):
        shape = (x.shape[0], *(axis.input for axis in axes), weights.shape[1] * groups)
        text = spelled(axes)
        wanted = cpp.array([-1 if program().follows_batch(shape[0]) else shape[0], *shape[1:]])
        geometry = cpp.without_defaults([wanted, text.strides, text.padding, text.dilations], [text.no_dilations])
        y = apply(f"nn::conv{len(axes)}d_transpose<{geometry}>($0, $1)", None, [x, _kernel(weights)], x.dtype, shape)
        return channels_first(y + as_weight(bias) if bias else y)
    return channels_first(_by_spreading(x, weights, bias, groups, axes))


@operator("Col2Im")
def columns_to_image(node: Node) -> Value:
    x, axes = node[0], read_axes(node, tuple(node.known(1).tolist()), node.known(2).tolist())
    positions, batch = tap_positions(axes), x.shape[0]
    windows, taps = positions.shape
    updates = transpose(reshape(x, [batch, -1, taps, windows]), [3, 2, 0, 1])
    extents = [axis.padded for axis in axes]
    sums = scatter_nd(constant(positions[..., None], INT32), updates, (math.prod(extents), *updates.shape[2:]))
    image = reshape(transpose(sums, [1, 0, 2]), [batch, *extents, -1])
    return channels_first(padded(image, [replace(axis, before=-axis.before, after=-axis.after) for axis in axes]))

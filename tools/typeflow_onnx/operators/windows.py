"""The geometry that convolutions and pools share. Images here have their channels last."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import cpp
from ..dtypes import Array, Shape
from ..errors import require
from ..node import Node
from ..tensors.indexing import take
from ..tensors.layout import reshape
from ..tensors.pieces import pad
from ..tensors.value import Value, check_size


@dataclass(frozen=True)
class Axis:
    """How a window slides along one axis."""

    input: int
    taps: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    @property
    def padded(self) -> int:
        return self.before + self.input + self.after

    @property
    def output(self) -> int:
        return (self.padded - self.span) // self.stride + 1

    def same(self, odd_one_after: bool = True) -> Axis:
        """Padded to have one window for each stride of the input."""
        total = max((math.ceil(self.input / self.stride) - 1) * self.stride + self.span - self.input, 0)
        before = total // 2 if odd_one_after else total - total // 2
        return replace(self, before=before, after=total - before)

    def rounded_up(self) -> Axis:
        """Padded further for a last, partial window, unless that would start in the padding."""
        output = math.ceil((self.padded - self.span) / self.stride) + 1
        output -= (output - 1) * self.stride >= self.before + self.input
        return replace(self, after=self.after + max((output - 1) * self.stride + self.span - self.padded, 0))


def read_axes(node: Node, extents: Shape, kernel: Sequence[int]) -> list[Axis]:
    """From the attributes, but for `auto_pad`."""
    rank = len(extents)
    require(list(node.get("kernel_shape", kernel)) == list(kernel), "its kernel_shape is not that of its weights")
    pads = node.get("pads", [0] * 2 * rank)
    axes = [Axis(*numbers) for numbers in zip(extents, kernel, node.get("strides", [1] * rank),
                                              node.get("dilations", [1] * rank), pads[:rank], pads[rank:], strict=True)]
    require(axes and all(min(axis.taps, axis.stride, axis.dilation) > 0 for axis in axes),
            "its kernel, strides and dilations should be at least 1")
    require(min(pads) >= 0, "negative pads are not supported")
    return axes


def auto_pad(node: Node) -> str:
    return node.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", "") or "NOTSET"


def sliding(node: Node, extents: Shape, kernel: Sequence[int]) -> list[Axis]:
    axes, mode = read_axes(node, extents, kernel), auto_pad(node)
    if mode == "VALID":
        return [replace(axis, before=0, after=0) for axis in axes]
    return axes if mode == "NOTSET" else [axis.same(mode == "SAME_UPPER") for axis in axes]


def output_shape(x: Value, axes: Sequence[Axis], channels: int) -> Shape:
    require(all(axis.output > 0 for axis in axes), f"its window is larger than its input, {list(x.shape[1:-1])}")
    return (x.shape[0], *(axis.output for axis in axes), channels)


def tap_positions(axes: Sequence[Axis]) -> Array:
    """(windows, taps): where each tap of each window lies in the padded image, counted in row-major order."""
    check_size((math.prod(axis.output * axis.taps for axis in axes),))
    table = np.zeros((1, 1), int)
    for axis in axes:
        own = np.arange(axis.output)[:, None] * axis.stride + np.arange(axis.taps) * axis.dilation
        table = (table[:, None, :, None] * axis.padded + own[None, :, None, :]).reshape(len(table) * axis.output, -1)
    return table


def padded(x: Value, axes: Sequence[Axis], element: float = 0) -> Value:
    return pad(x, [(0, 0), *((axis.before, axis.after) for axis in axes), (0, 0)], element)


def patches(x: Value, axes: Sequence[Axis], padding: float = 0) -> Value:
    """(N,...,C) -> (N,windows,taps,C). It serves any number of axes, where typeflow has kernels for one or two."""
    return take(reshape(padded(x, axes, padding), [x.shape[0], -1, x.shape[-1]]), tap_positions(axes), 1)


@dataclass(frozen=True)
class Spelling:
    """The template arguments for one or two axes."""

    window: str
    strides: str
    padding: str
    dilations: str
    no_strides: str
    no_dilations: str


def spelled(axes: Sequence[Axis]) -> Spelling:
    def pair(kind: str, numbers: list[int]) -> str:
        return str(numbers[0]) if len(axes) == 1 else f"nn::{kind}{{{cpp.listed(numbers)}}}"

    if not any(axis.before or axis.after for axis in axes):
        padding = "nn::valid"
    elif all(axis == axis.same() for axis in axes):
        padding = "nn::same"
    elif len({amount for axis in axes for amount in (axis.before, axis.after)}) == 1:
        padding = f"nn::padding{{{axes[0].before}}}"
    else:
        padding = f"nn::padding{{{cpp.listed(f'{{{axis.before}, {axis.after}}}' for axis in axes)}}}"
    return Spelling(pair("window", [axis.taps for axis in axes]), pair("strides", [axis.stride for axis in axes]),
                    padding, pair("dilations", [axis.dilation for axis in axes]), pair("strides", [1, 1]),
                    pair("dilations", [1, 1]))

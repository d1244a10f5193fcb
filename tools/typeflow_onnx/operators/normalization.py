"""Normalizations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import cpp
from ..dtypes import DOUBLE, FLOAT
from ..node import Node
from ..program import Member, program
from ..tensors.elementwise import alike, cast, compare, where
from ..tensors.functions import function
from ..tensors.layers import absorbed, fit_a_layer, source_of
from ..tensors.layout import along, reshape, transpose
from ..tensors.pieces import between, pad
from ..tensors.reductions import reduce
from ..tensors.steps import apply, inverse
from ..tensors.value import Value, constant, filled
from .arithmetic import power
from .convolution import as_weight
from .registry import operator


def _moments(x: Value, axes: Sequence[int]) -> tuple[Value, Value]:
    mean = reduce("mean", x, axes)
    return mean, reduce("mean", function("tf::square", x - mean), axes)


def _standardized(x: Value, axes: Sequence[int], epsilon: float) -> Value:
    mean, variance = _moments(x, axes)
    return (x - mean) * function("tf::rsqrt", variance + epsilon)


@operator("BatchNormalization")
def batch_normalization(node: Node) -> list[Value]:
    x, epsilon, momentum = node[0], node.get("epsilon", 1e-5), node.get("momentum", 0.9)
    node.choice("spatial", 1)
    gain, offset, mean, variance = (along(cast(each, x.dtype), 1, x.rank) for each in node.inputs(1))
    # Before opset 14, having further outputs is what says so.
    if node.flag("training_mode") or (node.opset < 14 and any(node.output_names[1:])):
        current = _moments(x, [0, *range(2, x.rank)])
        y = (x - current[0]) * function("tf::rsqrt", current[1] + epsilon) * gain + offset
        return [y, *(reshape(old * momentum + new * (1 - momentum), [-1])
                     for old, new in zip([mean, variance], current))]

    scale = gain * function("tf::rsqrt", variance + epsilon)
    shift = offset - mean * scale
    if not shift.is_constant:
        return [(x - mean) * scale + offset]
    if node.is_only_user(0) and (layer := absorbed(x, scale.array, shift.array)):
        return [layer]
    return [x * as_weight(replace(scale, source=gain.source)) + as_weight(replace(shift, source=offset.source))]


@operator("InstanceNormalization")
def instance_normalization(node: Node) -> Value:
    x = node[0]
    y = _standardized(x, range(2, x.rank), node.get("epsilon", 1e-5))
    return y * along(node[1], 1, x.rank) + along(node[2], 1, x.rank)


@operator("GroupNormalization")
def group_normalization(node: Node) -> Value:
    x, groups = node[0], node.required("num_groups")
    node.choice("stash_type", 1)
    grouped = reshape(x, [x.shape[0], groups, -1, *x.shape[2:]])
    y = _standardized(grouped, range(2, grouped.rank), node.get("epsilon", 1e-5))
    # Before opset 21, there was a scale and a bias for each group, and not for each channel.
    scale, bias = (reshape(each, [groups, -1, *[1] * (x.rank - 2)]) for each in node.inputs(1))
    return reshape(y * scale + bias, x.shape)


def _over_last_axis(x: Value, gain: Value, bias: Value, epsilon: float) -> Value:
    order = [axis for axis in x.order if axis != x.rank - 1] + [x.rank - 1]
    x, number = transpose(x, order), cpp.number(np.float32(epsilon)).removesuffix("f")
    if fit_a_layer(x, gain, bias):
        layer = Member(f"tf::layers::LayerNormalization<{gain.size}>", source_of(gain, bias),
                       {"gamma": gain.array, "beta": bias.array}, {"epsilon": number})
        y = apply("$0($1)", None, [program().member(layer), x], x.dtype, x.shape)
    else:
        y = apply(f"nn::layer_norm($0, $1, $2, {{.epsilon = {number}}})", None, [x, gain, bias], x.dtype, x.shape)
    return transpose(y, inverse(order))


@operator("LayerNormalization")
def layer_normalization(node: Node) -> list[Value]:
    x, gain, bias = alike(node[0], node[1], node.optional(2) or filled(node[1].shape, 0, node[1].dtype))
    axis, epsilon = x.axis(node.get("axis", -1)), node.get("epsilon", 1e-5)
    statistics_dtype = FLOAT if node.choice("stash_type", 1, 11) == 1 else DOUBLE
    if not x.is_constant and gain.shape == bias.shape == x.shape[axis:]:
        rows = reshape(x, (*x.shape[:axis], -1))
        y = reshape(_over_last_axis(rows, reshape(gain, [-1]), reshape(bias, [-1]), epsilon), x.shape)
    else:
        y = _standardized(x, range(axis, x.rank), epsilon) * gain + bias
    mean, variance = _moments(x, range(axis, x.rank))
    return [y, cast(mean, statistics_dtype), cast(function("tf::rsqrt", variance + epsilon), statistics_dtype)]


@operator("LpNormalization")
def lp_normalization(node: Node) -> Value:
    x, axis = node[0], node.get("axis", -1)
    if node.choice("p", 2, 1) == 1:
        norm = reduce("sum", function("tf::abs", x), [axis])
    else:
        norm = function("tf::sqrt", reduce("sum", function("tf::square", x), [axis]))
    return x / where(compare(norm, "==", 0), 1, norm)


@operator("LRN")
def local_response(node: Node) -> Value:
    x, size = node[0], node.required("size")
    squares = pad(function("tf::square", x), [(0, 0), ((size - 1) // 2, size // 2), *[(0, 0)] * (x.rank - 2)])
    first, *others = (between(squares, 1, start, start + x.shape[1]) for start in range(size))
    base = sum(others, first) * (node.get("alpha", 1e-4) / size) + node.get("bias", 1.0)
    return x / power(base, constant(node.get("beta", 0.75)))

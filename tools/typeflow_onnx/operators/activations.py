"""Activations. Most have ONNX functions too, but those read worse, and old versions of the onnx package lack them."""

import math

import numpy as np

from .. import cpp
from ..dtypes import INT64
from ..node import Node
from ..tensors.elementwise import call, cast, compare, elementwise, where
from ..tensors.functions import function
from ..tensors.layout import along, reshape
from ..tensors.reductions import position_of, softmax
from ..tensors.value import Value, constant
from .registry import operator

FUNCTIONS = {"Relu": "nn::relu", "Softplus": "nn::softplus", "Softsign": "nn::softsign", "HardSwish": "nn::hard_swish"}


def _option(number: float) -> str:
    """The shortest digits that give this float back."""
    return cpp.number(np.float32(number)).removesuffix("f")


def leaky_relu(x: Value, alpha: float) -> Value:
    return elementwise(f"nn::leaky_relu($0, {{.alpha = {_option(alpha)}}})",
                       lambda data: np.where(data < 0, data * alpha, data), [x], x.dtype)


def hard_sigmoid(x: Value, alpha: float, beta: float) -> Value:
    return elementwise(f"nn::hard_sigmoid($0, {{.alpha = {_option(alpha)}, .beta = {_option(beta)}}})",
                       lambda data: np.clip(data * alpha + beta, 0, 1), [x], x.dtype)


def elu(x: Value, alpha: float) -> Value:
    unscaled = function("nn::elu", x)
    return unscaled if alpha == 1 else where(compare(x, ">", 0), x, unscaled * alpha)


@operator(*FUNCTIONS)
def plain(node: Node) -> Value:
    return function(FUNCTIONS[node.operator], node[0])


@operator("LeakyRelu")
def leaky(node: Node) -> Value:
    return leaky_relu(node[0], node.get("alpha", 0.01))


@operator("HardSigmoid")
def hard(node: Node) -> Value:
    return hard_sigmoid(node[0], node.get("alpha", 0.2), node.get("beta", 0.5))


@operator("Elu")
def exponential(node: Node) -> Value:
    return elu(node[0], node.get("alpha", 1.0))


@operator("Selu")
def scaled_exponential(node: Node) -> Value:
    return elu(node[0], node.get("alpha", 1.67326319217681884765625)) * node.get("gamma", 1.05070102214813232421875)


@operator("PRelu")
def parametric(node: Node) -> Value:
    return call("nn::prelu", lambda x, slope: np.where(x < 0, x * slope, x), node[0], node[1])


@operator("Gelu")
def gelu(node: Node) -> Value:
    return function("nn::gelu" + "<nn::approximate>" * (node.choice("approximate", "none", "tanh") == "tanh"), node[0])


@operator("Mish")
def mish(node: Node) -> Value:
    return node[0] * function("tf::tanh", function("nn::softplus", node[0]))


@operator("ThresholdedRelu")
def thresholded(node: Node) -> Value:
    return where(compare(node[0], ">", node.get("alpha", 1.0)), node[0], 0)


@operator("Shrink")
def shrink(node: Node) -> Value:
    x, bias, limit = node[0], node.get("bias", 0.0), node.get("lambd", 0.5)
    return where(compare(x, "<", -limit), x + bias, where(compare(x, ">", limit), x - bias, 0))


def normalized_exponentials(x: Value, axis: int, opset: int, kind: str = "Softmax") -> Value:
    """Before opset 13, all the axes from `axis` on counted as one."""
    axis = x.axis(axis)
    joined = opset < 13 and math.prod(x.shape[axis + 1:]) > 1
    rows = reshape(x, (*x.shape[:axis], -1)) if joined else x
    if kind == "Hardmax":
        places = along(constant(np.arange(rows.shape[axis]), INT64), axis, rows.rank)
        return reshape(cast(compare(position_of("max", rows, axis), "==", places), x.dtype), x.shape)
    return reshape(softmax(rows, axis, log=kind == "LogSoftmax"), x.shape)


@operator("Softmax", "LogSoftmax", "Hardmax")
def soft(node: Node) -> Value:
    return normalized_exponentials(node[0], node.get("axis", 1 if node.opset < 13 else -1), node.opset, node.operator)

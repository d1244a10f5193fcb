"""Arithmetic, comparisons and logic."""

from functools import reduce

import numpy as np

from ..dtypes import BOOL, DOUBLE, FLOAT, highest, is_float, lowest
from ..errors import require
from ..node import Node
from ..tensors.elementwise import arithmetic, call, cast, compare, maximum, minimum, where
from ..tensors.functions import function
from ..tensors.layers import absorbed
from ..tensors.value import Term, Value, constant, filled
from .registry import operator

SAME_NAMES = "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor Log Reciprocal Round Sigmoid Sign Sin " \
             "Sinh Sqrt Tan Tanh".split()
FUNCTIONS = {**{name: f"tf::{name.lower()}" for name in SAME_NAMES},
             "Neg": "tf::negative", "Not": "tf::logical_not", "IsNaN": "tf::is_nan"}
ARITHMETIC = {"Sub": "-", "Mul": "*", "Div": "/"}
COMPARISONS = {"Equal": "==", "Less": "<", "LessOrEqual": "<=", "Greater": ">", "GreaterOrEqual": ">=", "And": "&&",
               "Or": "||", "Xor": "^"}


@operator(*FUNCTIONS)
def unary(node: Node) -> Value:
    return function(FUNCTIONS[node.operator], node[0])


@operator(*ARITHMETIC)
def binary(node: Node) -> Value:
    return arithmetic(ARITHMETIC[node.operator], node[0], node[1])


@operator("Add")
def add(node: Node) -> Value:
    for index in 0, 1:
        x, bias = node[index], node[1 - index]
        if bias.is_constant and bias.dtype == FLOAT and not bias.quantized and node.is_only_user(index):
            if layer := absorbed(x, None, bias.array, bias.source):
                return layer
    return node[0] + node[1]


@operator(*COMPARISONS)
def comparison(node: Node) -> Value:
    return compare(node[0], COMPARISONS[node.operator], node[1])


@operator("Sum", "Mean")
def total(node: Node) -> Value:
    result = reduce(lambda a, b: a + b, node.inputs())
    return result / node.input_count if node.operator == "Mean" else result


@operator("Max", "Min")
def extreme(node: Node) -> Value:
    return reduce(maximum if node.operator == "Max" else minimum, node.inputs())


@operator("Mod")
def remainder(node: Node) -> Value:
    if node.flag("fmod"):
        return call("tf::truncatemod", np.fmod, node[0], node[1])
    return call("tf::floormod", np.mod, node[0], node[1])


def power(x: Value, exponent: Value) -> Value:
    if exponent.is_constant and exponent.size == 1 and exponent.rank <= x.rank:
        if exponent.array.item() == 1:
            return x
        if exponent.array.item() == 2:
            return function("tf::square", x)
        if exponent.array.item() == 3:
            return x * function("tf::square", x)
    if is_float(exponent.dtype) and not is_float(x.dtype):
        return cast(power(cast(x, DOUBLE), exponent), x.dtype)
    return call("tf::pow", np.power, x, cast(exponent, x.dtype))


@operator("Pow")
def pow_(node: Node) -> Value:
    return power(node[0], node[1])


@operator("Where")
def select(node: Node) -> Value:
    return where(node[0], node[1], node[2])


@operator("IsInf")
def is_inf(node: Node) -> Value:
    x, positive, negative = node[0], node.flag("detect_positive", True), node.flag("detect_negative", True)
    if positive == negative:
        return function("tf::is_inf", x) if positive else filled(x.shape, False, BOOL)
    return compare(x, "==", np.inf if positive else -np.inf)


@operator("Clip")
def clip(node: Node) -> Value:
    x = node[0]
    low = node.optional(1) or constant(node.get("min", lowest(x.dtype)), x.dtype)
    high = node.optional(2) or constant(node.get("max", highest(x.dtype)), x.dtype)
    require(low.size == high.size == 1, "its bounds should be scalars")

    def equals(bound: Value, number: Term) -> bool:
        return bound.is_constant and bool(bound.array.item() == number)

    if equals(low, 0) and equals(high, 6):
        return function("nn::relu6", x)
    x = x if equals(low, lowest(x.dtype)) else maximum(x, low)
    return x if equals(high, highest(x.dtype)) else minimum(x, high)


@operator("BitwiseNot")
def bitwise_not(node: Node) -> Value:
    return lowest(node[0].dtype) + highest(node[0].dtype) - node[0]

"""Operators that make a tensor, or pass one on."""

import math

import numpy as np

from ..dtypes import BOOL, FLOAT, INT64, array_of, dtype_of
from ..errors import Refusal, require
from ..node import Node
from ..tensors.elementwise import broadcast_to, cast, compare, where
from ..tensors.value import Value, check_size, constant, constant_of, filled
from .registry import operator


@operator("Constant")
def literal(node: Node) -> Value:
    for name, dtype in [("value_float", FLOAT), ("value_floats", FLOAT), ("value_int", INT64), ("value_ints", INT64)]:
        if node.has(name):
            return constant(node.required(name), dtype)
    require(node.has("value"), "strings and sparse tensors are not supported")
    return constant_of(node.required("value"))


@operator("ConstantOfShape")
def constant_of_shape(node: Node) -> Value:
    element = array_of(node.required("value")) if node.has("value") else np.zeros(1, FLOAT)
    return filled(tuple(node.known(0).tolist()), element.item(), element.dtype)


@operator("Identity")
def identity(node: Node) -> Value:
    return node.tensors_or_sequences()[0]


@operator("Dropout")
def dropout(node: Node) -> list[Value]:
    node.ignore("seed", "ratio")
    rate = node.optional(1)
    if node.optional(2) and node.known(2).item() and (rate is None or node.known(1).item() != 0):
        raise Refusal("it drops at random; export the model in evaluation mode")
    return [node[0], filled(node[0].shape, 1, BOOL if node.opset >= 10 else node[0].dtype)]


@operator("Cast", "CastLike")
def convert(node: Node) -> Value:
    node.ignore("saturate", "round_mode")  # They are for 8-bit floats, which are refused.
    return cast(node[0], dtype_of(node.required("to")) if node.operator == "Cast" else node[1].dtype)


@operator("Shape")
def shape(node: Node) -> Value:
    return constant(node[0].shape[node.get("start", 0):node.get("end", node[0].rank)], INT64)


@operator("Size")
def size(node: Node) -> Value:
    return constant(node[0].size, INT64)


@operator("Range")
def range_(node: Node) -> Value:
    node.ignore("stash_type")  # It is for half floats, which we compute as floats anyway.
    start, limit, delta = (node.known(index).item() for index in range(3))
    (count,) = check_size((max(math.ceil((limit - start) / delta), 0),))
    return constant(start + np.arange(count) * delta, node[0].dtype)


@operator("EyeLike")
def eye_like(node: Node) -> Value:
    rows, columns = node[0].shape
    dtype = dtype_of(node.required("dtype")) if node.has("dtype") else node[0].dtype
    return constant(np.eye(rows, columns, node.get("k", 0), dtype))


@operator("Trilu")
def triangle(node: Node) -> Value:
    x = node[0]
    rows, columns = x.shape[-2:]
    diagonals = constant(np.arange(columns) - np.arange(rows)[:, None], INT64)
    kept = compare(diagonals, ">=" if node.flag("upper", True) else "<=", node.optional(1) or 0)
    return broadcast_to(where(kept, x, 0), x.shape)

"""A tensor as ONNX sees it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Union

import numpy as np
import onnx

from ..dtypes import WIDENED, Array, Dtype, Shape, array_of
from ..errors import require
from ..program import Result, Step, program

MOST_ELEMENTS = 2**29


@dataclass(frozen=True, eq=False)
class Value:
    """Either a constant, which has `data`, or a view of a `result` of the C++ program.

    A view may have the result's axes in another order: the result's axis i is the value's axis `order[i]`. That is how
    images stay NHWC between convolutions. A transposition changes only `order`, and elements move when a step needs
    them in another one.
    """

    dtype: Dtype
    shape: Shape
    order: Shape
    result: Result | None = None
    data: Array | None = None
    source: str = ""  # What the file calls a constant.
    is_weight: bool = False  # Whether training may change it.
    is_narrower: bool = False  # Whether the file has it in fewer bits than `dtype` has.
    quantized: tuple[Array, ...] = ()  # If data is (integers - zero) * scale: integers, scale and zero, in its shape.
    items: tuple[Value, ...] | None = None  # If set, this is no tensor, but one of ONNX's sequences.

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_constant(self) -> bool:
        return self.data is not None

    @property
    def step(self) -> Step | None:
        return self.result.step if self.result else None

    @property
    def array(self) -> Array:
        assert self.data is not None
        return self.data

    def axis(self, axis: int) -> int:
        """An axis that may count from the end, counted from the start."""
        require(-self.rank <= axis < self.rank, f"a tensor of shape {list(self.shape)} has no axis {axis}")
        return axis % self.rank

    def __add__(self, other: Term) -> Value:
        return _arithmetic("+", self, other)

    def __radd__(self, other: float) -> Value:
        return _arithmetic("+", other, self)

    def __sub__(self, other: Term) -> Value:
        return _arithmetic("-", self, other)

    def __rsub__(self, other: float) -> Value:
        return _arithmetic("-", other, self)

    def __mul__(self, other: Term) -> Value:
        return _arithmetic("*", self, other)

    def __rmul__(self, other: float) -> Value:
        return _arithmetic("*", other, self)

    def __truediv__(self, other: Term) -> Value:
        return _arithmetic("/", self, other)

    def __rtruediv__(self, other: float) -> Value:
        return _arithmetic("/", other, self)


# A plain number takes the dtype of the tensor that it meets, as in typeflow.
Term = Union[Value, float]


def _arithmetic(symbol: str, a: Term, b: Term) -> Value:
    from .elementwise import arithmetic  # That module is built on this one.
    return arithmetic(symbol, a, b)


def check_size(shape: Shape, is_computed: bool = False) -> Shape:
    """A trial batch size does not count against a computed tensor, which takes no memory while importing."""
    batch = (program().batch or 1) if is_computed else 1
    require(min(shape, default=0) >= 0, f"the shape {list(shape)} has a negative extent")
    require(math.prod(shape) <= MOST_ELEMENTS * batch,
            f"a tensor of shape {list(shape)} is past the limit of {MOST_ELEMENTS:,} elements")
    return tuple(map(int, shape))


def constant(data: Any, dtype: Dtype | None = None, source: str = "", is_weight: bool = False) -> Value:
    array = np.asarray(data, dtype)
    return Value(array.dtype, array.shape, tuple(range(array.ndim)), data=array, source=source, is_weight=is_weight)


def constant_of(tensor: onnx.TensorProto) -> Value:
    return replace(constant(array_of(tensor)), is_narrower=tensor.data_type in WIDENED)


def filled(shape: Shape, element: Any, dtype: Dtype) -> Value:
    """It takes no memory."""
    return constant(np.broadcast_to(np.asarray(element, dtype), check_size(shape)))


def view_of(result: Result) -> Value:
    return Value(result.dtype, result.shape, tuple(range(len(result.shape))), result)


def parameter(dtype: Dtype, shape: Shape, kind: str) -> Result:
    return Result(dtype, check_size(shape, is_computed=True), kind=kind)

"""How a constant appears in C++: as a literal if it is small or uniform, and otherwise as a member."""

import numpy as np

from .. import cpp
from ..dtypes import Array, Shape, cpp_name, is_float
from ..program import Member, Operand, Result, program
from .value import Value, constant

MOST_INLINE_ELEMENTS = 12


def extents(shape: Shape) -> str:
    return cpp.listed(map(program().spell, shape))


def without_repeats(data: Array, axes: Shape | None = None) -> Array:
    """`data` with an extent of 1 for each of `axes` along which nothing changes. It broadcasts back to `data`."""
    for axis in range(data.ndim) if axes is None else axes:
        if data.shape[axis] > 1:
            first = data.take([0], axis)
            if data.strides[axis] == 0 or ((data == first) & (np.signbit(data) == np.signbit(first))).all():
                data = first
    return data


def without_leading_units(data: Array) -> Array:
    while data.ndim and data.shape[0] == 1:
        data = data.reshape(data.shape[1:])
    return data


def spelled(value: Value) -> Result | Member:
    data, name = value.array, cpp_name(value.dtype)

    def step(form: str, *operands: Operand) -> Result:
        return program().step(form, operands, [(value.dtype, value.shape)]).results[0]

    if data.size == 0:
        return step(f"tf::zeros<{name}, {extents(value.shape)}>()")
    if data.ndim == 0:
        return step(f"tf::constant({cpp.typed_number(data)})")
    if value.quantized:
        integers, scale, zero = value.quantized
        return step("tf::onnx::dequantize($0, $1, $2)", _member(constant(integers, source=value.source)),
                    _broadcasting(scale, f"{value.source}\nscale"), _broadcasting(zero, f"{value.source}\nzero_point"))
    if not value.is_weight and without_repeats(data).size == 1:
        return step(f"tf::fill<{extents(value.shape)}>({cpp.typed_number(data.flat[0])})")
    once = without_repeats(data, tuple(axis for axis, n in enumerate(value.shape) if program().follows_batch(n)))
    if once.shape != data.shape:
        return step(f"tf::broadcast_to<{extents(value.shape)}>($0)",
                    spelled(constant(once, source=value.source, is_weight=value.is_weight)))
    if value.is_weight or data.size > MOST_INLINE_ELEMENTS:
        return _member(value)
    if data.ndim > 1:
        return step(f"tf::reshape<{extents(value.shape)}>($0)", spelled(constant(data.ravel())))
    return step(f"tf::constant<{name}>({{{cpp.listed(map(cpp.number, data))}}})")


def _broadcasting(data: Array, source: str) -> Operand:
    data = without_leading_units(without_repeats(data))
    return cpp.number(data) if data.ndim == 0 else spelled(constant(data, source=source))


def _member(value: Value) -> Member:
    kind = "Weight" if value.is_weight and is_float(value.dtype) else "Table"
    declared = f"tf::onnx::{kind}<{cpp.listed([cpp_name(value.dtype), *value.shape])}>"
    return program().member(Member(declared, value.source or "table", {"": value.array}))

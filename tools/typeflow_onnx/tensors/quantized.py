"""Products of bytes by quantized weights, which run on integers.

A file has them as products of floats between dequantizing and quantizing. So a product looks back for the bytes that
its input was made of, and quantizing looks back for such a product. The steps in between are then left unused.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from .. import cpp
from ..dtypes import FLOAT, INT8, INT32, Array, Dtype, Shape, cpp_name, highest, lowest
from ..program import Member, Result, program
from .layers import source_of
from .layout import reshape
from .steps import apply, as_result
from .value import Value, constant

MOST_TERMS = (2**31 - 1) // (255 * 128)  # So that no sum overflows.
# Steps that can as well pick among bytes as among the floats that those stand for.
PICKS_ELEMENTS = ("tf::reshape<", "tf::transpose<", "tf::slice<", "nn::max_pool<")


@dataclass(frozen=True)
class Dequantized:
    """Marks a step that makes floats of its first operand's bytes, with one positive scale and one zero point."""

    scale: np.float32
    zero: int


def _bytes_behind(result: Result) -> tuple[Result, Dequantized] | None:
    step = result.step
    if step is None or not step.operands or not isinstance(operand := step.operands[0], Result):
        return None
    if isinstance(step.meaning, Dequantized):
        return operand, step.meaning
    if step.form.startswith(PICKS_ELEMENTS) and len(step.operands) == 1 and (found := _bytes_behind(operand)):
        return program().step(step.form, [found[0]], [(found[0].dtype, result.shape)]).results[0], found[1]
    return None


@dataclass(frozen=True)
class ByteProduct:
    """`(sums + bias) * scale`, each with the filters as its last axis. It marks the step that gives these floats."""

    form: str  # It has {} for the result's dtype and the zero points.
    x: Value
    zero: int
    computed_shape: Shape
    shape: Shape
    source: str
    kernel: Array
    bias: Array
    scale: Array

    def _call(self, dtype: Dtype, zero_points: list[int]) -> Value:
        if dtype == INT32:
            declared, tensors = f"Table<std::int8_t, {cpp.listed(self.kernel.shape)}>", {"": self.kernel}
        else:
            declared = f"QuantizedWeights<{cpp.listed(self.kernel.shape)}>"
            tensors = {"kernel": self.kernel, "bias": self.bias, "scale": self.scale}
        form = self.form.replace("{}", f"{cpp_name(dtype)}, tf::onnx::zero_points{{{cpp.listed(zero_points)}}}", 1)
        member = program().member(Member(f"tf::onnx::{declared}", self.source or "kernel", tensors))
        return reshape(apply(form, None, [self.x, member], dtype, self.computed_shape), self.shape)

    def _survives_a_run(self) -> bool:
        """A run takes a subnormal scale for zero, and would lose the bias with it."""
        keeps_bias = (np.abs(self.scale) >= np.finfo(np.float32).tiny) | (self.bias == 0)
        return bool(np.isfinite([self.bias, self.scale]).all() and keeps_bias.all())

    def sums(self) -> Value:
        return self._call(INT32, [self.zero])

    def floats(self) -> Value:
        y = self._call(FLOAT, [self.zero])

        def absorb(scale: Array | None, shift: Array, source: str) -> Result:
            factor = np.float32(1) if scale is None else scale.astype(FLOAT)
            if changed := self.affine(factor, shift):
                return as_result(replace(changed, source=f"{self.source}\n{source}").floats())
            return as_result(y * constant(factor) + constant(shift, FLOAT, source))

        if y.step:
            y.step.meaning, y.step.absorb = self, absorb
        return y

    def quantized(self, dtype: Dtype, scale: np.float32, zero: int, bounds: Array) -> Value | None:
        with np.errstate(all="ignore"):
            product = replace(self, scale=self.scale / scale)
            ends = [int(end) for end in np.clip(np.rint(bounds / scale) + zero, lowest(dtype), highest(dtype))]
        if not product._survives_a_run():
            return None
        return product._call(dtype, [self.zero, zero, *([] if ends == [lowest(dtype), highest(dtype)] else ends)])

    def affine(self, factor: Array, shift: Array) -> ByteProduct | None:
        """`self * factor + shift`, unless a scale is too small to carry its bias."""
        with np.errstate(all="ignore"):
            scale = (self.scale * factor).astype(FLOAT)
            steps = np.where(shift == 0, 0, shift.astype(float) / scale)
            # A bias that the file has as an integer has been rounded twice on its way here.
            steps = np.where(np.abs(steps - np.rint(steps)) <= 4e-7 * np.abs(steps), np.rint(steps), steps)
            changed = replace(self, bias=(self.bias + steps).astype(FLOAT), scale=scale)
        return changed if changed._survives_a_run() else None


def byte_product(form: str, x: Value, kernel: Value, bias: Value | None, shape: Shape,
                 wanted_shape: Shape | None = None) -> Value | None:
    """A product or a convolution, with `bias` added along its last axis, if it can run on integers.

    That takes an input with one scale, and weights with a scale for each filter that fit int8 less their zero points.
    """
    if not kernel.quantized or not 0 < kernel.size <= MOST_TERMS * shape[-1] or (bias and not bias.is_constant):
        return None
    integers, scales, zeros = kernel.quantized
    weights, scales = integers - zeros, scales.reshape(-1, shape[-1])
    if weights.min() < lowest(INT8) or weights.max() > highest(INT8) or (scales != scales[0]).any():
        return None
    if x.result is None or (found := _bytes_behind(x.result)) is None:
        return None
    result, dequantized = found
    product = ByteProduct(form, replace(x, dtype=result.dtype, result=result), dequantized.zero, shape,
                          wanted_shape or shape, source_of(kernel, bias), weights.astype(INT8),
                          np.zeros(shape[-1], FLOAT), scales[0])
    scaled = product.affine(dequantized.scale, bias.array.ravel() if bias else product.bias)
    return scaled.floats() if scaled else None


def _bounds_set_by(result: Result) -> list[float] | None:
    """If its step does nothing but clip its first operand."""
    form, (_, *others) = (result.step.form, result.step.operands or [""]) if result.step else ("", [""])
    if others and isinstance(others[0], str) and re.fullmatch(r"[-+.\de]+f", others[0]):
        bound = float(others[0][:-1])
        return {"tf::maximum($0, $1)": [bound, np.inf], "tf::minimum($0, $1)": [-np.inf, bound]}.get(form)
    return {"nn::relu($0)": [0, np.inf], "nn::relu6($0)": [0.0, 6.0]}.get(form)


def _in_place_of(x: Value, stored: Value) -> Value:
    return replace(x, dtype=stored.dtype, result=as_result(stored))


def requantized(x: Value, dtype: Dtype, scale: np.float32, zero: int) -> Value | None:
    """`x` quantized with no step of its own: as the bytes that it came from, or by the product that gave it."""
    found = _bytes_behind(x.result) if x.result else None
    if found and (found[0].dtype, found[1]) == (dtype, Dequantized(scale, zero)):
        return replace(x, dtype=dtype, result=found[0])
    result, bounds = x.result, np.array([-np.inf, np.inf], FLOAT)
    while result and result.step and (inner := _bounds_set_by(result)):
        operand = result.step.operands[0]
        result, bounds = operand if isinstance(operand, Result) else None, np.clip(inner, *bounds).astype(FLOAT)
    if not (result and result.step and isinstance(product := result.step.meaning, ByteProduct) and 0 < scale < np.inf):
        return None
    y = product.quantized(dtype, scale, zero, bounds)
    return _in_place_of(x, y) if y else None


def exact_sums(x: Value) -> Value | None:
    """The int32 sums of the product that gave `x`, if that ran on integers."""
    return _in_place_of(x, x.step.meaning.sums()) if x.step and isinstance(x.step.meaning, ByteProduct) else None

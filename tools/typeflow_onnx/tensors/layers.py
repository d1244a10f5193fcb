"""Calls of typeflow's layers, which are what constant weights become wherever they fit one."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..dtypes import FLOAT, Array, Shape
from ..program import Member, Result, program
from .steps import apply, as_result
from .value import Value


def fit_a_layer(x: Value, *weights: Value | None) -> bool:
    return not x.is_constant and x.dtype == FLOAT and all(
        weight is None or (weight.is_constant and weight.size and weight.dtype == FLOAT and not weight.quantized)
        for weight in weights)


def source_of(*weights: Value | None) -> str:
    """What the file calls a layer with these weights: one name on each line."""
    return "\n".join(weight.source for weight in weights if weight is not None and weight.source)


@dataclass(frozen=True)
class Affine:
    """A layer with a kernel whose last axis, like that of the bias and the result, is the channels."""

    type: str
    source: str
    kernel: Array
    bias: Array | None
    stored_kernel: Callable[[Array], Array] = np.asarray  # For a layer that keeps its kernel in another shape.

    def __call__(self, x: Value, shape: Shape) -> Value:
        tensors = {"kernel": self.stored_kernel(self.kernel)}
        if self.bias is not None:
            tensors["bias"] = self.bias
        declared = f"tf::layers::WithoutBias<{self.type}>" if self.bias is None else self.type
        y = apply("$0($1)", None, [program().member(Member(declared, self.source, tensors)), x], FLOAT, shape)

        def absorb(scale: Array | None, shift: Array, source: str) -> Result:
            factor = 1.0 if scale is None else scale
            bias = shift if self.bias is None else self.bias * factor + shift
            changed = replace(self, kernel=(self.kernel * factor).astype(FLOAT), bias=bias.astype(FLOAT),
                              source=f"{self.source}\n{source}")
            return as_result(changed(x, shape))

        if y.step:
            y.step.absorb = absorb
        return y


def absorbed(x: Value, scale: Array | None, shift: Array, source: str = "") -> Value | None:
    """`x * scale + shift` as a change to the weights of the layer that gave `x`, if there is one and they fit."""
    if x.step is None or x.step.absorb is None or shift.ndim > x.rank:
        return None
    channels = x.shape[x.order[-1]]
    if shift.size != channels or ((1,) * x.rank + shift.shape)[x.order[-1] - x.rank] != channels:
        return None
    return replace(x, result=x.step.absorb(None if scale is None else scale.ravel(), shift.ravel(), source))

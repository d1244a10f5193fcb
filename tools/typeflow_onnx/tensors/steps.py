"""Folds an operation, or adds it to the program."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import cpp
from ..dtypes import Array, Dtype, Shape
from ..program import Member, Operand, Result, program
from .constants import extents, spelled
from .value import Value, check_size, constant, filled, view_of

Fold = Callable[..., Any]


def apply(form: str, fold: Fold | None, operands: Sequence[Value | Operand], dtype: Dtype, shape: Shape) -> Value:
    """The result of one operation. `form` is its C++, and `fold` computes it from NumPy's arrays."""
    constants = [x for x in operands if isinstance(x, Value) and x.is_constant]
    shape = check_size(shape, is_computed=len(constants) < len(operands))
    if 0 in shape:
        return filled(shape, 0, dtype)
    if fold is None or len(constants) < len(operands):
        return apply_for_several(form, operands, [(dtype, shape)])[0]
    with np.errstate(all="ignore"):
        data = np.asarray(fold(*(x.array for x in constants))).astype(dtype, copy=False).reshape(shape)
    weight = max((x for x in constants if x.is_weight), key=lambda x: x.size, default=None)
    return constant(data, source=weight.source if weight else "", is_weight=weight is not None)


def apply_for_several(form: str, operands: Sequence[Value | Operand],
                      results: Sequence[tuple[Dtype, Shape]]) -> list[Value]:
    step = program().step(form, [as_operand(x) if isinstance(x, Value) else x for x in operands], results)
    return [view_of(result) for result in step.results]


def moved(x: Value, move: Callable[[Array], Array]) -> Value:
    """A constant with its elements elsewhere. It keeps its name, and stays quantized if it was."""
    return replace(constant(move(x.array), source=x.source, is_weight=x.is_weight),
                   quantized=tuple(map(move, x.quantized)))


def as_operand(x: Value) -> Result | Member:
    """`x` in C++, with its axes in the order that `x` has them."""
    if x.result is None:
        return spelled(x)
    if is_in_order(x):
        return reshaped(x.result, x.shape)
    form = f"tf::transpose<{cpp.listed(inverse(x.order))}>($0)"
    return program().step(form, [x.result], [(x.dtype, x.shape)]).results[0]


def as_result(x: Value) -> Result:
    operand = as_operand(x)
    if isinstance(operand, Result):
        return operand
    return program().step("tf::identity($0)", [operand], [(x.dtype, x.shape)]).results[0]


def is_in_order(x: Value) -> bool:
    """Whether the elements lie in row-major order. Where an axis of extent 1 stands makes no difference to that."""
    axes = [axis for axis in x.order if x.shape[axis] != 1]
    return axes == sorted(axes)


def reshaped(result: Result, shape: Shape) -> Result:
    if result.shape != shape and result.step and result.step.form.startswith("tf::reshape<"):
        (source,) = result.step.operands
        assert isinstance(source, Result)
        result = source
    if result.shape == shape:
        return result
    varying = [program().follows_batch(extent) for extent in shape]
    if sum(varying) == 1:
        arguments = cpp.listed(-1 if varies else extent for extent, varies in zip(shape, varying))
    else:
        arguments = extents(shape)
    return program().step(f"tf::reshape<{arguments}>($0)", [result], [(result.dtype, shape)]).results[0]


def inverse(order: Sequence[int]) -> Shape:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


def placeholders(count: int, first: int = 0) -> str:
    return cpp.listed(f"${index}" for index in range(first, first + count))

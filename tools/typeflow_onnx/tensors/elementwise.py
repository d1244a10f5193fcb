"""Operations that broadcast their operands, and work in whatever order those lie in."""

from collections.abc import Sequence

import numpy as np

from .. import cpp
from ..dtypes import BOOL, Array, Dtype, Shape, cpp_name, is_float
from ..errors import Refusal, require
from ..program import Operand, program
from .constants import extents, without_leading_units, without_repeats
from .layout import common_order, transpose, with_rank
from .steps import Fold, apply, inverse, moved, placeholders
from .value import Term, Value, check_size, constant


def broadcast_shape(*shapes: Shape) -> Shape:
    try:
        return tuple(np.broadcast_shapes(*shapes))
    except ValueError:
        raise Refusal(f"the shapes {' and '.join(str(list(shape)) for shape in shapes)} do not broadcast") from None


def alike(*terms: Term) -> list[Value]:
    """Tensors of one dtype."""
    dtypes = {x.dtype for x in terms if isinstance(x, Value)}
    require(len(dtypes) == 1, f"its operands mix the dtypes {' and '.join(sorted(map(str, dtypes)))}")
    dtype = dtypes.pop()
    for x in terms:
        if not isinstance(x, Value) and not is_float(dtype):
            require(x % 1 == 0, f"the fraction {x} is not supported with {dtype}")
    return [x if isinstance(x, Value) else constant(x, dtype) for x in terms]


def elementwise(form: str, fold: Fold | None, operands: Sequence[Value], dtype: Dtype,
                takes_numbers: bool = False) -> Value:
    """With `takes_numbers`, a scalar is a plain number even if no operand of its dtype is a tensor."""
    shape = broadcast_shape(*(x.shape for x in operands))
    computed = [x for x in operands if not x.is_constant]
    if not computed or 0 in shape:
        return apply(form, fold, operands, dtype, shape)

    order = common_order(operands, len(shape))
    is_reordered = order != tuple(range(len(shape)))
    covered = (1,) * len(shape)
    for x in computed:
        covered = broadcast_shape(covered, x.shape)
    computed_shape = [covered[axis] for axis in order]
    result_shape = tuple(shape[axis] for axis in order)
    keeps_rank = any(x.rank == len(shape) for x in computed)

    def arranged(x: Value) -> Value | Operand:
        if not x.is_constant:
            return transpose(with_rank(x, len(shape)), order) if is_reordered and x.rank else x
        x = transpose(with_rank(x, len(shape)), order)
        if not x.quantized:
            spare = tuple(axis for axis, extent in enumerate(computed_shape)
                          if extent > 1 and (not x.is_weight or program().follows_batch(extent)))
            x = moved(x, lambda data: without_repeats(data, spare))
        if keeps_rank:
            x = moved(x, without_leading_units)
        meets_tensor = takes_numbers or any(other.dtype == x.dtype for other in computed)
        return cpp.number(x.array) if x.rank == 0 and meets_tensor and x.dtype != BOOL else x

    result = apply(form, fold, [arranged(x) for x in operands], dtype, result_shape)
    if result.step:
        result.step.is_infix = form.startswith("$")
    return transpose(result, inverse(order))


def call(function: str, fold: Fold, *terms: Term, dtype: Dtype | None = None) -> Value:
    operands = alike(*terms)
    form = f"{function}({placeholders(len(operands))})"
    return elementwise(form, fold, operands, operands[0].dtype if dtype is None else dtype)


def _divided_towards_zero(a: Array, b: Array) -> Array:
    require(b.all(), "it divides an integer by zero")
    return (a - np.fmod(a, b)) // b


def arithmetic(symbol: str, left: Term, right: Term) -> Value:
    a, b = alike(left, right)
    neutral = 0 if symbol in "+-" else 1
    for kept, other in [(a, b), (b, a)] if symbol in "+*" else [(a, b)]:
        changes_nothing = other.is_constant and not other.is_weight and (without_repeats(other.array) == neutral).all()
        if changes_nothing and broadcast_shape(a.shape, b.shape) == kept.shape:
            return kept
    if symbol == "/" and not is_float(a.dtype):
        return call("tf::truncatediv", _divided_towards_zero, a, b)
    fold = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}[symbol]
    return elementwise(f"$0 {symbol} $1", fold, [a, b], a.dtype)


def compare(a: Term, symbol: str, b: Term) -> Value:
    if symbol == "==":
        return call("tf::equal", np.equal, a, b, dtype=BOOL)
    fold = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "&&": np.logical_and,
            "||": np.logical_or, "^": np.logical_xor}[symbol]
    return elementwise(f"$0 {symbol} $1", fold, alike(a, b), BOOL)


def where(condition: Value, if_true: Term, if_false: Term) -> Value:
    a, b = alike(if_true, if_false)
    require(condition.dtype == BOOL, f"its condition is {condition.dtype}, not bool")
    if condition.is_constant and condition.size and (condition.array.all() or not condition.array.any()):
        return broadcast_to(a if condition.array.all() else b, broadcast_shape(condition.shape, a.shape, b.shape))
    return elementwise("tf::where($0, $1, $2)", np.where, [condition, a, b], a.dtype)


def cast(x: Value, dtype: Dtype) -> Value:
    if x.dtype == dtype:
        return x
    return elementwise(f"tf::cast<{cpp_name(dtype)}>($0)", lambda data: data.astype(dtype), [x], dtype)


def broadcast_to(x: Value, shape: Shape) -> Value:
    check_size(shape, is_computed=not x.is_constant)
    require(broadcast_shape(x.shape, shape) == shape, f"{list(x.shape)} cannot stretch to {list(shape)}")
    if x.is_constant:
        return moved(x, lambda data: np.broadcast_to(data, shape))
    x = with_rank(x, len(shape))
    if x.shape == shape:
        return x
    stored = tuple(shape[axis] for axis in x.order)
    stretched = apply(f"tf::broadcast_to<{extents(stored)}>($0)", None, [transpose(x, x.order)], x.dtype, stored)
    return transpose(stretched, inverse(x.order))


def maximum(a: Term, b: Term) -> Value:
    return call("tf::maximum", np.maximum, a, b)


def minimum(a: Term, b: Term) -> Value:
    return call("tf::minimum", np.minimum, a, b)


def clip(x: Value, low: Term, high: Term) -> Value:
    return minimum(maximum(x, low), high)

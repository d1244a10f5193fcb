"""The elementwise operations and reductions of random graphs, on one element. They go by TensorFlow's names."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from graph_model import BYTES, DTYPES, FLOATS, INTEGERS, NUMBERS
from reals import EPSILON, Real, Undecidable, compare, extreme, has_nan, total

SIGNED = tuple(dtype for dtype in NUMBERS if dtype != "uint8")


def wrap(x: Any, dtype: str) -> Any:
    """A result as an element of `dtype`."""
    if dtype in FLOATS:
        return x if isinstance(x, Real) else Real(x, dtype)
    if dtype == "bool":
        return bool(x)
    count = 256**BYTES[dtype]
    low = 0 if dtype == "uint8" else -count // 2
    return (x - low) % count + low


def cast(x: Any, dtype: str) -> Any:
    if dtype == "bool":
        return compare(x, 0) != 0 or has_nan(x)
    if not isinstance(x, Real):
        return wrap(x, dtype)
    if dtype in FLOATS:
        return x.converted(dtype)
    whole = x.stepped(math.trunc)
    if not x.is_finite or wrap(whole, dtype) != whole:
        raise Undecidable
    return whole


def _extreme(xs: Sequence[Any], sign: int, shares_ties: bool = False) -> Any:
    if isinstance(xs[0], Real):
        return extreme([xs[0].like(x) for x in xs], sign, shares_ties)
    return max(xs) if sign == 1 else min(xs)


def _abs(x: Any) -> Any:
    return Real(abs(x.value), x.dtype, x.error, (x,), lambda _: compare(x, 0)) if isinstance(x, Real) else abs(x)


def _relu(x: Any) -> Any:
    """A tie goes to the zero, so the slope there is 0."""
    return _extreme([x.like(0) if isinstance(x, Real) else 0, x], 1)


def _sigmoid(x: Real) -> Real:
    return x.through(lambda v: 1 / (1 + math.exp(-v)), lambda _, y: y * (-y + 1))


def _exp(x: Real) -> Real:
    return x.through(math.exp, lambda _, y: y)


def _sin(x: Real) -> Real:
    return x.through(math.sin, lambda x, _: _cos(x))


def _cos(x: Real) -> Real:
    return x.through(math.cos, lambda x, _: -_sin(x))


def _truncatediv(x: int, y: int) -> int:
    return abs(x) // abs(y) * compare(x, 0) * compare(y, 0)


@dataclass(frozen=True)
class Elementwise:
    arity: int
    dtypes: tuple[str, ...]
    apply: Callable[..., Any]
    gives_bool: bool = False
    needs_positive: bool = False  # Its last operand.


ELEMENTWISE = {
    "add": Elementwise(2, NUMBERS, lambda x, y: x + y),
    "subtract": Elementwise(2, NUMBERS, lambda x, y: x - y),
    "multiply": Elementwise(2, NUMBERS, lambda x, y: x * y),
    "squared_difference": Elementwise(2, NUMBERS, lambda x, y: (x - y) * (x - y)),
    "maximum": Elementwise(2, NUMBERS, lambda x, y: _extreme([x, y], 1)),
    "minimum": Elementwise(2, NUMBERS, lambda x, y: _extreme([x, y], -1)),
    "truediv": Elementwise(2, FLOATS, lambda x, y: x / y, needs_positive=True),
    "floordiv": Elementwise(2, INTEGERS, lambda x, y: x // y),
    "floormod": Elementwise(2, INTEGERS, lambda x, y: x % y),
    "truncatediv": Elementwise(2, INTEGERS, _truncatediv),
    "truncatemod": Elementwise(2, INTEGERS, lambda x, y: x - y * _truncatediv(x, y)),
    "less": Elementwise(2, NUMBERS, lambda x, y: compare(x, y) < 0, gives_bool=True),
    "greater_equal": Elementwise(2, NUMBERS, lambda x, y: compare(x, y) >= 0 and not has_nan(x, y), gives_bool=True),
    "equal": Elementwise(2, DTYPES, lambda x, y: compare(x, y) == 0 and not has_nan(x, y), gives_bool=True),
    "logical_and": Elementwise(2, ("bool",), lambda x, y: x and y),
    "logical_or": Elementwise(2, ("bool",), lambda x, y: x or y),
    "logical_xor": Elementwise(2, ("bool",), lambda x, y: x != y),
    "logical_not": Elementwise(1, ("bool",), lambda x: not x),
    "identity": Elementwise(1, DTYPES, lambda x: x),
    "stop_gradient": Elementwise(1, FLOATS, Real.detached),
    "negative": Elementwise(1, SIGNED, lambda x: -x),
    "square": Elementwise(1, NUMBERS, lambda x: x * x),
    "abs": Elementwise(1, SIGNED, _abs),
    "sign": Elementwise(1, SIGNED, lambda x: x.detached() if has_nan(x) else compare(x, 0)),
    "floor": Elementwise(1, FLOATS, lambda x: x.stepped(math.floor)),
    "round": Elementwise(1, FLOATS, lambda x: x.stepped(round)),
    "nn.relu": Elementwise(1, SIGNED, _relu),
    "nn.softplus": Elementwise(1, FLOATS, lambda x: x.through(lambda v: math.log1p(math.exp(v)),
                                                              lambda x, _: _sigmoid(x))),
    "tanh": Elementwise(1, FLOATS, lambda x: x.through(math.tanh, lambda _, y: -(y * y) + 1)),
    "sigmoid": Elementwise(1, FLOATS, _sigmoid),
    "exp": Elementwise(1, FLOATS, _exp),
    "sin": Elementwise(1, FLOATS, _sin),
    "log": Elementwise(1, FLOATS, lambda x: x.through(math.log, lambda x, _: x.like(1) / x), needs_positive=True),
    "sqrt": Elementwise(1, FLOATS, lambda x: x.through(math.sqrt, lambda _, y: y.like(0.5) / y), needs_positive=True),
}


def _sum(xs: Sequence[Any]) -> Any:
    return total(xs) if xs and isinstance(xs[0], Real) else sum(xs)


def _mean(xs: Sequence[Real]) -> Real:
    return total(xs) * Real(1 / len(xs), xs[0].dtype, EPSILON[xs[0].dtype] / len(xs))


def argmax(xs: Sequence[Any]) -> int:
    if has_nan(*xs):
        raise Undecidable
    best = max(xs, key=lambda x: x.value if isinstance(x, Real) else x)
    return [compare(x, best) for x in xs].index(0)


def softmax(xs: Sequence[Real]) -> list[Real]:
    peak = max(xs, key=lambda x: x.value).detached()
    if math.isinf(peak.value):
        raise Undecidable
    powers = [_exp(x - peak) for x in xs]
    divisor = total(powers)
    return [power / divisor for power in powers]


REDUCTIONS: dict[str, tuple[tuple[str, ...], Callable[[Sequence[Any]], Any]]] = {
    "reduce_sum": (NUMBERS, _sum),
    "reduce_mean": (FLOATS, _mean),
    "reduce_max": (NUMBERS, lambda xs: _extreme(xs, 1, shares_ties=True)),
    "reduce_min": (NUMBERS, lambda xs: _extreme(xs, -1, shares_ties=True)),
    "reduce_any": (("bool",), any),
    "reduce_all": (("bool",), all),
}

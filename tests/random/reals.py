"""Floating-point scalars that know their derivatives, and how far a correct program's value may be from theirs.

Differentiating scalars, not tensors, means that no broadcast, slice, product, branch or loop needs a rule here, so the
reference cannot share a mistaken rule with the library.
"""

import itertools
import math
import struct
from collections.abc import Callable, Sequence

EPSILON = {"float32": 2.0**-23, "float64": 2.0**-52}
LARGEST = 1e7
_serials = itertools.count()
_single = struct.Struct("f")


def _rounded(value: float, dtype: str) -> float:
    return float(_single.unpack(_single.pack(value))[0] if dtype == "float32" else value)


class Undecidable(Exception):
    """Correct programs could disagree here, as when rounding decides a comparison."""


class Real:
    """`slope(i)` is its derivative by `parents[i]`: a Real, so that gradients have gradients."""

    __slots__ = ("value", "error", "dtype", "parents", "slope", "serial")

    def __init__(self, value: float, dtype: str, error: float = 0.0, parents: Sequence["Real"] = (),
                 slope: Callable[[int], "Real | float"] = lambda _: 1.0) -> None:
        if not math.isfinite(value):
            error = 0.0  # Nothing overflows, so it comes from a feed, and no rounding can change it.
        elif abs(value) >= LARGEST or not error <= 2e-3 * (1 + abs(value)):
            raise Undecidable
        # IEEE 754 fixes the rounding of one operation on exact operands.
        self.value = _rounded(value, dtype)
        self.error = error
        self.dtype = dtype
        self.parents = parents
        self.slope = slope
        self.serial = next(_serials)

    def _derive(self, value: float, error: float, parents: Sequence["Real"],
                slope: Callable[[int], "Real | float"]) -> "Real":
        return Real(value, self.dtype, error and error + 2 * EPSILON[self.dtype] * abs(value), parents, slope)

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.value)

    def like(self, other: "Real | float") -> "Real":
        return other if isinstance(other, Real) else Real(other, self.dtype)

    def __add__(self, other: "Real | float") -> "Real":
        y = self.like(other)
        return self._derive(self.value + y.value, self.error + y.error, (self, y), lambda _: 1.0)

    def __neg__(self) -> "Real":
        return Real(-self.value, self.dtype, self.error, (self,), lambda _: -1.0)

    def __sub__(self, other: "Real | float") -> "Real":
        return self + -other

    def __mul__(self, other: "Real | float") -> "Real":
        y = self.like(other)
        if not (self.is_finite and y.is_finite):
            compare(self if self.is_finite else y, 0)  # Its sign decides between two infinities and NaN.
        error = abs(self.value) * y.error + abs(y.value) * self.error + self.error * y.error
        return self._derive(self.value * y.value, error, (self, y), lambda i: self if i else y)

    def __truediv__(self, other: "Real | float") -> "Real":
        y = self.like(other)
        if y.is_finite and compare(y, 0) == 0:
            raise Undecidable
        value = self.value / y.value
        error = (self.error + abs(value) * y.error) / abs(y.value)
        return self._derive(value, error, (self, y), lambda i: -(self / y / y) if i else y.like(1) / y)

    def copy(self) -> "Real":
        """The same number, with a gradient of its own."""
        return Real(self.value, self.dtype, self.error, (self,))

    def detached(self) -> "Real":
        return Real(self.value, self.dtype, self.error)

    def converted(self, dtype: str) -> "Real":
        return Real(self.value, dtype, self.error and self.error + EPSILON[dtype] * abs(self.value), (self,))

    def through(self, function: Callable[[float], float], slope: Callable[["Real", "Real"], "Real"]) -> "Real":
        """A smooth function, which libraries compute to a few units in the last place. `slope` takes x and f(x)."""
        try:
            value = function(self.value)
            error = max(abs(function(self.value + step) - value) for step in (-self.error, self.error))
        except (ValueError, OverflowError):
            raise Undecidable from None
        if value or self.value or self.error:
            error += 4 * EPSILON[self.dtype] * (abs(value) + 0.25)
        result: Real = Real(value, self.dtype, error, (self,), lambda _: slope(self, result))
        return result

    def stepped(self, function: Callable[[float], int]) -> float:
        if not self.is_finite:
            return self.value
        if function(self.value - 4 * self.error) != function(self.value + 4 * self.error):
            raise Undecidable
        return function(self.value)

    def admits(self, value: float) -> bool:
        if not self.is_finite:
            return value == self.value or (math.isnan(value) and math.isnan(self.value))
        return abs(_rounded(value, self.dtype) - self.value) <= 4 * self.error + 1e-30

    def __repr__(self) -> str:
        return f"{self.value!r} +- {4 * self.error:.2g}"


def has_nan(*xs: Real | float) -> bool:
    return any(isinstance(x, Real) and math.isnan(x.value) for x in xs)


def compare(x: Real | float, y: Real | float) -> int:
    """-1, 0 or 1. It is 0 if either is NaN."""
    if isinstance(x, Real):
        other = x.like(y)
        if x is not y and x.error + other.error and abs(x.value - other.value) <= 4 * (x.error + other.error):
            raise Undecidable
        return (x.value > other.value) - (x.value < other.value)
    assert not isinstance(y, Real)
    return (x > y) - (x < y)


def extreme(xs: Sequence[Real], sign: int, shares_ties: bool) -> Real:
    """The largest if `sign` is 1, and the least if it is -1. A near tie spoils only the derivative."""
    if has_nan(*xs):
        return Real(math.nan, xs[0].dtype, 0.0, xs)
    best = max(xs, key=lambda x: sign * x.value)
    rivals = [x for x in xs if x.value == best.value or abs(x.value - best.value) <= 4 * (x.error + best.error)]

    def slope(i: int) -> float:
        return (compare(rivals[i], best) == 0) / len(rivals) if shares_ties else compare(rivals[i], best) + (i == 0)

    return Real(best.value, best.dtype, max(x.error for x in rivals), rivals, slope)


def dot(xs: Sequence[Real], ys: Sequence[Real]) -> Real:
    """The terms may be added in any order, with or without rounding the products."""
    terms = [x.value * y.value for x, y in zip(xs, ys)]
    if not all(map(math.isfinite, terms)):
        return Real(sum((x * y).value for x, y in zip(xs, ys)), xs[0].dtype, 0.0, (*xs, *ys))
    magnitude = sum(abs(term) for term in terms)
    error = sum(abs(x.value) * y.error + abs(y.value) * x.error + x.error * y.error for x, y in zip(xs, ys))
    if error or magnitude >= 2**15 or not all((term * 2**8).is_integer() for term in terms):
        error += math.sqrt(len(terms)) * EPSILON[xs[0].dtype] * magnitude
    return Real(math.fsum(terms), xs[0].dtype, error, (*xs, *ys), lambda i: ys[i] if i < len(xs) else xs[i - len(xs)])


def total(xs: Sequence[Real]) -> Real:
    return dot(xs, [xs[0].like(1)] * len(xs))


def gradients(targets: Sequence[Real], sources: Sequence[Real]) -> dict[Real, Real]:
    """The derivative of the sum of `targets` by each of the `sources` that it depends on."""
    ancestors = set(targets)
    pending = list(ancestors)
    while pending:
        fresh = set(pending.pop().parents) - ancestors
        ancestors |= fresh
        pending += fresh
    between = ancestors.intersection(sources)
    for x in sorted(ancestors, key=lambda x: x.serial):
        if not between.isdisjoint(x.parents):
            between.add(x)
    # An infinity or NaN beside the path must do no harm. On the path, there is no derivative to agree on.
    if not all(x.is_finite and all(parent.is_finite for parent in x.parents) for x in between):
        raise Undecidable

    # The seed is inexact, so nothing that follows is held to one order of operations.
    terms: dict[Real, list[tuple[Real, Real]]] = {}
    for x in targets:
        terms.setdefault(x, []).append((Real(1, x.dtype, EPSILON[x.dtype]), x.like(1)))
    found = {}
    for x in sorted(between, key=lambda x: -x.serial):
        found[x] = gradient = dot(*zip(*terms.pop(x)))
        for i, parent in enumerate(x.parents):
            if parent in between:
                passed = gradient if parent.dtype == x.dtype else gradient.converted(parent.dtype)
                terms.setdefault(parent, []).append((passed, parent.like(x.slope(i))))
    return found

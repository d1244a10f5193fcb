// asin, acos and atan2, all by way of atan. Outside its domain, each gives NaN.
#pragma once

#include <concepts>

#include <typeflow/simd/arithmetic.hpp>
#include <typeflow/simd/floating.hpp>
#include <typeflow/simd/mask.hpp>
#include <typeflow/simd/pack.hpp>
#include <typeflow/simd/trigonometric.hpp>

namespace typeflow::detail::simd {

/// Near 1, (1 - x)(1 + x) keeps the digits that 1 - x^2 would lose.
template <std::floating_point T>
inline Pack<T> asin(Pack<T> x) {
  return atan(x / sqrt((1 - x) * (1 + x)));
}

template <std::floating_point T>
inline Pack<T> acos(Pack<T> x) {
  return 2 * atan(sqrt((1 - x) / (1 + x)));
}

/// As C's: the signs of zeros choose the quadrant, and two infinities lie on a diagonal.
template <std::floating_point T>
inline Pack<T> atan2(Pack<T> y, Operand<T> x) {
  constexpr double pi = 3.14159265358979323846;
  const Mask<T> are_alike = abs(y) == abs(x);
  const Pack<T> rise = select(are_alike & (y != 0), Pack<T>(1), abs(y));
  const Pack<T> angle = atan(rise / select(are_alike, Pack<T>(1), abs(x)));
  return copysign(select(copysign(Pack<T>(1), x) < 0, pi - angle, angle), y);
}

}  // namespace typeflow::detail::simd

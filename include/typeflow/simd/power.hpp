// Raising to a power.
#pragma once

#include <cmath>
#include <concepts>

#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/mask.hpp>
#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

template <std::floating_point T>
inline Pack<T> pow(Pack<T> base, Operand<T> exponent) {
  return map_lanes([](T x, T y) { return std::pow(x, y); }, base, exponent);
}

/// Wraps on overflow. A negative exponent counts as zero.
template <std::integral T>
inline Pack<T> pow(Pack<T> base, Operand<T> exponent) {
  Pack<T> result = 1;
  for (; any<Pack<T>::lanes>(exponent > 0); exponent >>= 1, base *= base) {
    result = select((exponent > 0) & ((exponent & 1) != 0), result * base, result);
  }
  return result;
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd

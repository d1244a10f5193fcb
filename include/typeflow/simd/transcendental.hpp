// log, log1p and atan: those of xsimd, with their corner cases mended.
#pragma once

#include <concepts>
#include <limits>

#include <typeflow/simd/batch.hpp>
#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/floating.hpp>
#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

/// Right for all but subnormal doubles, which xsimd 8 gets wrong.
template <std::floating_point T>
inline Pack<T> log_of_normal(Pack<T> x) {
  return to_pack(xsimd::log(to_batch(x)));
}

template <std::floating_point T>
inline Pack<T> log(Pack<T> x) {
  if constexpr (std::same_as<T, float>) {
    return log_of_normal(x);
  } else {
    const Mask<T> subnormal = x < std::numeric_limits<T>::min();
    return log_of_normal(select(subnormal, x * 0x1p64, x)) - select(subnormal, Pack<T>(64 * 0.69314718055994531), 0);
  }
}

/// xsimd loses the sign of -0.
template <std::floating_point T>
inline Pack<T> log1p(Pack<T> x) {
  return copysign(to_pack(xsimd::log1p(to_batch(x))), x);
}

template <std::floating_point T>
inline Pack<T> atan(Pack<T> x) {
  return to_pack(xsimd::atan(to_batch(x)));
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd

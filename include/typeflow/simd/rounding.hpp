// Rounding to whole numbers. All keep the sign of zero, and pass infinities and NaN through.
#pragma once

#include <concepts>

#include <typeflow/simd/arithmetic.hpp>
#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/floating.hpp>
#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {

#if (TYPEFLOW_X86 && defined(__SSE4_1__)) || TYPEFLOW_NEON == 64

/// Halves go to the even side.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> round(Pack<T> x) {
  return xsimd::nearbyint(x.batch());
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> floor(Pack<T> x) {
#if TYPEFLOW_NEON == 64  // xsimd 8 loses the sign of zero there.
  return copysign(Pack<T>(xsimd::floor(x.batch())), x);
#else
  return xsimd::floor(x.batch());
#endif
}

#else

// With no instruction for it, xsimd rounds by way of integers, which raises the invalid flag for large numbers.

/// Halves go to the even side. A large enough sum has no room for a fraction.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> round(Pack<T> x) {
  constexpr T large = Format<T>::integer_threshold;
  return select(abs(x) < large, copysign((abs(x) + large) - large, x), x);
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> floor(Pack<T> x) {
  const Pack<T> nearest = round(x);
  return nearest - select(nearest > x, Pack<T>(1), 0);
}

#endif

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> ceil(Pack<T> x) {
  return -floor(-x);
}

}  // namespace typeflow::detail::simd

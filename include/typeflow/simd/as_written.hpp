// Keeps -ffast-math out of vector arithmetic, where rounding, infinities and NaN are often the point.
#pragma once

#include <concepts>

#include <typeflow/simd/vector.hpp>

namespace typeflow::detail::simd {

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || __FINITE_MATH_ONLY__
inline constexpr bool has_fast_math = true;
#else
inline constexpr bool has_fast_math = false;
#endif

/// Under -ffast-math every Pack is made through this. The compiler then knows nothing of its value, so it neither
/// regroups the operations around it nor takes it for finite. It costs no instruction.
template <class T>
[[gnu::always_inline]] inline void keep_as_written(Vector<T>& raw) {
#if defined(__SSE2__)
  __asm__("" : "+v"(raw));
#else
  __asm__("" : "+w"(raw));
#endif
}

/// On x86, -ffast-math would estimate a quotient of floats, and make NaN of 1 / 0.
template <std::floating_point T>
[[gnu::always_inline]] inline void divide_as_written(Vector<T>& dividend, const Vector<T>& divisor) {
#if defined(__SSE2__)
  if constexpr (has_fast_math && std::same_as<T, float>) {
#if defined(__AVX__)
    __asm__("vdivps {%1, %0, %0|%0, %0, %1}" : "+v"(dividend) : "v"(divisor));
#else
    __asm__("divps {%1, %0|%0, %1}" : "+x"(dividend) : "x"(divisor));
#endif
    return;
  }
#endif
  dividend /= divisor;
}

}  // namespace typeflow::detail::simd

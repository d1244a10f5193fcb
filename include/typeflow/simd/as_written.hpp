// Keeps -ffast-math out of vector arithmetic, where rounding, infinities and NaN are often the point.
#pragma once

#include <concepts>

#include <typeflow/simd/target.hpp>

namespace typeflow::detail::simd {

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || __FINITE_MATH_ONLY__
inline constexpr bool has_fast_math = true;
#else
inline constexpr bool has_fast_math = false;
#endif

/// Hides a register's value from the optimizer, at the cost of no instruction. Under -ffast-math every Pack passes
/// through this, so the compiler neither regroups the operations around it nor takes it for finite.
template <class Register>
[[gnu::always_inline]] inline void hide(Register& raw) {
#if TYPEFLOW_X86
  // NOLINTNEXTLINE(bugprone-branch-clone): the constraints differ.
  if constexpr (sizeof(Register) <= 8) {  // A mask of AVX-512.
    __asm__("" : "+k"(raw));
  } else {
    __asm__("" : "+v"(raw));
  }
#elif TYPEFLOW_NEON
  if constexpr (TYPEFLOW_NEON == 32 && sizeof(raw[0]) == 8) {  // A portable Batch.
    __asm__("" : "+m"(raw));
  } else {
    __asm__("" : "+w"(raw));
  }
#elif TYPEFLOW_WASM
  __asm__("" : "+r"(raw));
#else
  __asm__("" : "+m"(raw));  // No one register holds it, so here it costs a store and a load.
#endif
}

/// For a register of which only some lanes are used from here on. Clang assumes that nobody minds floating-point flags,
/// and would compute the other lanes from any numbers, such as zeros.
template <class Register>
[[gnu::always_inline]] inline Register with_every_lane_computed(Register raw) {
#if defined(__clang__) && !defined(__wasm__)  // WebAssembly has no such flags.
  hide(raw);
#endif
  return raw;
}

/// A quotient of floats would be an estimate with -ffast-math on x86, which makes NaN of 1 / 0, and with xsimd 8 on
/// NEON.
template <std::floating_point T>
[[gnu::always_inline]] inline Batch<T> divide_as_written(Batch<T> dividend, Batch<T> divisor) {
#if TYPEFLOW_X86
  if constexpr (has_fast_math && std::same_as<T, float>) {
#if defined(__AVX__)
    __asm__("vdivps {%1, %0, %0|%0, %0, %1}" : "+v"(dividend.data) : "v"(divisor.data));
#else
    __asm__("divps {%1, %0|%0, %1}" : "+x"(dividend.data) : "x"(divisor.data));
#endif
    return dividend;
  }
  return dividend / divisor;
#else
  using Lanes = portable::Register<T>;  // WebAssembly's own register type is one of integers.
  return reinterpret<decltype(dividend.data)>(reinterpret<Lanes>(dividend.data) / reinterpret<Lanes>(divisor.data));
#endif
}

}  // namespace typeflow::detail::simd

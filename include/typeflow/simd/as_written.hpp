// Keeps -ffast-math out of vector arithmetic, where rounding, infinities and NaN are often the point.
#pragma once

#include <cmath>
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
#else
  // Here it costs a store and a load. No one register holds it or, for WebAssembly, clang 19 crashes on naming one.
  __asm__("" : "+m"(raw));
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

// With -ffast-math, compilers for x86 estimate quotients and square roots of floats, which makes NaN of 1 / 0 and of
// the root of infinity. They do so to a portable Batch too. xsimd 8 estimates both on NEON.

template <std::floating_point T>
[[gnu::always_inline]] inline Batch<T> divide_as_written(Batch<T> dividend, Batch<T> divisor) {
#if defined(__SSE2__) && !defined(__wasm__)
  if constexpr (has_fast_math && std::same_as<T, float>) {
#if defined(__AVX__)
    __asm__("vdivps {%1, %0, %0|%0, %0, %1}" : "+v"(dividend.data) : "v"(divisor.data));
#else
    __asm__("divps {%1, %0|%0, %1}" : "+x"(dividend.data) : "x"(divisor.data));
#endif
    return dividend;
  }
#endif
#if TYPEFLOW_X86
  return dividend / divisor;
#else
  using Lanes = portable::Register<T>;  // WebAssembly's own register type is one of integers.
  return reinterpret<decltype(dividend.data)>(reinterpret<Lanes>(dividend.data) / reinterpret<Lanes>(divisor.data));
#endif
}

template <std::floating_point T>
[[gnu::always_inline]] inline Batch<T> sqrt_as_written(Batch<T> x) {
#if defined(__SSE2__) && !defined(__wasm__)
  if constexpr (has_fast_math && std::same_as<T, float>) {
#if defined(__AVX__)
    __asm__("vsqrtps %0, %0" : "+v"(x.data));
#else
    __asm__("sqrtps %0, %0" : "+x"(x.data));
#endif
    return x;
  }
#elif TYPEFLOW_NEON == 64
  if constexpr (std::same_as<T, float>) return vsqrtq_f32(x.data);
#endif
#if TYPEFLOW_X86 || TYPEFLOW_NEON == 64
  return xsimd::sqrt(x);
#else
  const auto root = [](T value) { return std::sqrt(value); };
  const portable::Batch<T> lanes = reinterpret<portable::Register<T>>(x.data);
  return reinterpret<decltype(x.data)>(portable::each_lane(root, lanes).data);
#endif
}

}  // namespace typeflow::detail::simd

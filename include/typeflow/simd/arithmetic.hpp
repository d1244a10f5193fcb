// Arithmetic that has no operator.
#pragma once

#include <cmath>
#include <concepts>
#include <type_traits>

#include <typeflow/simd/batch.hpp>
#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/floating.hpp>
#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {

#if defined(__AVX512F__) || defined(__FMA__) || defined(__aarch64__)
template <class T>
inline constexpr bool has_fma = std::floating_point<T>;
#else
template <class T>
inline constexpr bool has_fma = false;
#endif

/// a * b + c, rounded once where the target has the instruction and twice elsewhere.
template <class T>
[[gnu::always_inline]] inline Pack<T> fma(Pack<T> a, Operand<T> b, Operand<T> c) {
#if defined(__AVX512F__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm512_fmadd_ps(a.raw(), b.raw(), c.raw()));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm512_fmadd_pd(a.raw(), b.raw(), c.raw()));
#elif defined(__FMA__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm256_fmadd_ps(a.raw(), b.raw(), c.raw()));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm256_fmadd_pd(a.raw(), b.raw(), c.raw()));
#elif defined(__aarch64__)
  if constexpr (std::floating_point<T>) return to_pack(xsimd::fma(to_batch(a), to_batch(b), to_batch(c)));
#endif
  return a * b + c;
}

/// x, or `limit` where x exceeds it. A NaN in x stays and one in `limit` is ignored, as in one x86 instruction.
template <class T>
[[gnu::always_inline]] inline Pack<T> at_most(Pack<T> x, Operand<T> limit) {
  const Vector<T> a = limit.raw(), b = x.raw();
#if defined(__AVX512F__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm512_maskz_min_ps(0xffff, a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm512_maskz_min_pd(0xff, a, b));
#elif defined(__AVX__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm256_min_ps(a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm256_min_pd(a, b));
#elif defined(__SSE2__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm_min_ps(a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm_min_pd(a, b));
#endif
  return Pack<T>::from_raw(a < b ? a : b);
}

/// The mirror image of `at_most`.
template <class T>
[[gnu::always_inline]] inline Pack<T> at_least(Pack<T> x, Operand<T> limit) {
  const Vector<T> a = limit.raw(), b = x.raw();
#if defined(__AVX512F__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm512_maskz_max_ps(0xffff, a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm512_maskz_max_pd(0xff, a, b));
#elif defined(__AVX__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm256_max_ps(a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm256_max_pd(a, b));
#elif defined(__SSE2__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm_max_ps(a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm_max_pd(a, b));
#endif
  return Pack<T>::from_raw(a > b ? a : b);
}

/// `source` where that is NaN, else `result`. No intrinsic is used, so a constant source (relu's zero) costs nothing.
template <class T>
[[gnu::always_inline]] inline Pack<T> keep_nan(Pack<T> source, Pack<T> result) {
  return Pack<T>::from_raw(source.raw() != source.raw() ? source.raw() : result.raw());
}

/// A NaN on either side gives NaN.
template <class T>
[[gnu::always_inline]] inline Pack<T> minimum(Pack<T> a, Operand<T> b) {
  return keep_nan(b, at_most(a, b));
}

/// A NaN on either side gives NaN.
template <class T>
[[gnu::always_inline]] inline Pack<T> maximum(Pack<T> a, Operand<T> b) {
  return keep_nan(b, at_least(a, b));
}

/// The most negative integer stays as it is.
template <class T>
[[gnu::always_inline]] inline Pack<T> abs(Pack<T> x) {
  if constexpr (std::floating_point<T>) return bit_cast<T>(magnitude_bits(x));
  if constexpr (std::signed_integral<T>) return at_least(x, -x);
  return x;
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> sqrt(Pack<T> x) {
#if defined(__aarch64__)  // xsimd 8 only estimates it there.
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(vsqrtq_f32(x.raw()));
#endif
  return to_pack(xsimd::sqrt(to_batch(x)));
}

/// Exact, as C's.
template <std::floating_point T>
inline Pack<T> fmod(Pack<T> a, Operand<T> b) {
  return map_lanes([](T x, T y) { return std::fmod(x, y); }, a, b);
}

/// Rounds toward zero and never traps: a zero divisor gives some value, and the most negative integer over -1 wraps.
template <std::integral T>
inline Pack<T> truncate_divide(Pack<T> a, Operand<T> b) {
  const auto divide = [](T x, T y) { return static_cast<T>(x / y); };
  b = select(b != 0, b, 1);
  if constexpr (std::is_unsigned_v<T>) return map_lanes(divide, a, b);
  return select(b == -1, -a, map_lanes(divide, a, select(b != -1, b, 1)));
}

/// What `truncate_divide` leaves; it has the sign of a.
template <std::integral T>
[[gnu::always_inline]] inline Pack<T> truncate_modulo(Pack<T> a, Operand<T> b) {
  return a - truncate_divide(a, b) * b;
}

/// c0 + c1 x + c2 x^2 + ... by Horner's rule.
template <class T, class... Higher>
[[gnu::always_inline]] inline Pack<T> polynomial([[maybe_unused]] Pack<T> x, double constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return constant;
  } else {
    return fma(polynomial(x, higher...), x, constant);
  }
}

}  // namespace typeflow::detail::simd

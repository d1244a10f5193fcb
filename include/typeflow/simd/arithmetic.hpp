// Arithmetic that has no operator.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/floating.hpp>
#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {

/// a * b + c, rounded once where the target has the instruction and twice elsewhere.
template <class T>
[[gnu::always_inline]] inline Pack<T> fma(Pack<T> a, Operand<T> b, Operand<T> c) {
#if TYPEFLOW_X86 && defined(__AVX512F__) && XSIMD_VERSION_MAJOR < 11  // It lacks the instruction there.
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm512_fmadd_ps(a.raw(), b.raw(), c.raw()));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm512_fmadd_pd(a.raw(), b.raw(), c.raw()));
#endif
  if constexpr (has_fma<T>) {
    return batches::fma(a.batch(), b.batch(), c.batch());
  } else {
    return a * b + c;
  }
}

/// Which operand xsimd's min and max give if either is NaN. It changed in version 14. Other processors give the NaN,
/// and -ffast-math may exchange the operands.
enum class OnNan : std::uint8_t { first, second, unknown };
#if TYPEFLOW_X86
inline constexpr OnNan on_nan = has_fast_math              ? OnNan::unknown
                                : XSIMD_VERSION_MAJOR < 14 ? OnNan::second
                                                           : OnNan::first;
#else
inline constexpr OnNan on_nan = OnNan::unknown;
#endif

/// x, or `limit` where x exceeds it. A NaN in x stays, and one in `limit` is ignored.
template <class T>
[[gnu::always_inline]] inline Pack<T> at_most(Pack<T> x, Operand<T> limit) {
  if constexpr (std::integral<T> || on_nan == OnNan::first) {
    return batches::min(x.batch(), limit.batch());
  } else if constexpr (on_nan == OnNan::second) {
    return batches::min(limit.batch(), x.batch());
  } else {
    return select(limit < x, limit, x);
  }
}

/// The mirror image of `at_most`.
template <class T>
[[gnu::always_inline]] inline Pack<T> at_least(Pack<T> x, Operand<T> limit) {
  if constexpr (std::integral<T> || on_nan == OnNan::first) {
    return batches::max(x.batch(), limit.batch());
  } else if constexpr (on_nan == OnNan::second) {
    return batches::max(limit.batch(), x.batch());
  } else {
    return select(limit > x, limit, x);
  }
}

/// `source` where that is NaN, else `result`. A whole number, such as relu's zero, needs no test.
template <class Source, class T>
[[gnu::always_inline]] inline Pack<T> keep_nan([[maybe_unused]] Source source, Pack<T> result) {
  if constexpr (std::integral<Source> || std::integral<T>) {
    return result;
  } else {
    return select(Pack<T>(source) == source, result, source);
  }
}

/// A NaN on either side gives NaN.
template <class T, std::convertible_to<Pack<T>> B>
[[gnu::always_inline]] inline Pack<T> minimum(Pack<T> a, B b) {
  return keep_nan(b, at_most(a, b));
}

/// A NaN on either side gives NaN.
template <class T, std::convertible_to<Pack<T>> B>
[[gnu::always_inline]] inline Pack<T> maximum(Pack<T> a, B b) {
  return keep_nan(b, at_least(a, b));
}

/// The most negative integer stays as it is.
template <class T>
[[gnu::always_inline]] inline Pack<T> abs(Pack<T> x) {
  if constexpr (std::floating_point<T>) return batches::abs(x.batch());
  if constexpr (std::signed_integral<T>) return at_least(x, -x);
  return x;
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> sqrt(Pack<T> x) {
  return sqrt_as_written<T>(x.batch());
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

// exp and expm1. Those of xsimd overflow too early and have no subnormal results.
#pragma once

#include <concepts>

#include <typeflow/simd/arithmetic.hpp>
#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/floating.hpp>
#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {

/// ln 2 in two parts. The first is short enough for its product with any exponent to be exact.
template <class T>
inline constexpr double log_two_high = std::same_as<T, float> ? 0x1.62e4p-1 : 0x1.62e42fefa4p-1;
template <class T>
inline constexpr double log_two_low = std::same_as<T, float> ? 0x1.7f7d1cp-20 : -0x1.8432a1b0e2634p-43;

/// x = power * ln 2 + remainder, with a whole power and |remainder| <= ln 2 / 2.
template <class T>
struct LogTwoSplit {
  Pack<T> power, remainder;
};

template <class T>
[[gnu::always_inline]] inline LogTwoSplit<T> split_by_log_two(Pack<T> x) {
  constexpr T shifter = Format<T>::shifter;
  const Pack<T> power = fma(x, 1.4426950408889634, shifter) - shifter;
  return {power, fma(power, -log_two_low<T>, fma(power, -log_two_high<T>, x))};
}

/// `s` times (e^r - 1 - r) / r^2 for a remainder r. Fitted by the Remez exchange for the least absolute error: 6e-8 and
/// 1e-16.
template <class T>
[[gnu::always_inline]] inline Pack<T> exp_tail(Pack<T> r, double s = 1) {
  if constexpr (std::same_as<T, float>) {
    return polynomial(r, s * 0.5, s * 0.166665766, s * 0.0416663741, s * 0.00836323508, s * 0.00139412183);
  } else {
    return polynomial(r, s * 0.50000000000000011, s * 0.16666666666666674, s * 0.041666666666623817,
                      s * 0.0083333333333221252, s * 0.0013888888917368799, s * 0.00019841269886838796,
                      s * 2.4801521055554926e-05, s * 2.7557242057037719e-06, s * 2.762020255544038e-07,
                      s * 2.5110155093092287e-08);
  }
}

/// x * 2^power, for a whole power of up to twice the exponent range. It overflows and underflows as a product does.
template <class T>
[[gnu::always_inline]] inline Pack<T> scale_by_power_of_two(Pack<T> x, Pack<T> power) {
#if TYPEFLOW_X86 && defined(__AVX512F__)  // xsimd 8 lacks this instruction. The mask gives zero with no underflow.
  const auto keeps = (!(power <= -Format<T>::exponent_bias - 64)).batch().data;
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm512_maskz_scalef_ps(keeps, x.raw(), power.raw()));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm512_maskz_scalef_pd(keeps, x.raw(), power.raw()));
#else
  // 2^power itself may be out of range, so apply it as two factors, sharing out the sum of their exponent fields.
  constexpr T offset = Format<T>::shifter + 2 * Format<T>::exponent_bias;
  const auto both = bit_cast<UnsignedOf<T>>(power + offset);
  const auto first = (both >> 1) << Format<T>::fraction_bits;
  const auto second = (both << Format<T>::fraction_bits) - first;
  return (x * bit_cast<T>(first)) * bit_cast<T>(second);
#endif
}

/// An argument at which e^x has already become infinite.
template <class T>
inline constexpr T exp_overflow = std::same_as<T, float> ? 89 : 710;

/// The argument at which e^x is 2^-Halvings. Lower ones are raised to where a factor's exponent field is all zeros. The
/// result is then a product with an exact zero, and not an underflow, which takes some processors far longer.
template <class T, auto Halvings>
inline constexpr T exp_floor = static_cast<T>(-log_two_high<T> * Halvings);

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> exp(Pack<T> x) {
  const auto [power, r] =
      split_by_log_two(at_most(at_least(x, exp_floor<T, 2 * Format<T>::exponent_bias>), exp_overflow<T>));
  return scale_by_power_of_two(fma(fma(exp_tail(r), r, 1), r, 1), power);
}

/// The same value as `exp` in fewer instructions, for an x that is not above zero.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> exp_of_negative(Pack<T> x) {
  const auto [power, r] = split_by_log_two(at_least(x, exp_floor<T, Format<T>::exponent_bias + 64>));
#if TYPEFLOW_X86 && defined(__AVX512F__)
  return scale_by_power_of_two(fma(fma(exp_tail(r), r, 1), r, 1), power);
#else
  // With 2^-64 in the polynomial, the rest of the power is a normal number, or zero.
  constexpr double small = 0x1p-64;
  const auto exponent = bits_of(power + (Format<T>::shifter + Format<T>::exponent_bias + 64));
  return rounded(fma(fma(exp_tail(r, small), r, small), r, small) * bit_cast<T>(exponent << Format<T>::fraction_bits));
#endif
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> expm1(Pack<T> x) {
  const auto [power, r] = split_by_log_two(at_most(at_least(x, -40), exp_overflow<T>));
  const Pack<T> near_zero = fma(exp_tail(r), r * r, r);
  // 2^power * near_zero + (2^power - 1), computed at half size because 2^power overflows before the result does.
  const Pack<T> half = scale_by_power_of_two(Pack<T>(0.5), power);
  return select(power == 0, copysign(near_zero, x), 2 * fma(half, near_zero, half - 0.5));
}

}  // namespace typeflow::detail::simd

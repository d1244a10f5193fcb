// log and log1p. Those of xsimd 8 are wrong for subnormal doubles, and do not compile for AVX-512 at -O0.
#pragma once

#include <concepts>
#include <limits>

#include <typeflow/simd/arithmetic.hpp>
#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/exponential.hpp>
#include <typeflow/simd/floating.hpp>
#include <typeflow/simd/mask.hpp>
#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {

/// (2 atanh(s) / s - 2) / z with z = s^2. Fitted by the Remez exchange for the least relative error in atanh.
template <class T>
[[gnu::always_inline]] inline Pack<T> atanh_tail(Pack<T> z) {
  if constexpr (std::same_as<T, float>) {
    return polynomial(z, 0.666667765, 0.39977527, 0.29872153);
  } else {
    return polynomial(z, 0.6666666666666734, 0.39999999999413549, 0.28571428742663812, 0.22222198542500013,
                      0.18183566035638932, 0.15314004022145489, 0.14796441992962428);
  }
}

/// log(x) + correction, where the correction is too small to be added afterwards.
template <class T>
[[gnu::always_inline]] inline Pack<T> corrected_log(Pack<T> x, Operand<T> correction) {
  using Limits = std::numeric_limits<T>;
  constexpr int fraction_bits = Format<T>::fraction_bits;
  const Mask<T> subnormal = x < Limits::min();
  const auto bits = bits_of(x * select(subnormal, Pack<T>(0x1p64), 1));

  // x = 2^power (1 + f), with 1 + f between the square roots of 1/2 and 2.
  const auto exponent = (bits - bits_of(Pack<T>(0.70710678118654752))) >> fraction_bits;
  const Pack<T> f = bit_cast<T>(bits - (exponent << fraction_bits)) - 1;
  const Pack<T> shifter = Format<T>::shifter;
  const Pack<T> power = bit_cast<T>(bits_of(shifter) + exponent) - select(subnormal, shifter + 64, shifter);

  // log(1 + f) = 2 atanh(s), and 2 s = f - s f: the exact f leads, and the rounded s only adjusts it.
  const Pack<T> s = f / (2 + f), z = s * s;
  const Pack<T> adjustment = fma(s, fma(z, atanh_tail(z), -f), fma(power, log_two_low<T>, correction));
  const Pack<T> result = fma(power, log_two_high<T>, f + adjustment);

  const Pack<T> special = select(x < 0, not_a_number<T>(), select(x == 0, lowest<T>(), x));
  return select((x > 0) & (x <= Limits::max()), result, special);
}

template <std::floating_point T>
inline Pack<T> log(Pack<T> x) {
  return corrected_log(x, 0);
}

template <std::floating_point T>
inline Pack<T> log1p(Pack<T> x) {
  const Pack<T> sum = 1 + x;
  const Pack<T> rounded_away = x - (sum - 1);
  return copysign(corrected_log(sum, rounded_away / sum), x);
}

}  // namespace typeflow::detail::simd

// tanh and sigmoid sit in the inner loops of most networks. xsimd has no sigmoid, and its tanh branches and is slower.
#pragma once

#include <concepts>

#include <typeflow/simd/arithmetic.hpp>
#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/exponential.hpp>
#include <typeflow/simd/floating.hpp>
#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {

/// `numerator` held to [-`limit`, `limit`], for a limit that is positive or NaN.
template <std::same_as<float> T>
[[gnu::always_inline]] inline Pack<T> held_within(Pack<T> numerator, Pack<T> limit) {
#if TYPEFLOW_X86 && defined(__AVX512DQ__)  // xsimd lacks this instruction.
  constexpr int smaller_magnitude_with_first_sign = 0b0010;
  return Pack<T>::from_raw(_mm512_range_ps(numerator.raw(), limit.raw(), smaller_magnitude_with_first_sign));
#elif TYPEFLOW_X86 && defined(__AVX2__)
  // Compared as integers, which spares the multipliers. Signed, that holds a positive number; unsigned, a negative one.
  const auto below = at_most(bits_of(numerator), bits_of(limit));
  const auto negated = bits_of(limit) | Format<T>::sign_bit;
  return bit_cast<T>(at_most(bit_cast<UnsignedOf<T>>(below), bit_cast<UnsignedOf<T>>(negated)));
#else
  return at_most(at_least(numerator, -limit), limit);
#endif
}

/// For floats, tanh(x) is x P(x^2) / Q(x^2), fitted by the Remez exchange for the least relative error, then tuned by a
/// random search for the least error after rounding. Q is monic, so its first step is an addition and spares the busy
/// multipliers. Past |x| = 8.55 only the factor x grows, which carries the quotient into saturation.
struct TanhFit {
  static constexpr double p[] = {1203021.25, 161537.328, 4272.18945, 25.9134102, 0.0176706575};
  static constexpr double q[] = {1203021.25, 562544.375, 31384.2578, 406.286346, 1};
  static constexpr double largest_square = 73.1269531;
};

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> tanh(Pack<T> x) {
  if constexpr (std::same_as<T, float>) {
    constexpr auto &p = TanhFit::p, &q = TanhFit::q;
    const Pack<T> square = at_most(x * x, TanhFit::largest_square);
    const Pack<T> denominator = fma(fma(fma(square + q[3], square, q[2]), square, q[1]), square, q[0]);
    return held_within(x * polynomial(square, p[0], p[1], p[2], p[3], p[4]), denominator) / denominator;
  } else {
    const Pack<T> grown = expm1(2 * at_most(abs(x), 20));
    return copysign(grown / (grown + 2), x);
  }
}

/// 1 / (1 + e^-x). The exponential is taken on the side where it is small, which keeps the negative tail accurate.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> sigmoid(Pack<T> x) {
  const Pack<T> small = exp_of_negative(copysign(x, -1));
  return select(x < 0, small, 1) / (1 + small);
}

}  // namespace typeflow::detail::simd

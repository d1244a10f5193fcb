// tanh and sigmoid for code that waits for their results, as a recurrent cell does. Those of saturating.hpp take fewer
// instructions, but in one long chain. For floats, these are within 6e-7 of the exact values.
#pragma once

#include <concepts>

#include <typeflow/simd/arithmetic.hpp>
#include <typeflow/simd/pack.hpp>
#include <typeflow/simd/saturating.hpp>

namespace typeflow::detail::simd {

template <class T>
struct Fraction {
  Pack<T> numerator, denominator;
};

/// `factor` P(s) / Q(s) of the `TanhFit`, where s is `square` / `K`. That is a power of two, which the coefficients
/// take exactly. The halves of each polynomial are evaluated side by side.
template <int K, std::same_as<float> T>
[[gnu::always_inline]] inline Fraction<T> fitted_fraction(Pack<T> factor, Pack<T> square) {
  constexpr auto &p = TanhFit::p, &q = TanhFit::q;
  const Pack<T> fourth = square * square;
  const Pack<T> p_high = fma(fourth, p[4] / (K * K * K * K), fma(square, p[3] / (K * K * K), p[2] / (K * K)));
  const Pack<T> q_high = fma(fourth, q[4] / (K * K * K * K), fma(square, q[3] / (K * K * K), q[2] / (K * K)));
  return {fma(factor * fourth, p_high, factor * fma(square, p[1] / K, p[0])),
          fma(fourth, q_high, fma(square, q[1] / K, q[0]))};
}

/// tanh(x), times a `scale` if one is given. The argument is held to where no rounding can carry the tanh past 1, so
/// the result need not be.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> prompt_tanh(Pack<T> x, auto... scale) {
  if constexpr (std::same_as<T, float>) {
    constexpr double limit = 7.75;
    const Pack<T> held = at_most(at_least(x, -limit), limit);
    const auto [numerator, denominator] = fitted_fraction<1>((held * ... * scale), at_most(x * x, limit * limit));
    return numerator / denominator;
  } else {
    return (tanh(x) * ... * scale);
  }
}

/// The sigmoid, as (1 + tanh(x / 2)) / 2. Its negative tail loses its digits, which a gate does not need. It does
/// reach 0 and 1 exactly, so a cell can hold a value for ever.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> prompt_gate(Pack<T> x) {
  if constexpr (std::same_as<T, float>) {
    const auto [numerator, denominator] = fitted_fraction<4>(0.5 * x, at_most(x * x, 4 * TanhFit::largest_square));
    return (held_within(numerator, denominator) + denominator) / (denominator + denominator);
  } else {
    return sigmoid(x);
  }
}

}  // namespace typeflow::detail::simd

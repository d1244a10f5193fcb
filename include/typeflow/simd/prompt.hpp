// tanh and sigmoid for code that waits for their results, as a recurrent cell does. Those of saturating.hpp take fewer
// instructions, but in one long chain. For floats, these are within 4e-7 of the exact values.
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

/// tanh(x / `Divisor`), for a power of two, which the coefficients take exactly. The halves of each polynomial are
/// evaluated side by side.
template <int Divisor, std::same_as<float> T>
[[gnu::always_inline]] inline Fraction<T> tanh_as_fraction(Pack<T> x) {
  constexpr auto &p = TanhFit::p, &q = TanhFit::q;
  constexpr double k = Divisor * Divisor;
  const Pack<T> square = at_most(x * x, k * TanhFit::largest_square);
  const Pack<T> fourth = square * square;
  const Pack<T> p_low = fma(square, p[1] / k, p[0]);
  const Pack<T> q_low = fma(square, q[1] / k, q[0]);
  const Pack<T> p_high = fma(fourth, p[4] / (k * k * k * k), fma(square, p[3] / (k * k * k), p[2] / (k * k)));
  const Pack<T> q_high = fma(fourth, q[4] / (k * k * k * k), fma(square, q[3] / (k * k * k), q[2] / (k * k)));
  const Pack<T> scaled = Divisor == 1 ? x : x * (1.0 / Divisor);
  const Pack<T> denominator = fma(fourth, q_high, q_low);
  return {held_within(fma(scaled * fourth, p_high, scaled * p_low), denominator), denominator};
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> prompt_tanh(Pack<T> x) {
  if constexpr (std::same_as<T, float>) {
    const auto [numerator, denominator] = tanh_as_fraction<1>(x);
    return numerator / denominator;
  } else {
    return tanh(x);
  }
}

/// The sigmoid, as (1 + tanh(x / 2)) / 2. Its negative tail loses its digits, which a gate does not need.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> prompt_gate(Pack<T> x) {
  if constexpr (std::same_as<T, float>) {
    const auto [numerator, denominator] = tanh_as_fraction<2>(x);
    return (numerator + denominator) / (denominator + denominator);
  } else {
    return sigmoid(x);
  }
}

}  // namespace typeflow::detail::simd

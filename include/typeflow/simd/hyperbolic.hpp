// The hyperbolic functions but for tanh, and their inverses. They go through expm1 and log1p, which keep the digits
// near zero that exp and log would lose.
#pragma once

#include <concepts>

#include <typeflow/simd/arithmetic.hpp>
#include <typeflow/simd/exponential.hpp>
#include <typeflow/simd/floating.hpp>
#include <typeflow/simd/logarithm.hpp>
#include <typeflow/simd/mask.hpp>
#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {

/// Past this, sinh and cosh are both exp(|x|) / 2. That is taken as the square of exp(|x| / 2), halved in between,
/// since exp itself overflows a little sooner than they do.
inline constexpr double one_sided_exponent = 80;

template <std::floating_point T>
inline Pack<T> sinh(Pack<T> x) {
  const Mask<T> is_large = abs(x) > one_sided_exponent;
  const Pack<T> excess = expm1(select(is_large, 0.5 * abs(x), abs(x))), power = excess + 1;
  return copysign(select(is_large, 0.5 * power, 0.5) * select(is_large, power, excess + excess / power), x);
}

template <std::floating_point T>
inline Pack<T> cosh(Pack<T> x) {
  const Mask<T> is_large = abs(x) > one_sided_exponent;
  const Pack<T> power = exp(select(is_large, 0.5 * abs(x), abs(x)));
  return select(is_large, 0.5 * power, 0.5) * (power + 1 / power);
}

/// log(1 + `excess(x)`), for a function that tends to 2x - 1. Where that could overflow, it is log(x) + log(2).
template <class T>
[[gnu::always_inline]] inline Pack<T> log_of_about_twice(Pack<T> x, auto excess) {
  constexpr double large = 1e18, log_two = 0.69314718055994530942;
  return log1p(select(x > large, x, excess(at_most(x, large)))) + select(x > large, Pack<T>(log_two), 0);
}

template <std::floating_point T>
inline Pack<T> asinh(Pack<T> x) {
  return copysign(log_of_about_twice(abs(x), [](Pack<T> a) { return a + a * a / (1 + sqrt(fma(a, a, 1))); }), x);
}

template <std::floating_point T>
inline Pack<T> acosh(Pack<T> x) {
  return log_of_about_twice(x, [](Pack<T> a) { return fma(sqrt(a - 1), sqrt(a + 1), a - 1); });
}

template <std::floating_point T>
inline Pack<T> atanh(Pack<T> x) {
  // Far outside the domain the quotient tends to -2, whose log1p is still NaN.
  return copysign(0.5 * log1p(2 * abs(x) / (1 - abs(x))), x);
}

}  // namespace typeflow::detail::simd

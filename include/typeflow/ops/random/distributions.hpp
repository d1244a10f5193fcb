#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/elementwise/power.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/elementwise/transcendental.hpp>
#include <typeflow/ops/random/draw.hpp>
#include <typeflow/ops/random/seed.hpp>
#include <typeflow/ops/random/uniform.hpp>

// Each is a node with one value a run, so `r - r` is zero.
namespace typeflow {

struct NormalOptions {
  double mean = 0;
  double stddev = 1;
  detail::Seed seed{};
};

namespace detail {

/// From [0, 1) to the standard normal distribution within two deviations, by inverting its CDF. Newton's method on erf
/// comes from the inside and never overshoots, since erf is concave there.
struct TruncatedQuantile : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "truncated_normal", .cost = transcendental_cost};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr double root_two = 1.4142135623730950488;
  static constexpr double half_root_pi = 0.88622692545275801365;
  static constexpr double mass_within_two = 0.95449973610364158560;

  static auto apply(auto unit) {
    const auto target = (2 * unit - 1) * mass_within_two;
    auto x = target * half_root_pi;
    for (int step = 0; step < 7; ++step) x += (target - simd::erf(x)) * half_root_pi * simd::exp(x * x);
    return simd::at_least(simd::at_most(x * root_two, 2), -2);
  }
};

}  // namespace detail

/// By the Box-Muller transform.
template <std::floating_point T = float, std::size_t... Extents>
auto random_normal(NormalOptions options = {}, detail::Site site = detail::Site::current()) {
  constexpr double two_pi = 6.2831853071795864769;
  const detail::OnBehalfOf caller(site);
  const detail::RandomKey key = detail::KeySource::instance().key_for(options.seed);
  const auto radius = sqrt(-2 * log(1 - detail::random_unit<T, Shape<Extents...>>(key.then(0))));
  return options.mean + options.stddev * radius * cos(two_pi * detail::random_unit<T, Shape<Extents...>>(key.then(1)));
}

/// A normal distribution less whatever lies beyond two deviations.
template <std::floating_point T = float, std::size_t... Extents>
auto truncated_normal(NormalOptions options = {}, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  const auto unit = detail::random_unit<T, Shape<Extents...>>(detail::KeySource::instance().key_for(options.seed));
  return options.mean + options.stddev * detail::make<detail::TruncatedQuantile>(site, unit);
}

}  // namespace typeflow

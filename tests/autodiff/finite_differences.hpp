// Compares a function's gradients with central differences, in double:
//
//   CHECK(matches_differences([](auto x, auto y) { return x * y; }, sample<2, 3>(), sample<3>()));
#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <utility>

#include "support/catch.hpp"
#include "support/op_case.hpp"

namespace differences {

namespace tf = typeflow;

/// Spreads distinct numbers over the range, the same ones for each `seed`.
inline void scatter(std::span<double> values, double low, double high, int seed) {
  constexpr double golden_ratio = 1.618033988749895;
  double place = 0.37 + 0.19 * seed;
  for (double& value : values) value = low + (high - low) * std::fmod(place += golden_ratio, 1.);
}

template <std::size_t... Extents>
tf::Array<double, Extents...> sample(double low = -1, double high = 1, int seed = 0) {
  tf::Array<double, Extents...> values;
  scatter(values, low, high, seed);
  return values;
}

/// `objective` reads `input`, which is nudged element by element and put back.
inline bool are_slopes_of(std::span<const double> slopes, std::span<double> input,
                          const std::function<double()>& objective) {
  constexpr double step = 1e-6;
  bool all_match = true;
  for (std::size_t i = 0; i < input.size(); ++i) {
    const double middle = std::exchange(input[i], input[i] + step);
    const double above = objective();
    input[i] = middle - step;
    const double expected = (above - objective()) / (2 * step);
    input[i] = middle;
    if (std::abs(slopes[i] - expected) <= 1e-6 * (1 + std::abs(expected))) continue;
    UNSCOPED_INFO("element " << i << " has the slope " << expected << ", not " << slopes[i]);
    all_match = false;
  }
  return all_match;
}

/// It takes Tensors, so that it is compiled once for each set of shapes and not for each function.
template <class Y, class Weights, class Gradients, class... Inputs, std::size_t... I>
bool compare(const Y& y, const Weights& weights, const Gradients& gradients, std::index_sequence<I...> /*indices*/,
             Inputs... inputs) {
  tf::Session sess;
  const auto run =
      sess.make_callable(std::tuple{y, std::get<I>(gradients)...}, recorded::placeholder_for<I>(inputs)...);
  const auto results = run(inputs...);
  const std::function<double()> objective = [&] {
    const auto& values = std::get<0>(run(inputs...));
    double sum = 0;
    for (std::size_t i = 0; i < values.size(); ++i) sum += values[i] * weights[i];
    return sum;
  };
  return (are_slopes_of(std::get<I + 1>(results), inputs, objective) && ...);
}

template <std::size_t... Extents>
auto weights_for(tf::Shape<Extents...> /*shape*/) {
  return sample<Extents...>(0.5, 2, 7);
}

/// Each element of the result has its own weight, so that a gradient which lands in the wrong place shows.
template <class Function, class... Inputs>
bool matches_differences(const Function& function, const Inputs&... inputs) {
  return [&]<std::size_t... I>(std::index_sequence<I...> indices) {
    const std::tuple xs{recorded::placeholder_for<I>(inputs)...};
    const auto y = function(std::get<I>(xs)...);
    const auto weights = weights_for(tf::shape_of<decltype(y)>{});
    const auto gradients = tf::gradients(y, xs, weights);
    return compare(tf::Tensor(y), weights, std::make_tuple(tf::Tensor(std::get<I>(gradients))...), indices, inputs...);
  }(std::index_sequence_for<Inputs...>{});
}

}  // namespace differences

#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include <typeflow/core/string.hpp>
#include <typeflow/ops/effects/variable.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/random/initial_values.hpp>

// How a layer names its variables, and does without a bias.
namespace typeflow {
namespace layers {

struct LayerOptions {
  bool trainable = true;
  /// What messages call a layer that has no path in a model; by default its kind, such as "dense".
  detail::String name{};
};

/// A dense or convolutional layer with Keras's `use_bias=False`.
template <class Layer>
using WithoutBias = typename Layer::without_bias;

}  // namespace layers

namespace detail {

/// The options of a layer's variable, which is named `dense/kernel` or the like.
[[gnu::cold, gnu::noinline]] inline VariableOptions part_of(const layers::LayerOptions& layer, std::string_view kind,
                                                            std::string_view part) {
  return {.trainable = layer.trainable,
          .name = String({layer.name.empty() ? kind : std::string_view(layer.name), "/", part})};
}

/// Stands in a layer for the bias that it lacks. It is no variable, so it is neither trained nor saved.
struct NoBias {
  explicit NoBias(const auto& /*initial_value*/, const VariableOptions&, Site) {}
};

template <bool UseBias, class T, std::size_t Units>
using Bias = std::conditional_t<UseBias, Variable<T, Units>, NoBias>;

auto plus_bias(const auto& x, const auto& bias) { return x + bias; }
auto plus_bias(const auto& x, const NoBias&) { return x; }

}  // namespace detail
}  // namespace typeflow

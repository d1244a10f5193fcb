#pragma once

#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

#include <typeflow/ops/effects/variable.hpp>
#include <typeflow/ops/linalg/matmul.hpp>
#include <typeflow/ops/linalg/solvers.hpp>
#include <typeflow/ops/random/distributions.hpp>

// How a layer names its variables, and what they start from.
namespace typeflow {
namespace layers {

struct LayerOptions {
  bool trainable = true;
  /// What messages call the layer; by default its kind, such as "dense". Checkpoints use paths in the model instead.
  std::string name{};
};

/// A dense or convolutional layer with Keras's `use_bias=False`.
template <class Layer>
using WithoutBias = typename Layer::without_bias;

}  // namespace layers

namespace detail {

/// The options of a layer's variable, which is named `dense/kernel` or the like.
inline VariableOptions part_of(const layers::LayerOptions& layer, std::string_view kind, std::string_view part) {
  return {.trainable = layer.trainable, .name = join({layer.name.empty() ? kind : layer.name, "/", part})};
}

/// Stands in a layer for the bias that it lacks. It is no variable, so it is neither trained nor saved.
struct NoBias {
  explicit NoBias(const auto& /*initial_value*/, const VariableOptions&, Site) {}
};

template <bool UseBias, class T, std::size_t Units>
using Bias = std::conditional_t<UseBias, Variable<T, Units>, NoBias>;

auto plus_bias(const auto& x, const auto& bias) { return x + bias; }
auto plus_bias(const auto& x, const NoBias&) { return x; }

/// The last two axes are a kernel's inputs and outputs, and any others its receptive field.
template <class T, std::size_t... Extents>
auto glorot_uniform() {
  constexpr Dims dims{Extents...};
  constexpr std::size_t fans = dims.size(0, dims.rank - 2) * (dims[dims.rank - 2] + dims[dims.rank - 1]);
  const double limit = std::sqrt(6.0 / fans);
  return random_uniform<T, Extents...>({.minval = -limit, .maxval = limit});
}

/// A random matrix with orthonormal rows: the Q of `A = LQ`, where L is the Cholesky factor of `A A'`. That squares the
/// condition number of A, which is small only because A is several times wider than it is high.
template <class T, std::size_t Rows, std::size_t Columns>
auto orthogonal() {
  const auto a = glorot_uniform<T, Rows, Columns>();
  return matrix_solve(cholesky(matmul<transpose_b>(a, a)), a);
}

}  // namespace detail
}  // namespace typeflow

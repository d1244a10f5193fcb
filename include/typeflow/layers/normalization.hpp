#pragma once

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>

#include <typeflow/layers/features.hpp>
#include <typeflow/layers/layer_call.hpp>
#include <typeflow/layers/weights.hpp>
#include <typeflow/ops/nn/normalization.hpp>

namespace typeflow::layers {

/// (..., Features) -> (..., Features): `(x - mean) / sqrt(variance + epsilon) * gamma + beta`, over each row.
template <std::size_t Features, std::floating_point T = float>
struct LayerNormalization {
  BOOST_HANA_DEFINE_STRUCT(LayerNormalization, (Variable<T, Features>, gamma), (Variable<T, Features>, beta));

  /// Keras's default; PyTorch's is 1e-5. A call takes the value that it has then.
  double epsilon = 1e-3;

  [[gnu::cold]] LayerNormalization(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : gamma(detail::all_equal_to<T, Features>(1), detail::part_of(options, "layer_normalization", "gamma"), site),
        beta(detail::all_equal_to<T, Features>(0), detail::part_of(options, "layer_normalization", "beta"), site) {}

  template <class X>
    requires detail::accepts<detail::TakesFeatures<T, Features>, X>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(gamma));
    return call.gives(nn::layer_norm(x, gamma, beta, {.epsilon = epsilon}));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<detail::TakesFeatures<T, Features>, X>());
};

}  // namespace typeflow::layers

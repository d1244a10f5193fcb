#pragma once

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>

#include <typeflow/layers/features.hpp>
#include <typeflow/layers/layer_call.hpp>
#include <typeflow/layers/weights.hpp>
#include <typeflow/ops/elementwise/activations.hpp>

namespace typeflow::layers {

/// (..., Features) -> (..., Features): a leaky relu that learns a slope for each feature.
template <std::size_t Features, std::floating_point T = float>
struct PReLU {
  BOOST_HANA_DEFINE_STRUCT(PReLU, (Variable<T, Features>, alpha));

  [[gnu::cold]] PReLU(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : alpha(detail::all_equal_to<T, Features>(0), detail::part_of(options, "p_re_lu", "alpha"), site) {}

  template <class X>
    requires detail::accepts<detail::TakesFeatures<T, Features>, X>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(alpha));
    return call.gives(nn::prelu(x, alpha));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<detail::TakesFeatures<T, Features>, X>());
};

}  // namespace typeflow::layers

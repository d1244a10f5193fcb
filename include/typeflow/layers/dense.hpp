#pragma once

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>

#include <typeflow/layers/features.hpp>
#include <typeflow/layers/layer_call.hpp>
#include <typeflow/layers/weights.hpp>

namespace typeflow::layers {

/// (..., Inputs) -> (..., Units): `x * kernel + bias`.
template <std::size_t Inputs, std::size_t Units, std::floating_point T = float, bool UseBias = true>
struct Dense {
  BOOST_HANA_DEFINE_STRUCT(Dense, (Variable<T, Inputs, Units>, kernel), (detail::Bias<UseBias, T, Units>, bias));
  using without_bias = Dense<Inputs, Units, T, false>;

  [[gnu::cold]] Dense(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, Inputs, Units>(), detail::part_of(options, "dense", "kernel"), site),
        bias(detail::all_equal_to<T, Units>(0), detail::part_of(options, "dense", "bias"), site) {}

  template <class X>
    requires detail::accepts<detail::TakesFeatures<T, Inputs>, X>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(kernel));
    return call.gives(detail::plus_bias(detail::project(x, kernel), bias));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<detail::TakesFeatures<T, Inputs>, X>());
};

}  // namespace typeflow::layers

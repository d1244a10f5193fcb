#pragma once

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>

#include <typeflow/layers/layer_call.hpp>
#include <typeflow/layers/weights.hpp>
#include <typeflow/ops/convolution/convolution.hpp>

namespace typeflow::layers {

/// (N,H,W,Channels) -> (N,H',W',Channels * Multiplier). Each channel has `Multiplier` filters of its own.
template <std::size_t Channels, nn::window Window, nn::padding Padding = nn::valid,
          nn::strides Strides = nn::strides{1, 1}, nn::dilations Dilations = nn::dilations{1, 1},
          std::size_t Multiplier = 1, std::floating_point T = float, bool UseBias = true>
struct DepthwiseConv2D {
 private:
  using Op = detail::Conv2D<true, Strides, Padding, Dilations>;
  static constexpr std::size_t height = Window.height;
  static constexpr std::size_t width = Window.width;
  static constexpr std::size_t filters = Channels * Multiplier;

 public:
  BOOST_HANA_DEFINE_STRUCT(DepthwiseConv2D, (Variable<T, height, width, Channels, Multiplier>, kernel),
                           (detail::Bias<UseBias, T, filters>, bias));
  using without_bias = DepthwiseConv2D<Channels, Window, Padding, Strides, Dilations, Multiplier, T, false>;

  [[gnu::cold]] DepthwiseConv2D(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, height, width, Channels, Multiplier>(),
               detail::part_of(options, "depthwise_conv2d", "kernel"), site),
        bias(detail::all_equal_to<T, filters>(0), detail::part_of(options, "depthwise_conv2d", "bias"), site) {}

  template <class X>
    requires detail::accepts<Op, X, decltype(kernel)>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(kernel));
    return call.gives(detail::plus_bias(detail::make<Op>(site, x, kernel), bias));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<Op, X, decltype(kernel)>());
};

}  // namespace typeflow::layers

#pragma once

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>

#include <typeflow/layers/features.hpp>
#include <typeflow/layers/layer_call.hpp>
#include <typeflow/layers/weights.hpp>
#include <typeflow/ops/convolution/convolution.hpp>

namespace typeflow {
namespace detail {

/// A convolution of exactly `Channels`. Left to itself, it would take any multiple of the filter's as more groups.
template <class Op, std::size_t Channels>
struct OfChannels : Op {
  template <class X, class Filter>
  static constexpr auto infer(X x, Filter filter) {
    return first_refusal(Op::infer(x, filter), TakesFeatures<typename X::dtype, Channels>::infer(x),
                         Op::infer(x, filter));
  }
};

constexpr bool divides_into_groups(std::size_t channels, std::size_t filters, std::size_t groups) {
  return groups != 0 && channels % groups == 0 && filters % groups == 0;
}

}  // namespace detail

namespace layers {

/// A convolutional layer with Keras's `groups`.
template <std::size_t Groups, class Layer>
using Grouped = typename Layer::template grouped<Groups>;

/// (N,H,W,Channels) -> (N,H',W',Filters)
template <std::size_t Channels, std::size_t Filters, nn::window Window, nn::padding Padding = nn::valid,
          nn::strides Strides = nn::strides{1, 1}, nn::dilations Dilations = nn::dilations{1, 1},
          std::floating_point T = float, bool UseBias = true, std::size_t Groups = 1>
struct Conv2D {
  static_assert(detail::divides_into_groups(Channels, Filters, Groups), "groups must divide channels and filters");

 private:
  using Op = detail::OfChannels<detail::Conv2D<false, Strides, Padding, Dilations>, Channels>;
  static constexpr std::size_t height = Window.height;
  static constexpr std::size_t width = Window.width;

 public:
  BOOST_HANA_DEFINE_STRUCT(Conv2D, (Variable<T, height, width, Channels / Groups, Filters>, kernel),
                           (detail::Bias<UseBias, T, Filters>, bias));
  using without_bias = Conv2D<Channels, Filters, Window, Padding, Strides, Dilations, T, false, Groups>;
  template <std::size_t Count>
  using grouped = Conv2D<Channels, Filters, Window, Padding, Strides, Dilations, T, UseBias, Count>;

  [[gnu::cold]] Conv2D(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, height, width, Channels / Groups, Filters>(),
               detail::part_of(options, "conv2d", "kernel"), site),
        bias(detail::all_equal_to<T, Filters>(0), detail::part_of(options, "conv2d", "bias"), site) {}

  template <class X>
    requires detail::accepts<Op, X, decltype(kernel)>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(kernel));
    return call.gives(detail::plus_bias(detail::make<Op>(site, x, kernel), bias));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<Op, X, decltype(kernel)>());
};

/// (N,W,Channels) -> (N,W',Filters)
template <std::size_t Channels, std::size_t Filters, std::size_t Window, nn::padding Padding = nn::valid,
          std::size_t Stride = 1, std::size_t Dilation = 1, std::floating_point T = float, bool UseBias = true,
          std::size_t Groups = 1>
struct Conv1D {
  static_assert(detail::divides_into_groups(Channels, Filters, Groups), "groups must divide channels and filters");

 private:
  using Op = detail::OfChannels<detail::Conv1D<Stride, Padding, Dilation>, Channels>;

 public:
  BOOST_HANA_DEFINE_STRUCT(Conv1D, (Variable<T, Window, Channels / Groups, Filters>, kernel),
                           (detail::Bias<UseBias, T, Filters>, bias));
  using without_bias = Conv1D<Channels, Filters, Window, Padding, Stride, Dilation, T, false, Groups>;
  template <std::size_t Count>
  using grouped = Conv1D<Channels, Filters, Window, Padding, Stride, Dilation, T, UseBias, Count>;

  [[gnu::cold]] Conv1D(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, Window, Channels / Groups, Filters>(),
               detail::part_of(options, "conv1d", "kernel"), site),
        bias(detail::all_equal_to<T, Filters>(0), detail::part_of(options, "conv1d", "bias"), site) {}

  template <class X>
    requires detail::accepts<Op, X, decltype(kernel)>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(kernel));
    return call.gives(detail::plus_bias(detail::make<Op>(site, x, kernel), bias));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<Op, X, decltype(kernel)>());
};

}  // namespace layers
}  // namespace typeflow

#pragma once

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>

#include <typeflow/layers/weights.hpp>
#include <typeflow/ops/convolution/convolution.hpp>
#include <typeflow/ops/values/fill.hpp>

namespace typeflow::layers {

/// (N,H,W,Channels) -> (N,H',W',Filters)
template <std::size_t Channels, std::size_t Filters, nn::window Window, nn::padding Padding = nn::valid,
          nn::strides Strides = nn::strides{1, 1}, nn::dilations Dilations = nn::dilations{1, 1},
          std::floating_point T = float, bool UseBias = true>
struct Conv2D {
 private:
  using Op = detail::Conv2D<false, Strides, Padding, Dilations>;
  static constexpr std::size_t height = Window.height;
  static constexpr std::size_t width = Window.width;

 public:
  BOOST_HANA_DEFINE_STRUCT(Conv2D, (Variable<T, height, width, Channels, Filters>, kernel),
                           (detail::Bias<UseBias, T, Filters>, bias));
  using without_bias = Conv2D<Channels, Filters, Window, Padding, Strides, Dilations, T, false>;

  Conv2D(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, height, width, Channels, Filters>(),
               detail::part_of(options, "conv2d", "kernel"), site),
        bias(zeros<T, Filters>(), detail::part_of(options, "conv2d", "bias"), site) {}

  template <class X>
    requires detail::accepts<Op, X, decltype(kernel)>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return detail::plus_bias(detail::make<Op>(site, x, kernel), bias);
  }
  template <class X>
  auto operator()(const X&) const -> detail::Mistake<Op, X, decltype(kernel)>;
};

/// (N,W,Channels) -> (N,W',Filters)
template <std::size_t Channels, std::size_t Filters, std::size_t Window, nn::padding Padding = nn::valid,
          std::size_t Stride = 1, std::size_t Dilation = 1, std::floating_point T = float, bool UseBias = true>
struct Conv1D {
 private:
  using Op = detail::Conv1D<Stride, Padding, Dilation>;

 public:
  BOOST_HANA_DEFINE_STRUCT(Conv1D, (Variable<T, Window, Channels, Filters>, kernel),
                           (detail::Bias<UseBias, T, Filters>, bias));
  using without_bias = Conv1D<Channels, Filters, Window, Padding, Stride, Dilation, T, false>;

  Conv1D(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, Window, Channels, Filters>(), detail::part_of(options, "conv1d", "kernel"),
               site),
        bias(zeros<T, Filters>(), detail::part_of(options, "conv1d", "bias"), site) {}

  template <class X>
    requires detail::accepts<Op, X, decltype(kernel)>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return detail::plus_bias(detail::make<Op>(site, x, kernel), bias);
  }
  template <class X>
  auto operator()(const X&) const -> detail::Mistake<Op, X, decltype(kernel)>;
};

}  // namespace typeflow::layers

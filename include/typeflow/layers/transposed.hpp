#pragma once

#include <algorithm>
#include <array>
#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>

#include <typeflow/layers/layer_call.hpp>
#include <typeflow/layers/weights.hpp>
#include <typeflow/ops/convolution/transposed.hpp>

namespace typeflow {
namespace detail {

/// The extent that a transposed layer gives: Keras's under `same` and `valid`, and PyTorch's under given amounts, which
/// add up to `trimmed`.
constexpr std::ptrdiff_t transposed_extent(WindowAxis axis, nn::padding padding, std::size_t trimmed) {
  const std::size_t last_window = padding == nn::same    ? axis.stride
                                  : padding == nn::valid ? std::max(axis.span(), axis.stride)
                                                         : axis.span();
  return static_cast<std::ptrdiff_t>((axis.input - 1) * axis.stride + last_window - trimmed);
}

/// A transposed convolution that works out its own output shape.
template <nn::strides Strides, nn::padding Padding, nn::dilations Dilations>
struct Upsampling : Composite {
  static constexpr std::array<std::ptrdiff_t, 4> output_shape(const Dims& input, const Dims& filter) {
    const WindowAxis down{input[1], filter[0], Strides.height, Dilations.height, 0, 0};
    const WindowAxis across{input[2], filter[1], Strides.width, Dilations.width, 0, 0};
    return {-1, transposed_extent(down, Padding, Padding.top + Padding.bottom),
            transposed_extent(across, Padding, Padding.left + Padding.right), static_cast<std::ptrdiff_t>(filter[2])};
  }
  template <class Input, class Filter>
  using Op = Conv2DTranspose<output_shape(dims_of<Input>, dims_of<Filter>), Strides, Padding, Dilations>;

  template <class T, class Input, class W>
  static constexpr auto infer(Spec<T, Input> input, W filter) {
    using Filter = typename W::shape;
    if constexpr (Input::rank == 4) {
      return Op<Input, Filter>::infer(input, filter);
    } else {
      return Refusal<convolution_needs_NxHxWxC_input_and_HxWxCxF_filter<Input, Filter>>{};
    }
  }
  template <class X, class W>
  static auto compose(const X& input, const W& filter) {
    return Op<typename X::shape, typename W::shape>::compose(input, filter);
  }
};

}  // namespace detail

namespace layers {

/// (N,H,W,Channels) -> (N,H',W',Filters), about `Strides` times as high and wide.
template <std::size_t Channels, std::size_t Filters, nn::window Window, nn::padding Padding = nn::valid,
          nn::strides Strides = nn::strides{1, 1}, nn::dilations Dilations = nn::dilations{1, 1},
          std::floating_point T = float, bool UseBias = true>
struct Conv2DTranspose {
 private:
  using Op = detail::Upsampling<Strides, Padding, Dilations>;
  static constexpr std::size_t height = Window.height;
  static constexpr std::size_t width = Window.width;

 public:
  BOOST_HANA_DEFINE_STRUCT(Conv2DTranspose, (Variable<T, height, width, Filters, Channels>, kernel),
                           (detail::Bias<UseBias, T, Filters>, bias));
  using without_bias = Conv2DTranspose<Channels, Filters, Window, Padding, Strides, Dilations, T, false>;

  [[gnu::cold]] Conv2DTranspose(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, height, width, Filters, Channels>(),
               detail::part_of(options, "conv2d_transpose", "kernel"), site),
        bias(detail::all_equal_to<T, Filters>(0), detail::part_of(options, "conv2d_transpose", "bias"), site) {}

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

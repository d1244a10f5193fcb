#pragma once

#include <cstddef>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/make.hpp>
#include <typeflow/ops/convolution/primitives.hpp>
#include <typeflow/ops/convolution/sliding.hpp>
#include <typeflow/ops/shapes/reshape.hpp>
#include <typeflow/ops/values/fill.hpp>

// As in TensorFlow, the filter is not flipped.
namespace typeflow {
namespace detail {

template <class Input, class Filter>
struct convolution_needs_NxHxWxC_input_and_HxWxCxF_filter;
template <class Input, class Filter>
struct conv1d_needs_NxWxC_input_and_WxCxF_filter;

template <bool Depthwise, nn::strides Strides, nn::padding Padding, nn::dilations Dilations>
struct Conv2D : Composite {
  static constexpr Windows windows(const Dims& input, const Dims& filter) {
    return slide(input, {filter[0], filter[1]}, Strides, Padding, Dilations);
  }

  template <class T, class Input, class U, class Filter>
  static constexpr auto infer(Spec<T, Input>, Spec<U, Filter>) {
    constexpr Dims filter = dims_of<Filter>;
    constexpr Windows w = windows(dims_of<Input>, filter);
    return first_refusal(SameDtype<Spec<T, Input>, Spec<U, Filter>>{}, Numbers<T>{},
                         Require<(Input::rank == 4 && Filter::rank == 4 && w.channels == filter[2]),
                                 convolution_needs_NxHxWxC_input_and_HxWxCxF_filter<Input, Filter>>{},
                         check_windows<Input, w, Padding>(),
                         to_spec<T, w.output_dims(Depthwise ? filter[2] * filter[3] : filter[3])>());
  }

  template <class Input, class Filter>
  static auto compose(const Input& input, const Filter& filter) {
    constexpr Windows w = windows(dims_of<typename Input::shape>, dims_of<typename Filter::shape>);
    constexpr std::size_t filters = Filter::shape::extents[3];
    if constexpr (!Depthwise) {
      return make<Convolve<AcrossChannels<w, filters>>>(Site{}, input, filter);
    } else if constexpr (filters == 1) {
      return make<Convolve<WithinChannels<w>>>(Site{}, input, filter);
    } else {
      // Each channel is repeated for each of its filters.
      constexpr std::size_t size = Input::shape::size;
      constexpr std::size_t channels = w.channels * filters;
      const auto repeated = broadcast_to<size, filters>(reshape_to<Shape<size, 1>>(input));
      return compose(reshape_to<Shape<w.batch, w.y.input, w.x.input, channels>>(repeated),
                     reshape_to<Shape<w.y.taps, w.x.taps, channels, 1>>(filter));
    }
  }
};

/// A signal is an image one pixel high.
template <std::size_t Stride, nn::padding Padding, std::size_t Dilation>
struct Conv1D : Composite {
  static constexpr Windows windows(const Dims& input, const Dims& filter) {
    return slide({input[0], 1, input[1], input[2]}, {1, filter[0]}, {1, Stride}, Padding, {1, Dilation});
  }

  template <class T, class Input, class U, class Filter>
  static constexpr auto infer(Spec<T, Input>, Spec<U, Filter>) {
    constexpr Dims filter = dims_of<Filter>;
    constexpr Windows w = windows(dims_of<Input>, filter);
    return first_refusal(SameDtype<Spec<T, Input>, Spec<U, Filter>>{}, Numbers<T>{},
                         Require<(Input::rank == 3 && Filter::rank == 3 && w.channels == filter[1]),
                                 conv1d_needs_NxWxC_input_and_WxCxF_filter<Input, Filter>>{},
                         check_windows<Input, w, Padding>(), Spec<T, Shape<w.batch, w.x.output, filter[2]>>{});
  }

  template <class Input, class Filter>
  static auto compose(const Input& input, const Filter& filter) {
    constexpr Windows w = windows(dims_of<typename Input::shape>, dims_of<typename Filter::shape>);
    constexpr std::size_t filters = Filter::shape::extents[2];
    return reshape_to<Shape<w.batch, w.x.output, filters>>(
        make<Convolve<AcrossChannels<w, filters>>>(Site{}, reshape_to<Shape<w.batch, 1, w.x.input, w.channels>>(input),
                                                   reshape_to<Shape<1, w.x.taps, w.channels, filters>>(filter)));
  }
};

}  // namespace detail

namespace nn {

/// (N,H,W,C), (h,w,C,F) -> (N,H',W',F)
template <strides Strides, padding Padding, dilations Dilations = dilations{1, 1}, class Input, class Filter>
  requires detail::accepts<detail::Conv2D<false, Strides, Padding, Dilations>, Input, Filter>
auto conv2d(const Input& input, const Filter& filter, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Conv2D<false, Strides, Padding, Dilations>>(site, input, filter);
}
template <strides Strides, padding Padding, dilations Dilations = dilations{1, 1}, class Input, class Filter>
auto conv2d(const Input&, const Filter&)
    -> detail::Mistake<detail::Conv2D<false, Strides, Padding, Dilations>, Input, Filter>;

/// (N,H,W,C), (h,w,C,F) -> (N,H',W',C*F). Output channel `c * F + f` is input channel `c` under its filter `f`.
template <strides Strides, padding Padding, dilations Dilations = dilations{1, 1}, class Input, class Filter>
  requires detail::accepts<detail::Conv2D<true, Strides, Padding, Dilations>, Input, Filter>
auto depthwise_conv2d(const Input& input, const Filter& filter, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Conv2D<true, Strides, Padding, Dilations>>(site, input, filter);
}
template <strides Strides, padding Padding, dilations Dilations = dilations{1, 1}, class Input, class Filter>
auto depthwise_conv2d(const Input&, const Filter&)
    -> detail::Mistake<detail::Conv2D<true, Strides, Padding, Dilations>, Input, Filter>;

/// (N,W,C), (w,C,F) -> (N,W',F)
template <std::size_t Stride, padding Padding, std::size_t Dilation = 1, class Input, class Filter>
  requires detail::accepts<detail::Conv1D<Stride, Padding, Dilation>, Input, Filter>
auto conv1d(const Input& input, const Filter& filter, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Conv1D<Stride, Padding, Dilation>>(site, input, filter);
}
template <std::size_t Stride, padding Padding, std::size_t Dilation = 1, class Input, class Filter>
auto conv1d(const Input&, const Filter&) -> detail::Mistake<detail::Conv1D<Stride, Padding, Dilation>, Input, Filter>;

}  // namespace nn
}  // namespace typeflow

#pragma once

#include <cstddef>
#include <type_traits>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/make.hpp>
#include <typeflow/ops/convolution/primitives.hpp>
#include <typeflow/ops/convolution/sliding.hpp>
#include <typeflow/ops/shapes/reshape.hpp>
#include <typeflow/ops/values/fill.hpp>

// As in TensorFlow, the filter is not flipped.
namespace typeflow {

template <class Input, class Filter>
struct convolution_needs_NxHxWxC_input_and_HxWxCxF_filter;
template <class Input, class Filter>
struct conv1d_needs_NxWxC_input_and_WxCxF_filter;

namespace detail {

/// The sizes of a convolution of images or of signals. They mean something only if it `fits`.
struct ConvolutionSizes {
  Windows windows;
  std::size_t filters;
  std::size_t groups;
  bool fits;
};

/// `Rank` is 4 for images, and 3 for signals. A `Depthwise` filter of (h,w,C,F) has the elements of (h,w,1,C*F).
template <std::size_t Rank, bool Depthwise, nn::strides Strides, nn::padding Padding, nn::dilations Dilations>
struct Convolution : Composite {
  static constexpr ConvolutionSizes measure(const Dims& input, const Dims& filter) {
    const Windows windows = slide(input, {filter[0], filter[Rank - 3]}, Strides, Padding, Dilations);
    const std::size_t seen = filter[Rank - 2];
    const bool has_ranks = input.rank == Rank && filter.rank == Rank;
    if (Depthwise) return {windows, seen * filter[3], seen == 0 ? 1 : seen, has_ranks && seen == windows.channels};
    const std::size_t groups = seen == 0 || seen > windows.channels ? 1 : windows.channels / seen;
    return {windows, filter[Rank - 1], groups,
            has_ranks && seen * groups == windows.channels && filter[Rank - 1] % groups == 0};
  }

  template <class Input, class Filter>
  static constexpr ConvolutionSizes sizes = measure(dims_of<Input>, dims_of<Filter>);

  /// Groups of one channel and one filter have kernels of their own.
  template <class Input, class Filter>
  static constexpr auto kind() {
    constexpr ConvolutionSizes s = sizes<Input, Filter>;
    if constexpr (s.groups != 1 && s.groups == s.windows.channels && s.groups == s.filters) {
      return WithinChannels<s.windows, Filter>{};
    } else {
      return AcrossChannels<s.windows, Filter, s.filters, s.groups>{};
    }
  }

  template <class T, class Input, class U, class Filter>
  static constexpr auto infer(Spec<T, Input>, Spec<U, Filter>) {
    using Misfit = std::conditional_t<Rank == 4, convolution_needs_NxHxWxC_input_and_HxWxCxF_filter<Input, Filter>,
                                      conv1d_needs_NxWxC_input_and_WxCxF_filter<Input, Filter>>;
    return first_refusal(SameDtype<Spec<T, Input>, Spec<U, Filter>>{}, Numbers<T>{},
                         Require<sizes<Input, Filter>.fits, Misfit>{},
                         check_windows<Input, sizes<Input, Filter>.windows, Padding>(),
                         to_spec<T, decltype(kind<Input, Filter>())::output>());
  }

  template <class X, class W>
  TYPEFLOW_PER_TARGET static auto compose(const X& input, const W& filter) {
    using Input = typename X::shape;
    using Filter = typename W::shape;
    constexpr ConvolutionSizes s = sizes<Input, Filter>;
    if constexpr (s.groups == 1 || s.groups != s.windows.channels || s.filters <= s.groups) {
      return make<Convolve<decltype(kind<Input, Filter>())>>(Site{}, input, filter);
    } else {
      // Each channel has several filters. Repeated for each of them, it suits the depthwise kernels.
      using Repeated = decltype(to_shape<with_extent(dims_of<Input>, one_axis<Input, -1>, s.filters)>());
      using Copies = decltype(to_shape<spliced(dims_of<Input>, Rank, Rank, {s.filters / s.groups})>());
      constexpr Windows widened{s.windows.batch, s.windows.y, s.windows.x, s.filters};
      const auto copies = make<BroadcastTo<Copies>>(Site{}, expand_dims<-1>(input));
      return make<Convolve<WithinChannels<widened, Filter>>>(Site{}, reshape_to<Repeated>(copies), filter);
    }
  }
};

template <bool Depthwise, nn::strides Strides, nn::padding Padding, nn::dilations Dilations>
struct Conv2D : Convolution<4, Depthwise, Strides, Padding, Dilations> {};

template <std::size_t Stride, nn::padding Padding, std::size_t Dilation>
struct Conv1D : Convolution<3, false, nn::strides{1, Stride}, Padding, nn::dilations{1, Dilation}> {};

}  // namespace detail

namespace nn {

/// (N,H,W,C), (h,w,C/G,F) -> (N,H',W',F). With G groups, each G-th part of the filters sees its own part of the
/// channels.
template <strides Strides, padding Padding, dilations Dilations = dilations{1, 1}, class Input, class Filter>
  requires detail::accepts<detail::Conv2D<false, Strides, Padding, Dilations>, Input, Filter>
auto conv2d(const Input& input, const Filter& filter, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Conv2D<false, Strides, Padding, Dilations>>(site, input, filter);
}
template <strides Strides, padding Padding, dilations Dilations = dilations{1, 1}, class Input, class Filter>
auto conv2d(const Input&, const Filter&)
    -> decltype(detail::mistake<detail::Conv2D<false, Strides, Padding, Dilations>, Input, Filter>());

/// (N,H,W,C), (h,w,C,F) -> (N,H',W',C*F). Output channel `c * F + f` is input channel `c` under its filter `f`.
template <strides Strides, padding Padding, dilations Dilations = dilations{1, 1}, class Input, class Filter>
  requires detail::accepts<detail::Conv2D<true, Strides, Padding, Dilations>, Input, Filter>
auto depthwise_conv2d(const Input& input, const Filter& filter, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Conv2D<true, Strides, Padding, Dilations>>(site, input, filter);
}
template <strides Strides, padding Padding, dilations Dilations = dilations{1, 1}, class Input, class Filter>
auto depthwise_conv2d(const Input&, const Filter&)
    -> decltype(detail::mistake<detail::Conv2D<true, Strides, Padding, Dilations>, Input, Filter>());

/// (N,W,C), (w,C/G,F) -> (N,W',F)
template <std::size_t Stride, padding Padding, std::size_t Dilation = 1, class Input, class Filter>
  requires detail::accepts<detail::Conv1D<Stride, Padding, Dilation>, Input, Filter>
auto conv1d(const Input& input, const Filter& filter, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Conv1D<Stride, Padding, Dilation>>(site, input, filter);
}
template <std::size_t Stride, padding Padding, std::size_t Dilation = 1, class Input, class Filter>
auto conv1d(const Input&, const Filter&)
    -> decltype(detail::mistake<detail::Conv1D<Stride, Padding, Dilation>, Input, Filter>());

}  // namespace nn
}  // namespace typeflow

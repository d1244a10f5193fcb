#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

#include <typeflow/ops/convolution/convolution.hpp>

// A transposed convolution is the gradient of a convolution with respect to its input. With strides, inputs of several
// sizes give outputs of one size, so the way back has to be told which it is to give.
namespace typeflow {

template <class OutputShape, class Convolved, class Input>
struct convolving_the_output_shape_must_give_the_inputs_shape;
template <class...>
struct output_shape_may_have_minus_1_only_for_the_batch;

namespace detail {

/// `OutputShape` is a std::array.
template <class Forward, auto OutputShape>
struct Transposed : Composite {
  static constexpr bool has_extents() {
    for (std::size_t axis = 0; axis != OutputShape.size(); ++axis) {
      if (std::cmp_less(OutputShape[axis], axis == 0 ? -1 : 0)) return false;
    }
    return true;
  }

  static constexpr Dims output_dims(const Dims& input) {
    Dims dims;
    for (const auto extent : OutputShape)
      dims.push_back(std::cmp_less(extent, 0) ? input[0] : static_cast<std::size_t>(extent));
    return dims;
  }
  template <class Input>
  using Output = decltype(to_shape<output_dims(dims_of<Input>)>());

  template <class T, class Input, class Filter>
  static constexpr auto infer(Spec<T, Input>, Filter) {
    using Convolved = decltype(Forward::infer(Spec<T, Output<Input>>{}, Filter{}));
    if constexpr (!has_extents()) {
      return Refusal<output_shape_may_have_minus_1_only_for_the_batch<>>{};
    } else if constexpr (refusal<Convolved>) {
      return Convolved{};
    } else {
      using Misfit =
          convolving_the_output_shape_must_give_the_inputs_shape<Output<Input>, typename Convolved::shape, Input>;
      return first_refusal(Require<std::same_as<typename Convolved::shape, Input>, Misfit>{}, Spec<T, Output<Input>>{});
    }
  }

  template <class X, class W>
  TYPEFLOW_PER_TARGET static auto compose(const X& input, const W& filter) {
    using Kind = decltype(Forward::template kind<Output<typename X::shape>, typename W::shape>());
    return make<ImagesGradient<Kind>>(Site{}, input, filter);
  }
};

template <auto OutputShape, nn::strides Strides, nn::padding Padding, nn::dilations Dilations>
struct Conv2DTranspose : Transposed<Conv2D<false, Strides, Padding, Dilations>, OutputShape> {};
template <auto OutputShape, std::size_t Stride, nn::padding Padding, std::size_t Dilation>
struct Conv1DTranspose : Transposed<Conv1D<Stride, Padding, Dilation>, OutputShape> {};

}  // namespace detail

namespace nn {

/// (N,H',W',C), (h,w,F/G,C) -> `OutputShape`, a `std::array{N, H, W, F}` in which N may be -1.
template <auto OutputShape, strides Strides, padding Padding = same, dilations Dilations = dilations{1, 1}, class Input,
          class Filter>
  requires detail::accepts<detail::Conv2DTranspose<OutputShape, Strides, Padding, Dilations>, Input, Filter>
auto conv2d_transpose(const Input& input, const Filter& filter, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Conv2DTranspose<OutputShape, Strides, Padding, Dilations>>(site, input, filter);
}
template <auto OutputShape, strides Strides, padding Padding = same, dilations Dilations = dilations{1, 1}, class Input,
          class Filter>
auto conv2d_transpose(const Input&, const Filter&)
    -> decltype(detail::mistake<detail::Conv2DTranspose<OutputShape, Strides, Padding, Dilations>, Input, Filter>());

/// (N,W',C), (w,F/G,C) -> `OutputShape`, a `std::array{N, W, F}` in which N may be -1.
template <auto OutputShape, std::size_t Stride, padding Padding = same, std::size_t Dilation = 1, class Input,
          class Filter>
  requires detail::accepts<detail::Conv1DTranspose<OutputShape, Stride, Padding, Dilation>, Input, Filter>
auto conv1d_transpose(const Input& input, const Filter& filter, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Conv1DTranspose<OutputShape, Stride, Padding, Dilation>>(site, input, filter);
}
template <auto OutputShape, std::size_t Stride, padding Padding = same, std::size_t Dilation = 1, class Input,
          class Filter>
auto conv1d_transpose(const Input&, const Filter&)
    -> decltype(detail::mistake<detail::Conv1DTranspose<OutputShape, Stride, Padding, Dilation>, Input, Filter>());

}  // namespace nn
}  // namespace typeflow

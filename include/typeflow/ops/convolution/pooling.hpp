#pragma once

#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/make.hpp>
#include <typeflow/kernels/pooling.hpp>
#include <typeflow/ops/convolution/sliding.hpp>
#include <typeflow/ops/values/fill.hpp>

namespace typeflow {

template <class Input>
struct pooling_needs_NxHxWxC_input_not;
template <class...>
struct padding_must_leave_some_of_the_input_in_each_window_of_a_pool;

namespace detail {

/// An operation whose operands were checked already, and whose result has the dimensions `D`.
template <Dims D>
struct PoolingTo : Computed {
  template <class First>
  static constexpr auto infer(First, auto...) {
    return to_spec<typename First::dtype, D>();
  }
};

template <class Region, Windows W>
using PoolingFor = Pooling<simd::Pack<typename Region::dtype>, W>;

template <Windows W>
struct PickAtMaximum;

/// The gradient of a max pool. It changes with the images only by jumps.
template <Windows W>
struct SpreadToMaximum : PoolingTo<W.input_dims()> {
  static constexpr auto traits = Traits{.name = "max_pool_grad", .rows = RowRule::independent};
  template <std::size_t Rows>
  using with_rows = SpreadToMaximum<W.with_batch(Rows)>;
  template <class Region, class Loops = PoolingFor<Region, W>>
  static constexpr KernelInfo kernel{.run = &Loops::spread_to_maximum, .is_divisible = Loops::is_divisible};
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& images, const auto& /*values*/) {
    return std::tuple{zeros_like(images), make<PickAtMaximum<W>>(Site{}, images, grad)};
  }
};

template <Windows W>
struct PickAtMaximum : PoolingTo<W.output_dims(W.channels)> {
  static constexpr auto traits = Traits{.name = "max_pool_grad_grad", .rows = RowRule::independent};
  template <std::size_t Rows>
  using with_rows = PickAtMaximum<W.with_batch(Rows)>;
  template <class Region, class Loops = PoolingFor<Region, W>>
  static constexpr KernelInfo kernel{.run = &Loops::pick_at_maximum, .is_divisible = Loops::is_divisible};
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& images, const auto& /*values*/) {
    return std::tuple{zeros_like(images), make<SpreadToMaximum<W>>(Site{}, images, grad)};
  }
};

template <Windows W>
struct MaxPool : PoolingTo<W.output_dims(W.channels)> {
  static constexpr auto traits = Traits{.name = "max_pool", .rows = RowRule::independent};
  template <std::size_t Rows>
  using with_rows = MaxPool<W.with_batch(Rows)>;
  template <class Region, class Loops = PoolingFor<Region, W>>
  static constexpr KernelInfo kernel{.run = &Loops::maximum, .is_divisible = Loops::is_divisible};
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& images) {
    return make<SpreadToMaximum<W>>(Site{}, images, grad);
  }
};

template <Windows W, bool CountsPadding>
struct AvgPool;

/// The gradient of an average pool.
template <Windows W, bool CountsPadding>
struct SpreadEvenly : PoolingTo<W.input_dims()> {
  static constexpr auto traits = Traits{.name = "avg_pool_grad", .rows = RowRule::independent};
  template <std::size_t Rows>
  using with_rows = SpreadEvenly<W.with_batch(Rows), CountsPadding>;
  template <class Region, class Loops = PoolingFor<Region, W>>
  static constexpr KernelInfo kernel{.run = &Loops::template spread_evenly<CountsPadding>,
                                     .is_divisible = Loops::is_divisible};
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*values*/) {
    return make<AvgPool<W, CountsPadding>>(Site{}, grad);
  }
};

template <Windows W, bool CountsPadding>
struct AvgPool : PoolingTo<W.output_dims(W.channels)> {
  static constexpr auto traits = Traits{.name = "avg_pool", .rows = RowRule::independent};
  template <std::size_t Rows>
  using with_rows = AvgPool<W.with_batch(Rows), CountsPadding>;
  template <class Region, class Loops = PoolingFor<Region, W>>
  static constexpr KernelInfo kernel{.run = &Loops::template average<CountsPadding>,
                                     .is_divisible = Loops::is_divisible};
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*images*/) {
    return make<SpreadEvenly<W, CountsPadding>>(Site{}, grad);
  }
};

constexpr bool meets_the_input(const WindowAxis& axis) {
  return axis.output == 0 || (axis.before < axis.span() && (axis.output - 1) * axis.stride < axis.before + axis.input);
}

/// Checks the input, and applies `Op` to the windows over it.
template <template <Windows> class Op, template <class> class Domain, nn::window Size, nn::strides Strides,
          nn::padding Padding, nn::dilations Dilations>
struct CheckedPool : Composite {
  template <class T, class Input>
  static constexpr auto infer(Spec<T, Input>) {
    constexpr Windows w = slide(dims_of<Input>, Size, Strides, Padding, Dilations);
    return first_refusal(Domain<T>{}, Require<(Input::rank == 4), pooling_needs_NxHxWxC_input_not<Input>>{},
                         check_windows<Input, w, Padding>(),
                         Require<(meets_the_input(w.y) && meets_the_input(w.x)),
                                 padding_must_leave_some_of_the_input_in_each_window_of_a_pool<>>{},
                         to_spec<T, w.output_dims(w.channels)>());
  }

  template <class Input>
  TYPEFLOW_PER_TARGET static auto compose(const Input& input) {
    return make<Op<slide(dims_of<typename Input::shape>, Size, Strides, Padding, Dilations)>>(Site{}, input);
  }
};

template <nn::window Size, nn::strides Strides, nn::padding Padding, nn::dilations Dilations>
struct MaxPooling : CheckedPool<MaxPool, Numbers, Size, Strides, Padding, Dilations> {};

template <Windows W>
using AvgOfInput = AvgPool<W, false>;
template <Windows W>
using AvgOfWindow = AvgPool<W, true>;

template <nn::window Size, nn::strides Strides, nn::padding Padding, bool CountsPadding>
struct AvgPooling
    : std::conditional_t<CountsPadding, CheckedPool<AvgOfWindow, Floats, Size, Strides, Padding, nn::dilations{1, 1}>,
                         CheckedPool<AvgOfInput, Floats, Size, Strides, Padding, nn::dilations{1, 1}>> {};

}  // namespace detail

namespace nn {

/// (N,H,W,C) -> (N,H',W',C). Padding never wins, and NaN always does. The gradient of a tie goes to its first element.
template <window Window, strides Strides, padding Padding, dilations Dilations = dilations{1, 1}, class Input>
  requires detail::accepts<detail::MaxPooling<Window, Strides, Padding, Dilations>, Input>
auto max_pool(const Input& input, detail::Site site = detail::Site::current()) {
  return detail::make<detail::MaxPooling<Window, Strides, Padding, Dilations>>(site, input);
}
template <window Window, strides Strides, padding Padding, dilations Dilations = dilations{1, 1}, class Input>
auto max_pool(const Input&)
    -> decltype(detail::mistake<detail::MaxPooling<Window, Strides, Padding, Dilations>, Input>());

/// Has `avg_pool` count the padding as zeros, as PyTorch does by default.
inline constexpr bool count_padding = true;

/// (N,H,W,C) -> (N,H',W',C). Padding is not counted, unless the last template argument is `count_padding`.
template <window Window, strides Strides, padding Padding, bool CountsPadding = false, class Input>
  requires detail::accepts<detail::AvgPooling<Window, Strides, Padding, CountsPadding>, Input>
auto avg_pool(const Input& input, detail::Site site = detail::Site::current()) {
  return detail::make<detail::AvgPooling<Window, Strides, Padding, CountsPadding>>(site, input);
}
template <window Window, strides Strides, padding Padding, bool CountsPadding = false, class Input>
auto avg_pool(const Input&)
    -> decltype(detail::mistake<detail::AvgPooling<Window, Strides, Padding, CountsPadding>, Input>());

}  // namespace nn
}  // namespace typeflow

#pragma once

#include <string_view>
#include <tuple>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/make.hpp>
#include <typeflow/kernels/pooling.hpp>
#include <typeflow/ops/convolution/sliding.hpp>
#include <typeflow/ops/values/fill.hpp>

namespace typeflow {
namespace detail {

template <class Input>
struct pooling_needs_NxHxWxC_input_not;

/// An operation whose operands were checked already, and whose result has the dimensions `D`.
template <Dims D>
struct PoolingTo : Computed {
  template <class First>
  static constexpr auto infer(First, auto...) {
    return to_spec<typename First::dtype, D>();
  }
};

template <Windows W>
struct PickAtMaximum;

/// The gradient of a max pool. It changes with the images only by jumps.
template <Windows W>
struct SpreadToMaximum : PoolingTo<W.input_dims()> {
  static constexpr Traits traits{.name = "max_pool_grad"};
  template <class Region>
  static constexpr KernelInfo kernel{&Pooling<simd::Pack<typename Region::dtype>, W>::spread_to_maximum};
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& images, const auto& /*values*/) {
    return std::tuple{zeros_like(images), make<PickAtMaximum<W>>(Site{}, images, grad)};
  }
};

template <Windows W>
struct PickAtMaximum : PoolingTo<W.output_dims(W.channels)> {
  static constexpr Traits traits{.name = "max_pool_grad_grad"};
  template <class Region>
  static constexpr KernelInfo kernel{&Pooling<simd::Pack<typename Region::dtype>, W>::pick_at_maximum};
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& images, const auto& /*values*/) {
    return std::tuple{zeros_like(images), make<SpreadToMaximum<W>>(Site{}, images, grad)};
  }
};

template <Windows W>
struct MaxPool : PoolingTo<W.output_dims(W.channels)> {
  static constexpr Traits traits{.name = "max_pool"};
  template <class Region>
  static constexpr KernelInfo kernel{&Pooling<simd::Pack<typename Region::dtype>, W>::maximum};
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& images) {
    return make<SpreadToMaximum<W>>(Site{}, images, grad);
  }
};

template <Windows W>
struct AvgPool;

/// The gradient of an average pool.
template <Windows W>
struct SpreadEvenly : PoolingTo<W.input_dims()> {
  static constexpr Traits traits{.name = "avg_pool_grad"};
  template <class Region>
  static constexpr KernelInfo kernel{&Pooling<simd::Pack<typename Region::dtype>, W>::spread_evenly};
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*values*/) {
    return make<AvgPool<W>>(Site{}, grad);
  }
};

template <Windows W>
struct AvgPool : PoolingTo<W.output_dims(W.channels)> {
  static constexpr Traits traits{.name = "avg_pool"};
  template <class Region>
  static constexpr KernelInfo kernel{&Pooling<simd::Pack<typename Region::dtype>, W>::average};
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*images*/) {
    return make<SpreadEvenly<W>>(Site{}, grad);
  }
};

/// Checks the input, and applies `Op` to the windows over it.
template <template <Windows> class Op, template <class> class Domain, nn::window Size, nn::strides Strides,
          nn::padding Padding>
struct CheckedPool : Composite {
  template <class T, class Input>
  static constexpr auto infer(Spec<T, Input>) {
    constexpr Windows w = slide(dims_of<Input>, Size, Strides, Padding);
    return first_refusal(Domain<T>{}, Require<(Input::rank == 4), pooling_needs_NxHxWxC_input_not<Input>>{},
                         check_windows<Input, w, Padding>(), to_spec<T, w.output_dims(w.channels)>());
  }

  template <class Input>
  static auto compose(const Input& input) {
    return make<Op<slide(dims_of<typename Input::shape>, Size, Strides, Padding)>>(Site{}, input);
  }
};

}  // namespace detail

namespace nn {

/// (N,H,W,C) -> (N,H',W',C). Padding never wins, and NaN always does. The gradient of a tie goes to its first element.
template <window Window, strides Strides, padding Padding, class Input>
  requires detail::accepts<detail::CheckedPool<detail::MaxPool, detail::Numbers, Window, Strides, Padding>, Input>
auto max_pool(const Input& input, detail::Site site = detail::Site::current()) {
  return detail::make<detail::CheckedPool<detail::MaxPool, detail::Numbers, Window, Strides, Padding>>(site, input);
}
template <window Window, strides Strides, padding Padding, class Input>
auto max_pool(const Input&)
    -> detail::Mistake<detail::CheckedPool<detail::MaxPool, detail::Numbers, Window, Strides, Padding>, Input>;

/// (N,H,W,C) -> (N,H',W',C). Padding is not counted.
template <window Window, strides Strides, padding Padding, class Input>
  requires detail::accepts<detail::CheckedPool<detail::AvgPool, detail::Floats, Window, Strides, Padding>, Input>
auto avg_pool(const Input& input, detail::Site site = detail::Site::current()) {
  return detail::make<detail::CheckedPool<detail::AvgPool, detail::Floats, Window, Strides, Padding>>(site, input);
}
template <window Window, strides Strides, padding Padding, class Input>
auto avg_pool(const Input&)
    -> detail::Mistake<detail::CheckedPool<detail::AvgPool, detail::Floats, Window, Strides, Padding>, Input>;

}  // namespace nn
}  // namespace typeflow

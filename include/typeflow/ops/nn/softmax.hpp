#pragma once

#include <string_view>

#include <typeflow/building/operation.hpp>
#include <typeflow/kernels/rows.hpp>
#include <typeflow/ops/reductions/extremes.hpp>
#include <typeflow/ops/reductions/sum.hpp>

namespace typeflow {
namespace detail {

/// The base of a primitive that maps each row of its first operand to a row.
struct RowByRow : Computed {
  static constexpr auto infer(auto x, auto...) { return x; }
  static constexpr bool mixes_rows(const Dims& dims) { return dims.rank == 1; }
};

template <class X>
inline constexpr AxisSet last_axis = one_axis<typename X::shape, -1>;

/// `x` less its maximum, which changes neither a softmax nor its derivatives.
template <AxisSet Axes>
TYPEFLOW_PER_TARGET auto less_maximum(const auto& x) {
  return x - stop_gradient(reduce_keeping<ReduceMax, Axes>(x));
}

struct Softmax : RowByRow {
  static constexpr auto traits = Traits{.name = "softmax", .fuses = Fusing::elementwise, .rows = RowRule::independent};
  template <class Region>
  static constexpr KernelInfo kernel{&softmax_kernel<Region>};

  template <class X>
  static auto pullback(const auto& grad, const auto& out, const X&) {
    return (grad - reduce_keeping<ReduceSum, last_axis<X>>(grad * out)) * out;
  }
  template <AxisSet Axes>
  TYPEFLOW_PER_TARGET static auto spelled_out(const auto& x) {
    const auto powers = exp(less_maximum<Axes>(x));
    return powers / reduce_keeping<ReduceSum, Axes>(powers);
  }
};

struct LogSoftmax : RowByRow {
  static constexpr auto traits =
      Traits{.name = "log_softmax", .fuses = Fusing::elementwise, .rows = RowRule::independent};
  template <class Region>
  static constexpr KernelInfo kernel{&log_softmax_kernel<Region>};

  template <class X>
  static auto pullback(const auto& grad, const auto& out, const X&) {
    return grad - reduce_keeping<ReduceSum, last_axis<X>>(grad) * exp(out);
  }
  template <AxisSet Axes>
  TYPEFLOW_PER_TARGET static auto spelled_out(const auto& x) {
    const auto shifted = less_maximum<Axes>(x);
    return shifted - log(reduce_keeping<ReduceSum, Axes>(exp(shifted)));
  }
};

/// `Op` has a kernel for the last axis, and is spelled out for the others.
template <class Op, int Axis>
struct NormalizedAlong : Composite {
  template <class T, class S>
  static constexpr auto infer(Spec<T, S> x) {
    return first_refusal(Floats<T>{}, ValidAxis<S, Axis>{}, x);
  }
  template <class X>
  TYPEFLOW_PER_TARGET static auto compose(const X& x) {
    constexpr AxisSet axes = one_axis<typename X::shape, Axis>;
    if constexpr (axes == last_axis<X> && !(X::shape::has_upto && X::shape::rank == 1)) {
      return make<Op>(Site{}, x);
    } else {
      return Op::template spelled_out<axes>(x);
    }
  }
};

}  // namespace detail

namespace nn {

template <int Axis = -1, class X>
  requires detail::accepts<detail::NormalizedAlong<detail::Softmax, Axis>, X>
auto softmax(const X& logits, detail::Site site = detail::Site::current()) {
  return detail::make<detail::NormalizedAlong<detail::Softmax, Axis>>(site, logits);
}
template <int Axis = -1, class X>
auto softmax(const X&) -> decltype(detail::mistake<detail::NormalizedAlong<detail::Softmax, Axis>, X>());

template <int Axis = -1, class X>
  requires detail::accepts<detail::NormalizedAlong<detail::LogSoftmax, Axis>, X>
auto log_softmax(const X& logits, detail::Site site = detail::Site::current()) {
  return detail::make<detail::NormalizedAlong<detail::LogSoftmax, Axis>>(site, logits);
}
template <int Axis = -1, class X>
auto log_softmax(const X&) -> decltype(detail::mistake<detail::NormalizedAlong<detail::LogSoftmax, Axis>, X>());

}  // namespace nn
}  // namespace typeflow

#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include <typeflow/ops/elementwise/cast.hpp>
#include <typeflow/ops/elementwise/division.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/reductions/reduce.hpp>
#include <typeflow/ops/values/fill.hpp>
#include <typeflow/ops/values/row_count.hpp>

namespace typeflow {
namespace detail {

template <AxisSet Axes, class To>
struct ReduceSum : Reduce<Summing, Axes, To> {
  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const X& x) {
    return with_rows_like(make<BroadcastTo<typename X::shape>>(Site{}, lined_up<Axes, X>(grad)), x);
  }
};

template <AxisSet Axes, class To>
struct ReduceMean : Reduce<Averaging, Axes, To> {
  /// The means of chunks do not add up: see `mean_of`.
  static constexpr bool mixes_rows(const Dims&) { return has_axis(Axes, 0); }

  template <class X>
  static auto pullback(const auto& grad, const auto& out, const X& x) {
    constexpr std::size_t terms = only_axes(dims_of<typename X::shape>, Axes).size();
    return ReduceSum<Axes, To>::pullback(grad / static_cast<typename X::dtype>(terms), out, x);
  }
};

/// The mean of floats. Over an `upto` axis it is a sum, divided by a number that only a run knows.
template <AxisSet Axes, class To, class X>
TYPEFLOW_PER_TARGET auto mean_of(const X& x) {
  if constexpr (X::shape::has_upto && has_axis(Axes, 0)) {
    return make<ReduceSum<Axes, To>>(Site{}, x) / row_count<typename X::dtype, Axes>(x);
  } else {
    return make<ReduceMean<Axes, To>>(Site{}, x);
  }
}

/// How many elements `x` has along `Axes`, but 1 in place of 0.
template <class T, AxisSet Axes, class X>
TYPEFLOW_PER_TARGET auto divisor_for(const X& x) {
  if constexpr (X::shape::has_upto && has_axis(Axes, 0)) {
    return maximum(row_count<T, Axes>(x), 1);
  } else {
    return std::max(row_count<T, Axes>(x), T{1});
  }
}

/// Integers are summed in 64 bits, and their mean is truncated.
struct Mean : ByPrimitive<ReduceMean> {
  template <AxisSet Axes, class To, class X>
  TYPEFLOW_PER_TARGET static auto reduce(const X& x) {
    if constexpr (std::floating_point<typename X::dtype>) {
      return mean_of<Axes, To>(x);
    } else {
      const auto sum = make<ReduceSum<Axes, To>>(Site{}, cast<std::int64_t>(x));
      return cast<typename X::dtype>(make<TruncateDiv>(Site{}, sum, divisor_for<std::int64_t, Axes>(x)));
    }
  }
};

}  // namespace detail

TYPEFLOW_REDUCTION(reduce_sum, detail::ByPrimitive<detail::ReduceSum>);
TYPEFLOW_REDUCTION(reduce_mean, detail::Mean);

}  // namespace typeflow

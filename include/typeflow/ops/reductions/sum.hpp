#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include <typeflow/ops/elementwise/cast.hpp>
#include <typeflow/ops/elementwise/division.hpp>
#include <typeflow/ops/reductions/reduce.hpp>
#include <typeflow/ops/values/fill.hpp>

namespace typeflow {
namespace detail {

template <AxisSet Axes, class To>
struct ReduceSum : Reduce<Summing, Axes, To> {
  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const X&) {
    return make<BroadcastTo<typename X::shape>>(Site{}, lined_up<Axes, X>(grad));
  }
};

template <AxisSet Axes, class To>
struct ReduceMean : Reduce<Averaging, Axes, To> {
  template <class X>
  static auto pullback(const auto& grad, const auto& out, const X& x) {
    constexpr std::size_t terms = only_axes(dims_of<typename X::shape>, Axes).size();
    return ReduceSum<Axes, To>::pullback(grad / static_cast<typename X::dtype>(terms), out, x);
  }
};

/// Integers are summed in 64 bits, and their mean is truncated.
struct Mean : ByPrimitive<ReduceMean> {
  template <AxisSet Axes, class To, class X>
  static auto reduce(const X& x) {
    if constexpr (std::floating_point<typename X::dtype>) {
      return make<ReduceMean<Axes, To>>(Site{}, x);
    } else {
      constexpr std::size_t terms = std::max<std::size_t>(only_axes(dims_of<typename X::shape>, Axes).size(), 1);
      const auto sum = make<ReduceSum<Axes, To>>(Site{}, cast<std::int64_t>(x));
      return cast<typename X::dtype>(make<TruncateDiv>(Site{}, sum, static_cast<std::int64_t>(terms)));
    }
  }
};

}  // namespace detail

TYPEFLOW_REDUCTION(reduce_sum, detail::ByPrimitive<detail::ReduceSum>);
TYPEFLOW_REDUCTION(reduce_mean, detail::Mean);

}  // namespace typeflow

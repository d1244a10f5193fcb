#pragma once

#include <cstdint>

#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/elementwise/cast.hpp>
#include <typeflow/ops/elementwise/comparison.hpp>
#include <typeflow/ops/elementwise/identity.hpp>
#include <typeflow/ops/elementwise/logic.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/elementwise/transcendental.hpp>
#include <typeflow/ops/reductions/reduce.hpp>
#include <typeflow/ops/reductions/sum.hpp>

// The maximum and the minimum, through which NaN propagates, and the reductions that are built on them.
namespace typeflow {
namespace detail {

template <class R, AxisSet Axes, class To>
struct ReduceToExtreme : Reduce<R, Axes, To> {
  /// Elements that tie share the gradient equally. Those that lose get none, even of an infinite one.
  template <class X>
  static auto pullback(const auto& grad, const auto& out, const X& x) {
    const auto extreme = lined_up<Axes, X>(out);
    const auto winners = cast<typename X::dtype>(equal(x, extreme));
    const auto share = lined_up<Axes, X>(grad) / reduce_keeping<ReduceSum, Axes>(winners);
    return where(x < extreme || x > extreme, 0, share * winners);
  }
};

template <AxisSet Axes, class To>
struct ReduceMax : ReduceToExtreme<Maximizing, Axes, To> {};

template <AxisSet Axes, class To>
struct ReduceMin : ReduceToExtreme<Minimizing, Axes, To> {};

/// All is the least of some bools, and any the greatest.
template <template <AxisSet, class> class Op>
struct OverBools {
  template <class T>
  using Domain = Bools<T>;
  template <AxisSet Axes, class To>
  TYPEFLOW_PER_TARGET static auto reduce(const auto& x) {
    return cast<bool>(make<Op<Axes, To>>(Site{}, cast<std::uint8_t>(x)));
  }
};

/// A finite maximum is taken out first, so that nothing overflows. The result does not depend on it.
struct LogSumExp {
  template <class T>
  using Domain = Floats<T>;
  template <AxisSet Axes, class To>
  TYPEFLOW_PER_TARGET static auto reduce(const auto& x) {
    const auto peak = reduce_keeping<ReduceMax, Axes>(x);
    const auto shift = stop_gradient(where(is_finite(peak), peak, 0));
    const auto total = make<ReduceSum<Axes, To>>(Site{}, exp(x - shift));
    // Where every term is impossible, `where` keeps the infinite slope of log(0) from reaching them.
    return log(where(equal(total, 0), 0, total)) + reshape_to<To>(shift);
  }
};

}  // namespace detail

TYPEFLOW_REDUCTION(reduce_max, detail::ByPrimitive<detail::ReduceMax>);
TYPEFLOW_REDUCTION(reduce_min, detail::ByPrimitive<detail::ReduceMin>);
TYPEFLOW_REDUCTION(reduce_all, detail::OverBools<detail::ReduceMin>);
TYPEFLOW_REDUCTION(reduce_any, detail::OverBools<detail::ReduceMax>);
TYPEFLOW_REDUCTION(reduce_logsumexp, detail::LogSumExp);

}  // namespace typeflow

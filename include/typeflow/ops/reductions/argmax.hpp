#pragma once

#include <cstddef>
#include <cstdint>

#include <typeflow/ops/elementwise/cast.hpp>
#include <typeflow/ops/elementwise/comparison.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/indexing/range.hpp>
#include <typeflow/ops/reductions/extremes.hpp>
#include <typeflow/ops/reductions/reduce.hpp>

// The position of the first greatest or least element along an axis. NaN is skipped, and nothing but NaN gives 0.
namespace typeflow {

template <class Given, int Axis>
struct an_empty_axis_has_no_argmax_or_argmin;

namespace detail {

/// A reduction that is only a step on the way to a position, and so needs no derivative.
template <class R, AxisSet Axes, class To>
struct SearchReduce : Reduce<R, Axes, To> {
  static constexpr Derivative derivative = passes_no_gradient;
};

/// Two vectorized passes: one finds the extreme, and the other the least position that holds it.
template <class R, int Axis, class Output>
struct ArgExtreme : Composite {
  static constexpr auto traits = Traits{.rows = RowRule::combined};

  template <class T, class S>
  static constexpr auto infer(Spec<T, S>) {
    return first_refusal(Numbers<T>{}, Integers<Output>{}, ValidAxis<S, Axis>{},
                         Require < only_axes(dims_of<S>, one_axis<S, Axis>).size() != 0,
                         an_empty_axis_has_no_argmax_or_argmin < S, Axis >> {},
                         to_spec<Output, only_axes(dims_of<S>, ~one_axis<S, Axis>)>());
  }

  template <class X>
  TYPEFLOW_PER_TARGET static auto compose(const X& x) {
    using S = typename X::shape;
    using To = typename decltype(infer(SpecOf<X>{}))::shape;
    constexpr AxisSet axes = one_axis<S, Axis>;
    constexpr std::size_t axis = axis_index(Axis, S::rank);
    constexpr std::size_t extent = S::extents[axis];
    constexpr IndexUpTo<extent> nowhere = extent;

    const auto extreme = make<SearchReduce<R, axes, decltype(kept_shape<axes, X>())>>(Site{}, x);
    const auto positions =
        positions_for<X, IndexUpTo<extent>, (axis == 0 ? S::first_extent : extent), S::rank - 1 - axis>();
    const auto first = make<ReduceMin<axes, To>>(Site{}, where(equal(x, extreme), positions, nowhere));
    return cast<Output>(where(first < nowhere, first, 0));
  }
};

}  // namespace detail

template <int Axis = 0, dtype Output = std::int64_t, class X>
  requires detail::accepts<detail::ArgExtreme<detail::MaximizingNumbers, Axis, Output>, X>
auto argmax(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::ArgExtreme<detail::MaximizingNumbers, Axis, Output>>(site, x);
}
template <int Axis = 0, dtype Output = std::int64_t, class X>
auto argmax(const X&) -> decltype(detail::mistake<detail::ArgExtreme<detail::MaximizingNumbers, Axis, Output>, X>());

template <int Axis = 0, dtype Output = std::int64_t, class X>
  requires detail::accepts<detail::ArgExtreme<detail::MinimizingNumbers, Axis, Output>, X>
auto argmin(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::ArgExtreme<detail::MinimizingNumbers, Axis, Output>>(site, x);
}
template <int Axis = 0, dtype Output = std::int64_t, class X>
auto argmin(const X&) -> decltype(detail::mistake<detail::ArgExtreme<detail::MinimizingNumbers, Axis, Output>, X>());

}  // namespace typeflow

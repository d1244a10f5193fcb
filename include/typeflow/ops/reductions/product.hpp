#pragma once

#include <cstddef>

#include <typeflow/ops/reductions/cumulative.hpp>
#include <typeflow/ops/reductions/reduce.hpp>
#include <typeflow/ops/shapes/extract.hpp>

namespace typeflow {
namespace detail {

/// All of a tensor, with `axes` moved to the front.
constexpr Selection axes_first(const Dims& dims, AxisSet axes) {
  Selection chosen;
  for (const AxisSet group : {axes, ~axes}) {
    for (std::size_t axis = 0; axis < dims.rank; ++axis) {
      if (has_axis(group, axis)) chosen.take(dims, axis, 0, dims[axis]);
    }
  }
  return chosen;
}

template <AxisSet Axes, class To>
struct ReduceProd : Reduce<Multiplying, Axes, To> {
  /// The product of the other elements is that of those before times that of those after. Dividing would fail at zeros.
  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const X& x) {
    using S = typename X::shape;
    using Order = decltype(to_lattice<axes_first(dims_of<S>, Axes)>());
    using Factors = Shape<only_axes(dims_of<S>, Axes).size(), To::size>;
    const auto factors = make<Extract<Order, Factors>>(Site{}, x);
    const auto before = make<Cumulate<Multiplying, 0>>(Site{}, factors, cumulate_exclusive);
    const auto after = make<Cumulate<Multiplying, 0, true>>(Site{}, factors, cumulate_exclusive);
    return lined_up<Axes, X>(grad) * make<Embed<Order, S>>(Site{}, before * after);
  }
};

}  // namespace detail

TYPEFLOW_REDUCTION(reduce_prod, detail::ByPrimitive<detail::ReduceProd>);

}  // namespace typeflow

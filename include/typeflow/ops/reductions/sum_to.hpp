#pragma once

#include <typeflow/core/axes.hpp>
#include <typeflow/core/broadcast.hpp>
#include <typeflow/ops/reductions/sum.hpp>
#include <typeflow/ops/shapes/reshape.hpp>

namespace typeflow::detail {

/// Undoes a broadcast from the shape `To` to that of `x`, by adding up the copies of each element.
template <class To, class X>
TYPEFLOW_PER_TARGET auto sum_to(const X& x) {
  using From = typename X::shape;
  static_assert(stretches_to(dims_of<To>, dims_of<From>));
  constexpr Dims padded = padded_to(From::rank, dims_of<To>);
  if constexpr (To::size == From::size && To::has_upto == From::has_upto) {
    return reshape_to<To>(x);
  } else {
    return make<ReduceSum<unit_axes(padded) & ~AxisSet{To::has_upto}, To>>(Site{}, x);
  }
}

}  // namespace typeflow::detail

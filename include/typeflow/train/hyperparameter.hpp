#pragma once

#include <concepts>

#include <typeflow/building/literal.hpp>
#include <typeflow/building/operand.hpp>
#include <typeflow/ops/elementwise/cast.hpp>

namespace typeflow::detail {

/// A plain number, or a scalar node such as a placeholder or a schedule.
template <class X>
concept hyperparameter =
    operand<X> && SpecAlone<X>::shape::rank == 0 && (number<X> || std::floating_point<typename X::dtype>);

/// Reads `value` now, and gives a function from a variable to that value in the variable's dtype.
template <hyperparameter X>
auto in_dtype_of_each(const X& value) {
  if constexpr (number<X>) {
    return [value]<class V>(const V&) { return static_cast<typename V::dtype>(value); };
  } else {
    return [node = to_node(value)]<class V>(const V&) { return cast<typename V::dtype>(node); };
  }
}

}  // namespace typeflow::detail

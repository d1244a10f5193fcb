#pragma once

#include <cstddef>

#include <typeflow/building/build.hpp>
#include <typeflow/building/operation.hpp>
#include <typeflow/core/axes.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>

namespace typeflow::detail {

/// The live rows of another node, as a scalar.
template <class T>
struct RowCount : Operation {
  static constexpr auto traits = Traits{.name = "shape"};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr Spec<T, Shape<>> infer() { return {}; }

  static void write(const Arguments& arguments) { *arguments.get<T>(0) = static_cast<T>(*arguments.rows); }

  static void plan(Draft& draft, Task& task) {
    task.value = draft.temporary(task);
    draft.emit(task, &write, {task.value});
  }
};

/// How many elements `x` has along `Axes`, which are the first unless given. It is a plain number, or a scalar node if
/// only a run can tell.
template <class T, AxisSet Axes = 1, class X>
auto row_count([[maybe_unused]] const X& x) {
  using S = typename X::shape;
  constexpr std::size_t most = only_axes(dims_of<S>, Axes).size();
  if constexpr (!S::has_upto || !has_axis(Axes, 0)) {
    return static_cast<T>(most);
  } else if constexpr (most == S::extents[0]) {
    return with_rows_like(build<RowCount<T>>(Site{}), x);
  } else {
    constexpr std::size_t each = most / S::extents[0];
    return row_count<T>(x) * static_cast<T>(each);
  }
}

}  // namespace typeflow::detail

#pragma once

#include <cstddef>
#include <initializer_list>

#include <typeflow/ops/linalg/matrix_transpose.hpp>
#include <typeflow/ops/shapes/axis_rules.hpp>
#include <typeflow/ops/shapes/extract.hpp>
#include <typeflow/ops/values/fill.hpp>

// Every element, in another order or several times.
namespace typeflow {

template <class Given, int... Axes>
struct transpose_needs_each_axis_once;
template <class Given, std::size_t... Multiples>
struct tile_needs_one_multiple_for_each_axis;

namespace detail {

/// With no `order`, the axes are reversed.
constexpr Selection permuted(const Dims& dims, std::initializer_list<int> order) {
  Selection chosen;
  for (std::size_t place = 0; place < dims.rank; ++place) {
    const std::size_t axis = order.size() == 0 ? dims.rank - 1 - place : axis_index(order.begin()[place], dims.rank);
    chosen.take(dims, axis, 0, dims[axis]);
  }
  return chosen;
}

constexpr bool exchanges_last_two(std::size_t rank, std::initializer_list<int> order) {
  if (order.size() == 0 || rank < 2) return rank == 2;
  for (std::size_t place = 0; place + 2 < rank; ++place) {
    if (axis_index(order.begin()[place], rank) != place) return false;
  }
  return axis_index(order.begin()[rank - 1], rank) == rank - 2;
}

template <int... Order>
struct Transpose : Composite {
  template <class T, class S>
  static constexpr auto infer(Spec<T, S>) {
    if constexpr (sizeof...(Order) == 0 || (sizeof...(Order) == S::rank && are_distinct_axes<S, Order...>)) {
      return first_refusal(AnyDtype<T>{}, to_spec<T, permuted(dims_of<S>, {Order...}).dims>());
    } else {
      return Refusal<transpose_needs_each_axis_once<S, Order...>>{};
    }
  }
  template <class X>
  TYPEFLOW_PER_TARGET static auto compose(const X& x) {
    constexpr Selection chosen = permuted(dims_of<typename X::shape>, {Order...});
    if constexpr (exchanges_last_two(X::shape::rank, {Order...}) && !chosen.is_contiguous()) {
      return make<MatrixTranspose>(Site{}, x);  // A product reads this one in place.
    } else {
      return extract<chosen>(x);
    }
  }
};

constexpr Selection reversed(const Dims& dims, AxisSet axes) {
  Selection chosen;
  for (std::size_t axis = 0; axis < dims.rank; ++axis) {
    const bool flips = has_axis(axes, axis);
    chosen.take(dims, axis, flips ? static_cast<std::ptrdiff_t>(dims[axis]) - 1 : 0, dims[axis], flips ? -1 : 1);
  }
  return chosen;
}

template <int... Axes>
struct Reverse : Composite {
  static constexpr bool mixes_rows(const Dims& dims) { return has_axis(axis_set({Axes...}, dims.rank), 0); }

  template <class T, class S>
  static constexpr auto infer(Spec<T, S> x) {
    return first_refusal(AnyDtype<T>{}, ValidAxes<S, Axes...>{}, x);
  }
  template <class X>
  TYPEFLOW_PER_TARGET static auto compose(const X& x) {
    return extract<reversed(dims_of<typename X::shape>, axis_set({Axes...}, X::shape::rank))>(x);
  }
};

/// `dims` with a new axis before each that is repeated. Its extent is the multiple if `repeated`, and otherwise 1.
constexpr Dims with_copy_axes(const Dims& dims, const Dims& multiples, bool repeated) {
  Dims result;
  for (std::size_t axis = 0; axis < dims.rank; ++axis) {
    if (multiples[axis] != 1) result.push_back(repeated ? multiples[axis] : 1);
    result.push_back(dims[axis]);
  }
  return result;
}

/// A broadcast between two reshapes.
template <std::size_t... Multiples>
struct Tiling : Composite {
  template <class T, std::size_t... Extents>
  static constexpr auto infer(Spec<T, Shape<Extents...>>) {
    if constexpr (sizeof...(Extents) == sizeof...(Multiples)) {
      return first_refusal(AnyDtype<T>{}, Spec<T, Shape<(Extents * Multiples)...>>{});
    } else {
      return Refusal<tile_needs_one_multiple_for_each_axis<Shape<Extents...>, Multiples...>>{};
    }
  }
  template <class X>
  TYPEFLOW_PER_TARGET static auto compose(const X& x) {
    using Once = decltype(to_shape<with_copy_axes(dims_of<typename X::shape>, {Multiples...}, false)>());
    using Repeated = decltype(to_shape<with_copy_axes(dims_of<typename X::shape>, {Multiples...}, true)>());
    using To = typename decltype(infer(SpecOf<X>{}))::shape;
    return reshape_to<To>(make<BroadcastTo<Repeated>>(Site{}, reshape_to<Once>(x)));
  }
};

}  // namespace detail

/// Axis `i` of the result is axis `Order[i]` of `x`. With no order, the axes are reversed.
template <int... Order, class X>
  requires detail::accepts<detail::Transpose<Order...>, X>
auto transpose(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Transpose<Order...>>(site, x);
}
template <int... Order, class X>
auto transpose(const X&) -> decltype(detail::mistake<detail::Transpose<Order...>, X>());

template <int Axis, int... Axes, class X>
  requires detail::accepts<detail::Reverse<Axis, Axes...>, X>
auto reverse(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Reverse<Axis, Axes...>>(site, x);
}
template <int Axis, int... Axes, class X>
auto reverse(const X&) -> decltype(detail::mistake<detail::Reverse<Axis, Axes...>, X>());

/// Repeats the whole of `x` along each axis.
template <std::size_t... Multiples, class X>
  requires detail::accepts<detail::Tiling<Multiples...>, X>
auto tile(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Tiling<Multiples...>>(site, x);
}
template <std::size_t... Multiples, class X>
auto tile(const X&) -> decltype(detail::mistake<detail::Tiling<Multiples...>, X>());

}  // namespace typeflow

#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string_view>

#include <typeflow/building/make.hpp>
#include <typeflow/building/view.hpp>
#include <typeflow/core/upto.hpp>
#include <typeflow/ops/shapes/axis_rules.hpp>

// The same elements in the same order, under another shape. None of these copies anything in a graph.
namespace typeflow {

template <class From, std::ptrdiff_t... To>
struct reshape_must_keep_the_size_with_at_most_one_minus_1;
template <class From, std::ptrdiff_t... To>
struct reshape_keeps_upto_rows_only_with_a_first_extent_of_minus_1;
template <class Given, int... Axes>
struct squeeze_needs_axes_of_extent_1;

namespace detail {

template <class To>
struct ReshapeTo : View<> {
  static constexpr Traits traits = view_traits("reshape", To::size, RowRule::counted);
  template <class X>
  static constexpr Spec<typename X::dtype, WithRowsOf<typename X::shape, To>> infer(X) {
    return {};
  }
  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const X&) {
    return make<ReshapeTo<typename X::shape>>(Site{}, grad);
  }
};

/// `x` in the shape `To`, which has its size; `x` itself if that is its shape.
template <class To, class X>
TYPEFLOW_PER_TARGET auto reshape_to(const X& x) {
  static_assert(To::size == X::shape::size);
  if constexpr (std::same_as<WithRowsOf<typename X::shape, To>, typename X::shape>) {
    return x;
  } else {
    return make<ReshapeTo<To>>(Site{}, x);
  }
}

/// The base of an operation that only has to `infer` its shape.
template <class Op>
struct Reshaping : Composite {
  template <class X>
  TYPEFLOW_PER_TARGET static auto compose(const X& x) {
    return reshape_to<typename decltype(Op::infer(SpecOf<X>{}))::shape>(x);
  }
};

template <std::ptrdiff_t... Extents>
struct Reshape : Reshaping<Reshape<Extents...>> {
  static constexpr auto traits = Traits{.rows = RowRule::counted};
  static constexpr int unknowns = (0 + ... + (Extents == -1 ? 1 : 0));

  static constexpr std::size_t extent(std::ptrdiff_t given, std::size_t missing) {
    return given < 0 ? missing : bound_of(static_cast<std::size_t>(given));
  }
  static constexpr std::size_t known = (std::size_t{1} * ... * extent(Extents, 1));

  /// An `upto` axis stays first, though its bound may change, and a reshape makes none.
  static constexpr bool keeps_rows(bool has_upto) {
    constexpr std::ptrdiff_t given[] = {Extents..., 0};
    constexpr bool names_upto = is_upto(static_cast<std::size_t>(given[0]));
    if (has_later_upto<static_cast<std::size_t>(Extents)...>) return false;
    return has_upto ? names_upto || given[0] == -1 : !names_upto;
  }

  template <class T, class From>
  static constexpr auto infer(Spec<T, From>) {
    constexpr std::size_t missing = unknowns == 1 && known != 0 ? From::size / known : 1;
    if constexpr (!keeps_rows(From::has_upto) || (From::has_upto && From::size == 0)) {
      return Refusal<reshape_keeps_upto_rows_only_with_a_first_extent_of_minus_1<From, Extents...>>{};
    } else if constexpr (((Extents >= -1) && ...) && unknowns <= (known == 0 ? 0 : 1) &&
                         known * missing == From::size) {
      return first_refusal(AnyDtype<T>{}, Spec<T, WithRowsOf<From, Shape<extent(Extents, missing)...>>>{});
    } else {
      return Refusal<reshape_must_keep_the_size_with_at_most_one_minus_1<From, Extents...>>{};
    }
  }
};

template <int Axis>
struct ExpandDims : Reshaping<ExpandDims<Axis>> {
  template <class T, class From>
  static constexpr auto infer(Spec<T, From>) {
    constexpr std::size_t axis = axis_index(Axis, From::rank + 1);
    if constexpr (axis <= From::rank) {
      return first_refusal(AnyDtype<T>{}, to_spec<T, spliced(dims_of<From>, axis, axis, {1})>());
    } else {
      return Refusal<shape_has_no_such_axis<From, Axis>>{};
    }
  }
};

constexpr AxisSet unit_axes(const Dims& dims) {
  AxisSet axes = 0;
  for (std::size_t axis = 0; axis < dims.rank; ++axis) axes |= dims[axis] == 1 ? AxisSet{1} << axis : 0;
  return axes;
}

template <int... Axes>
struct Squeeze : Reshaping<Squeeze<Axes...>> {
  template <class T, class From>
  static constexpr auto infer(Spec<T, From>) {
    constexpr AxisSet units = unit_axes(dims_of<From>);
    constexpr AxisSet dropped = sizeof...(Axes) == 0 ? units : axis_set({Axes...}, From::rank);
    return first_refusal(AnyDtype<T>{}, ValidAxes<From, Axes...>{}, Require < (dropped & ~units) == 0,
                         squeeze_needs_axes_of_extent_1 < From, Axes... >> {},
                         to_spec<T, only_axes(dims_of<From>, ~dropped)>());
  }
};

}  // namespace detail

/// One extent may be -1, and is then worked out from the size.
template <std::ptrdiff_t... Extents, class X>
  requires detail::accepts<detail::Reshape<Extents...>, X>
auto reshape(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Reshape<Extents...>>(site, x);
}
template <std::ptrdiff_t... Extents, class X>
auto reshape(const X&) -> decltype(detail::mistake<detail::Reshape<Extents...>, X>());

/// The result has an extent of 1 at `Axis`.
template <int Axis, class X>
  requires detail::accepts<detail::ExpandDims<Axis>, X>
auto expand_dims(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::ExpandDims<Axis>>(site, x);
}
template <int Axis, class X>
auto expand_dims(const X&) -> decltype(detail::mistake<detail::ExpandDims<Axis>, X>());

/// Drops `Axes`, or with none given every axis of extent 1.
template <int... Axes, class X>
  requires detail::accepts<detail::Squeeze<Axes...>, X>
auto squeeze(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Squeeze<Axes...>>(site, x);
}
template <int... Axes, class X>
auto squeeze(const X&) -> decltype(detail::mistake<detail::Squeeze<Axes...>, X>());

}  // namespace typeflow

#pragma once

#include <concepts>
#include <string_view>
#include <type_traits>

#include <typeflow/building/make.hpp>
#include <typeflow/core/axes.hpp>
#include <typeflow/core/broadcast.hpp>
#include <typeflow/core/upto.hpp>
#include <typeflow/kernels/reduction.hpp>
#include <typeflow/ops/shapes/axis_rules.hpp>
#include <typeflow/ops/shapes/reshape.hpp>

// What all reductions share.
namespace typeflow {
namespace detail {

template <bool Keeps>
struct KeepDims : std::bool_constant<Keeps> {};

/// The base of a primitive that reduces `Axes` with `R`. `To` is any shape of the result's size.
template <class R, AxisSet Axes, class To>
struct Reduce : Computed {
  static constexpr auto traits = Traits{.name = R::name, .fuses = Fusing::elementwise, .rows = RowRule::combined};
  using Combiner = R;
  template <std::size_t Rows>
  using with_rows = Reduce<R, Axes, std::conditional_t<has_axis(Axes, 0), To, WithFirstExtent<To, Rows>>>;

  template <class X>
  static constexpr Spec<typename X::dtype, To> infer(X) {
    return {};
  }
  template <class Region>
  static constexpr KernelInfo kernel = ReductionKernel<R, Axes, Region>::kernel;
};

/// The shape of `X` with ones along `Axes`.
template <AxisSet Axes, class X>
constexpr auto kept_shape() {
  return to_shape<with_extent(dims_of<typename X::shape>, Axes, 1)>();
}

/// Applies a reduction so that the result broadcasts against `x`.
template <template <AxisSet, class> class Op, AxisSet Axes, class X>
TYPEFLOW_PER_TARGET auto reduce_keeping(const X& x) {
  return make<Op<Axes, decltype(kept_shape<Axes, X>())>>(Site{}, x);
}

/// A result of reducing `Axes` of an `X`, in a shape that broadcasts against it.
template <AxisSet Axes, class X, class Reduced>
TYPEFLOW_PER_TARGET auto lined_up(const Reduced& reduced) {
  using Kept = decltype(kept_shape<Axes, X>());
  if constexpr (padded_to(Kept::rank, dims_of<typename Reduced::shape>) == dims_of<Kept> &&
                (!Reduced::shape::has_upto || Reduced::shape::rank == Kept::rank)) {
    return reduced;
  } else {
    return reshape_to<Kept>(reduced);
  }
}

/// A reduction as it is called. `How` gives the dtypes it accepts, and `reduce<Axes, To>(x)`.
template <class How, class Keep, int... Axes>
struct Reduction : Composite {
  static constexpr auto traits = Traits{.rows = RowRule::combined};

  template <class From>
  static constexpr AxisSet axes = sizeof...(Axes) == 0 ? every_axis(From::rank) : axis_set({Axes...}, From::rank);

  template <class T, class From>
  static constexpr auto infer(Spec<T, From>) {
    constexpr Dims to = Keep::value ? with_extent(dims_of<From>, axes<From>, 1) : only_axes(dims_of<From>, ~axes<From>);
    return first_refusal(typename How::template Domain<T>{}, ValidAxes<From, Axes...>{}, to_spec<T, to>());
  }
  template <class X>
  TYPEFLOW_PER_TARGET static auto compose(const X& x) {
    return How::template reduce<axes<typename X::shape>, typename decltype(infer(SpecOf<X>{}))::shape>(x);
  }
};

/// The `How` of a reduction that is one primitive.
template <template <AxisSet, class> class Op>
struct ByPrimitive {
  template <class T>
  using Domain = Numbers<T>;
  template <AxisSet Axes, class To>
  TYPEFLOW_PER_TARGET static auto reduce(const auto& x) {
    return make<Op<Axes, To>>(Site{}, x);
  }
};

}  // namespace detail

/// As the last argument of a reduction, leaves an extent of 1 in place of each reduced axis.
inline constexpr detail::KeepDims<true> keepdims;

}  // namespace typeflow

// `name<Axes...>(x)` reduces those axes, and `name(x)` all of them. typeflow.hpp undefines the macro.
#define TYPEFLOW_REDUCTION(name, How)                                                                \
  template <int... Axes, class X, bool Keeps = false>                                                \
    requires detail::accepts<detail::Reduction<How, detail::KeepDims<Keeps>, Axes...>, X>            \
  auto name(const X& x, detail::KeepDims<Keeps> = {}, detail::Site site = detail::Site::current()) { \
    return detail::make<detail::Reduction<How, detail::KeepDims<Keeps>, Axes...>>(site, x);          \
  }                                                                                                  \
  template <int... Axes, class X, bool Keeps = false>                                                \
  auto name(const X&, detail::KeepDims<Keeps> = {})                                                  \
      -> decltype(detail::mistake<detail::Reduction<How, detail::KeepDims<Keeps>, Axes...>, X>())

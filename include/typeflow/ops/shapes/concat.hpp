#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <utility>

#include <typeflow/building/operation.hpp>
#include <typeflow/kernels/placement.hpp>
#include <typeflow/ops/shapes/axis_rules.hpp>
#include <typeflow/ops/shapes/extract.hpp>
#include <typeflow/ops/shapes/reshape.hpp>

// Several tensors, given one by one or as a std::tuple, into one.
namespace typeflow {

template <int Axis, class... Shapes>
struct concat_needs_shapes_that_differ_only_along_axis;
template <class... Shapes>
struct stack_needs_equal_shapes;

namespace detail {

template <int Axis>
struct Concat : Computed {
  static constexpr auto traits = Traits{.name = "concat", .fuses = Fusing::placing, .rows = RowRule::independent};

  template <class First, class... Rest>
  static constexpr auto infer(First, Rest...) {
    using S = typename First::shape;
    constexpr AxisSet axis = one_axis<S, Axis>;
    constexpr bool agree =
        ((with_extent(dims_of<typename Rest::shape>, axis, 0) == with_extent(dims_of<S>, axis, 0)) && ...);
    return first_refusal(
        SameDtype<First, Rest...>{}, ValidAxis<S, Axis>{},
        Require<agree, concat_needs_shapes_that_differ_only_along_axis<Axis, S, typename Rest::shape...>>{},
        to_spec<typename First::dtype, with_extent(dims_of<S>, axis, (extent<First> + ... + extent<Rest>))>());
  }

  template <class Region, class S = typename Region::shape>
  static constexpr KernelInfo kernel{&ConcatKernel<dims_of<S>.size(0, axis_index(Axis, S::rank)), Region>::run};

  template <class Out, class... Xs>
  static auto pullback(const auto& grad, const Out&, const Xs&...) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple{slice_along<axis_index(Axis, Out::shape::rank), start<Xs...>(I), extent<Xs>>(grad)...};
    }(std::index_sequence_for<Xs...>{});
  }

 private:
  template <class X, class S = typename X::shape>
  static constexpr std::size_t extent = only_axes(dims_of<S>, one_axis<S, Axis>).size();

  template <class... Xs>
  static constexpr std::size_t start(std::size_t part) {
    std::size_t index = 0;
    std::size_t sum = 0;
    ((sum += index++ < part ? extent<Xs> : 0), ...);
    return sum;
  }
};

template <int Axis>
struct Stack : Composite {
  template <class First, class... Rest>
  static constexpr auto infer(First first, Rest...) {
    return first_refusal(SameDtype<First, Rest...>{},
                         Require<(std::same_as<typename First::shape, typename Rest::shape> && ...),
                                 stack_needs_equal_shapes<typename First::shape, typename Rest::shape...>>{},
                         ExpandDims<Axis>::infer(first));
  }
  TYPEFLOW_PER_TARGET static auto compose(const auto&... xs) {
    return make<Concat<Axis>>(Site{}, ExpandDims<Axis>::compose(xs)...);
  }
};

}  // namespace detail

/// Joins tensors along an axis that they have.
template <int Axis, class X, class... Xs>
  requires detail::accepts<detail::Concat<Axis>, X, Xs...>
TYPEFLOW_PER_TARGET auto concat(const X& x, const Xs&... xs) {
  return detail::make<detail::Concat<Axis>>(detail::Site{}, x, xs...);
}
template <int Axis, class X, class... Xs>
auto concat(const X&, const Xs&...) -> decltype(detail::mistake<detail::Concat<Axis>, X, Xs...>());

template <int Axis, class X, class... Xs>
  requires detail::accepts<detail::Concat<Axis>, X, Xs...>
auto concat(const std::tuple<X, Xs...>& values, detail::Site site = detail::Site::current()) {
  return detail::make_from_tuple<detail::Concat<Axis>>(site, values);
}
template <int Axis, class X, class... Xs>
auto concat(const std::tuple<X, Xs...>&) -> decltype(detail::mistake<detail::Concat<Axis>, X, Xs...>());

/// Joins tensors of one shape along a new axis.
template <int Axis = 0, class X, class... Xs>
  requires detail::accepts<detail::Stack<Axis>, X, Xs...>
TYPEFLOW_PER_TARGET auto stack(const X& x, const Xs&... xs) {
  return detail::make<detail::Stack<Axis>>(detail::Site{}, x, xs...);
}
template <int Axis = 0, class X, class... Xs>
auto stack(const X&, const Xs&...) -> decltype(detail::mistake<detail::Stack<Axis>, X, Xs...>());

template <int Axis = 0, class X, class... Xs>
  requires detail::accepts<detail::Stack<Axis>, X, Xs...>
auto stack(const std::tuple<X, Xs...>& values, detail::Site site = detail::Site::current()) {
  return detail::make_from_tuple<detail::Stack<Axis>>(site, values);
}
template <int Axis = 0, class X, class... Xs>
auto stack(const std::tuple<X, Xs...>&) -> decltype(detail::mistake<detail::Stack<Axis>, X, Xs...>());

}  // namespace typeflow

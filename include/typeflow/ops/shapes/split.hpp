#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <tuple>
#include <utility>

#include <typeflow/ops/shapes/axis_rules.hpp>
#include <typeflow/ops/shapes/extract.hpp>
#include <typeflow/ops/shapes/slice.hpp>

// One tensor into a std::tuple of them. Along the leading axis, nothing is copied.
namespace typeflow {

template <class Given, std::ptrdiff_t Count, int Axis>
struct split_count_must_divide_the_axis;
template <class Given, class Sizes, int Axis>
struct split_sizes_must_add_up_to_the_axis;

namespace detail {

/// Where each of the parts begins, and then where the last ends.
template <auto Parts>
constexpr auto part_bounds(std::size_t extent) {
  if constexpr (std::integral<decltype(Parts)>) {
    std::array<std::size_t, Parts + 1> bounds{};
    for (std::size_t i = 0; i != bounds.size(); ++i) bounds[i] = i * (extent / Parts);
    return bounds;
  } else {
    for (const auto size : Parts) extent -= std::cmp_equal(size, -1) ? 0 : static_cast<std::size_t>(size);
    std::array<std::size_t, Parts.size() + 1> bounds{};
    for (std::size_t i = 0; i != Parts.size(); ++i) {
      bounds[i + 1] = bounds[i] + (std::cmp_equal(Parts[i], -1) ? extent : static_cast<std::size_t>(Parts[i]));
    }
    return bounds;
  }
}

template <std::ptrdiff_t... Sizes>
constexpr bool sizes_add_up(List<Sizes...>, std::size_t extent) {
  const int unknowns = (0 + ... + (Sizes == -1 ? 1 : 0));
  const auto known = static_cast<std::size_t>((0 + ... + (Sizes < 0 ? 0 : Sizes)));
  return ((Sizes >= -1) && ...) && (unknowns == 0 ? known == extent : unknowns == 1 && known <= extent);
}

template <auto Parts, int Axis>
struct Split : Composite {
  static constexpr bool mixes_rows(const Dims& dims) { return axis_index(Axis, dims.rank) == 0; }

  template <class T, class S>
  static constexpr auto infer(Spec<T, S> x) {
    constexpr std::size_t extent = only_axes(dims_of<S>, one_axis<S, Axis>).size();
    constexpr auto checked = first_refusal(AnyDtype<T>{}, ValidAxis<S, Axis>{});
    if constexpr (std::integral<decltype(Parts)>) {
      constexpr bool divides = Parts > 0 && extent % static_cast<std::size_t>(Parts > 0 ? Parts : 1) == 0;
      return first_refusal(checked, Require<divides, split_count_must_divide_the_axis<S, Parts, Axis>>{}, x);
    } else {
      using Sizes = decltype(to_list<Positions(Parts)>());
      return first_refusal(
          checked, Require<sizes_add_up(Sizes{}, extent), split_sizes_must_add_up_to_the_axis<S, Sizes, Axis>>{}, x);
    }
  }

  template <class X>
  TYPEFLOW_PER_TARGET static auto compose(const X& x) {
    constexpr std::size_t axis = axis_index(Axis, X::shape::rank);
    static constexpr auto bounds = part_bounds<Parts>(X::shape::extents[axis]);
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple{slice_along<axis, bounds[I], bounds[I + 1] - bounds[I]>(x)...};
    }(std::make_index_sequence<bounds.size() - 1>{});
  }
};

/// The elements of `whole` at `index` along `axis`, without that axis.
constexpr Selection layer_at(const Dims& whole, std::size_t axis, std::size_t index) {
  Selection chosen;
  chosen.first = static_cast<std::ptrdiff_t>(index * whole.stride(axis));
  for (std::size_t other = 0; other < whole.rank; ++other) {
    if (other != axis) chosen.take(whole, other, 0, whole[other]);
  }
  return chosen;
}

template <int Axis>
struct Unstack : Composite {
  static constexpr bool mixes_rows(const Dims& dims) { return axis_index(Axis, dims.rank) == 0; }

  template <class T, class S>
  static constexpr auto infer(Spec<T, S> x) {
    return first_refusal(ValidAxis<S, Axis>{}, x);
  }
  template <class X>
  TYPEFLOW_PER_TARGET static auto compose(const X& x) {
    constexpr std::size_t axis = axis_index(Axis, X::shape::rank);
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple{extract<layer_at(dims_of<typename X::shape>, axis, I)>(x)...};
    }(std::make_index_sequence<X::shape::extents[axis]>{});
  }
};

}  // namespace detail

/// `Parts` is a number of equal parts, or a std::array of their sizes, in which one -1 stands for the rest.
template <auto Parts, int Axis = 0, class X>
  requires detail::accepts<detail::Split<Parts, Axis>, X>
auto split(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Split<Parts, Axis>>(site, x);
}
template <auto Parts, int Axis = 0, class X>
auto split(const X&) -> decltype(detail::mistake<detail::Split<Parts, Axis>, X>());

/// One tensor for each position along `Axis`, without that axis.
template <int Axis = 0, class X>
  requires detail::accepts<detail::Unstack<Axis>, X>
auto unstack(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Unstack<Axis>>(site, x);
}
template <int Axis = 0, class X>
auto unstack(const X&) -> decltype(detail::mistake<detail::Unstack<Axis>, X>());

}  // namespace typeflow

#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include <typeflow/autodiff/backward_types.hpp>
#include <typeflow/ops/control/link.hpp>

// A backward pass needs nodes that are no operand of any gradient: the predicates of branches, the forward loops, and
// whatever the links of both passes lead to. Each gradient carries a manifest of their types, so that they get kernels.
namespace typeflow::detail {

constexpr bool adds_to_manifest(Role role) {
  return role == Role::choice || role == Role::loop_end || role == Role::loop_variable || role == Role::link ||
         role == Role::with_manifest;
}

/// What a forward type adds, given the type of its gradient.
template <class Gradient, class Op, class... Operands>
auto listed_for(Definition<Op, Operands...> forward) {
  constexpr Role role = Op::traits.role;
  if constexpr (role == Role::choice) {
    return std::type_identity<std::tuple_element_t<0, std::tuple<Operands...>>>{};
  } else if constexpr (role == Role::with_manifest) {
    return std::type_identity<std::tuple_element_t<1, std::tuple<Operands...>>>{};
  } else if constexpr (role == Role::loop_end) {
    return std::type_identity<typename decltype(forward)::Result>{};
  } else if constexpr (role == Role::loop_variable) {
    using Types = Carried<typename decltype(forward)::spec>;
    return std::type_identity<NodeOf<Manifest, Gradient, typename Types::Variable, typename Types::Result>>{};
  } else {
    return std::type_identity<Gradient>{};
  }
}

template <class B>
constexpr auto find_listed_places() {
  constexpr std::size_t count = [] {
    std::size_t found = 0;
    for (std::size_t place = 0; place < B::graph.size; ++place)
      found += adds_to_manifest(B::graph.vertices[place].role) ? 1U : 0U;
    return found;
  }();
  std::array<std::size_t, count> places{};
  for (std::size_t place = 0, next = 0; next != count; ++place) {
    if (adds_to_manifest(B::graph.vertices[place].role)) places[next++] = place;
  }
  return places;
}

template <class B>
inline constexpr auto listed_places = find_listed_places<B>();

template <class B, std::size_t Place>
using ListedAt = typename decltype(listed_for<typename GradientAt<B, Place>::type>(ForwardAt<B, Place>{}))::type;

template <class B, std::size_t... Listed>
NodeOf<Manifest, ListedAt<B, listed_places<B>[Listed]>...> gradient_manifest(std::index_sequence<Listed...>);

/// `gradient`, with the manifest of the backward graph `B` if that has one.
template <class B, class Gradient>
auto with_gradient_manifest(const Gradient& gradient) {
  if constexpr (listed_places<B>.empty()) {
    return gradient;
  } else {
    return with_manifest<decltype(gradient_manifest<B>(std::make_index_sequence<listed_places<B>.size()>{}))>(gradient);
  }
}

}  // namespace typeflow::detail

#pragma once

#include <type_traits>
#include <utility>

#include <typeflow/core/array.hpp>
#include <typeflow/core/number.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/graph/expression.hpp>

// What an operation accepts.
namespace typeflow::detail {

/// The base of `tf::Variable`, which becomes a node each time it is used.
struct VariableBase {};

template <class X>
concept variable = std::is_base_of_v<VariableBase, X>;

template <class X>
concept node_like = expression<X> || variable<X>;

template <class X>
concept tensor_like = node_like<X> || array<X>;

template <class X>
concept operand = tensor_like<X> || number<X>;

template <class List>
inline constexpr bool all_operands = false;
template <operand... Xs>
inline constexpr bool all_operands<TypeList<Xs...>> = true;

/// An operand, or nested tuples of them.
template <class X>
concept operands = all_operands<LeafTypes<X>>;

template <class List>
inline constexpr bool any_node = false;
template <class... Xs>
inline constexpr bool any_node<TypeList<Xs...>> = (node_like<Xs> || ...);

template <class List>
inline constexpr bool all_arrays = false;
template <array... Xs>
inline constexpr bool all_arrays<TypeList<Xs...>> = true;

template <tensor_like X>
SpecOf<X> kind_of(const X&);
template <number N>
N kind_of(const N&);

/// All that matters of an operand to a shape rule: its Spec or, for a plain number, its C++ type.
template <class X>
using KindOf = decltype(detail::kind_of(std::declval<const X&>()));

template <class T, class S>
Spec<T, S> spec_alone(Spec<T, S>);
template <number N>
Spec<NaturalDtype<N>, Shape<>> spec_alone(N);

/// The spec of an operand that meets no other.
template <class X>
using SpecAlone = decltype(detail::spec_alone(KindOf<X>{}));

template <class X>
concept upto_tensor = X::shape::has_upto;

template <class... Xs>
constexpr bool any_upto(TypeList<Xs...>) {
  return (upto_tensor<Xs> || ...);
}

template <class... Xs>
TypeList<SpecAlone<Xs>...> specs_of(TypeList<Xs...>);

/// The node that `x` is, as a feed or a gradient names it: for a variable its memory, and not a read of it.
template <node_like X>
const auto& own_node(const X& x) {
  if constexpr (variable<X>) {
    return memory_of(x);
  } else {
    return static_cast<const decltype(detail::expression_base(x))&>(x);
  }
}

template <class X>
using OwnNodeOf = std::remove_cvref_t<decltype(detail::own_node(std::declval<const X&>()))>;

}  // namespace typeflow::detail

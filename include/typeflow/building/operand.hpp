#pragma once

#include <typeflow/core/array.hpp>
#include <typeflow/core/number.hpp>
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

}  // namespace typeflow::detail

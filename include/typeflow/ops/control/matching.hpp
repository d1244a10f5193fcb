#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>

#include <typeflow/building/inference.hpp>
#include <typeflow/building/operand.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/ops/control/dependencies.hpp>

// The checks that branches and loops share.
namespace typeflow {

template <class Dtype, class Shape>
struct predicate_must_be_a_scalar_bool_not;
template <class Given>
struct predicate_must_be_a_scalar_bool_tensor_not_a_plain;

namespace detail {

template <class X>
constexpr auto predicate_verdict() {
  if constexpr (tensor_like<X>) {
    return Require<std::same_as<SpecOf<X>, Spec<bool, Shape<>>>,
                   predicate_must_be_a_scalar_bool_not<typename X::dtype, typename X::shape>>{};
  } else {
    return Refusal<predicate_must_be_a_scalar_bool_tensor_not_a_plain<X>>{};
  }
}

/// How tuples nest in a structure. A tuple of one counts as its element.
template <class X>
struct Nesting : std::type_identity<void> {};
template <class X>
struct Nesting<std::tuple<X>> : Nesting<std::remove_cvref_t<X>> {};
template <class... Xs>
struct Nesting<std::tuple<Xs...>> : std::type_identity<TypeList<typename Nesting<std::remove_cvref_t<Xs>>::type...>> {};

template <class Messages, class... Xs, class... Ys>
constexpr auto leaves_verdict(TypeList<Xs...>, TypeList<Ys...>) {
  constexpr auto pair_verdict = []<class T, class S, class U, class R>(Spec<T, S>, Spec<U, R>) {
    return first_refusal(Require<std::same_as<T, U>, typename Messages::template dtype<T, U>>{},
                         Require<std::same_as<S, R>, typename Messages::template shape<S, R>>{});
  };
  return first_refusal(pair_verdict(SpecAlone<Xs>{}, SpecAlone<Ys>{})...);
}

/// Whether two structures hold as many tensors, nested alike, of the same dtypes and shapes. `Messages` words the
/// refusal.
template <class Messages, class X, class Y>
constexpr auto match_verdict() {
  if constexpr (std::is_void_v<X> || std::is_void_v<Y>) {
    return Refusal<typename Messages::template no_tensor<void>>{};
  } else if constexpr (!operands<X> || !operands<Y>) {
    return Refusal<typename Messages::template no_tensor<std::conditional_t<operands<X>, Y, X>>>{};
  } else if constexpr (LeafTypes<X>::size != LeafTypes<Y>::size) {
    return Refusal<typename Messages::template count<LeafTypes<X>::size, LeafTypes<Y>::size>>{};
  } else if constexpr (LeafTypes<X>::size == 0) {
    return Refusal<typename Messages::template no_tensor<X>>{};
  } else if constexpr (!std::same_as<typename Nesting<X>::type, typename Nesting<Y>::type>) {
    return Refusal<typename Messages::nesting>{};
  } else {
    return leaves_verdict<Messages>(LeafTypes<X>{}, LeafTypes<Y>{});
  }
}

}  // namespace detail
}  // namespace typeflow

#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/building/operand.hpp>
#include <typeflow/core/number.hpp>
#include <typeflow/core/spec.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/graph/refusal.hpp>
#include <typeflow/graph/upto_rule.hpp>

// How a mistake becomes one short error on the user's line.
//
// An operation's `infer` returns the Spec of its result, or a `Refusal` that holds a struct which is never defined and
// whose name is the message. Each public function has two overloads: the real one, constrained by `accepts`, and a bare
// declaration that returns the `mistake`. Calling the second fails at the call, since its return type is incomplete,
// and nothing in the library is instantiated.
//
// So that the message opens the error, it is declared in `typeflow` itself and has at most 63 letters. It is a
// template, because clang otherwise names the function and its operands' types first.
namespace typeflow {

template <class Number, class Dtype>
struct plain_number_cannot_take_the_tensors_dtype;

namespace detail {

/// The first of the verdicts that is a refusal, or else the last.
template <class First, class... Rest>
constexpr auto first_refusal(First first, Rest... rest) {
  if constexpr (refusal<First> || sizeof...(Rest) == 0) {
    return first;
  } else {
    return first_refusal(rest...);
  }
}

struct Accepted {};

template <bool Holds, class Message>
using Require = std::conditional_t<Holds, Accepted, Refusal<Message>>;

template <class Op, class Indices, class... Kinds>
struct Inference;

template <class Op, std::size_t... I, class... Kinds>
struct Inference<Op, std::index_sequence<I...>, Kinds...> {
  /// The operand whose dtype plain numbers take: the first tensor, or else the first fraction, or else the first.
  static constexpr std::size_t leader() {
    constexpr int claims[] = {(Op::traits.own_dtype.contains(I) ? 0
                               : !number<Kinds>                 ? 3
                               : std::floating_point<Kinds>     ? 2
                                                                : 1)...};
    std::size_t best = 0;
    for (std::size_t i = 0; i < sizeof...(I); ++i) best = claims[i] > claims[best] ? i : best;
    return best;
  }

  template <class Kind>
  using Alone = decltype(spec_alone(Kind{}));
  using Shared = Spec<typename Alone<std::tuple_element_t<leader(), std::tuple<Kinds...>>>::dtype, Shape<>>;

  template <std::size_t Index, class Kind>
  using Resolved = std::conditional_t<number<Kind> && !Op::traits.own_dtype.contains(Index), Shared, Alone<Kind>>;

  template <class Kind, class T>
  using NumberFits = Require<!number<Kind> || number_for<Kind, T>, plain_number_cannot_take_the_tensors_dtype<Kind, T>>;

  using dtypes = TypeList<typename Resolved<I, Kinds>::dtype...>;
  using verdict = decltype(first_refusal(NumberFits<Kinds, typename Resolved<I, Kinds>::dtype>{}...,
                                         typename Inferred<Op, Resolved<I, Kinds>...>::type{}));
};

template <class Op, class... Xs>
using InferenceFor = Inference<Op, std::index_sequence_for<Xs...>, KindOf<Xs>...>;

/// The Spec of `Op` on operands of the C++ types `Xs`, or a Refusal.
template <class Op, class... Xs>
using Verdict = typename InferenceFor<Op, Xs...>::verdict;

template <class Op, class... Xs>
concept accepts = requires { typename Verdict<Op, Xs...>::shape; };

template <class Op, class... Xs>
auto mistake() -> decltype(message_of(Verdict<Op, Xs...>{}));

}  // namespace detail
}  // namespace typeflow

#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/autodiff/backprop.hpp>
#include <typeflow/autodiff/gradient_graph.hpp>
#include <typeflow/autodiff/pullback_call.hpp>
#include <typeflow/autodiff/sum_of_terms.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/ops/control/link.hpp>

// From a graph's type to the types of its backward graph, and to the Rules with which `Backprop` builds nodes of those
// types.
namespace typeflow::detail {

/// The types of a backward loop's variable of spec `S`.
template <class S>
struct Carried {
  using Variable = NodeOf<LoopVariable<S, false>>;
  using Result = NodeOf<LoopResult, Variable, BackwardEnd>;

  static constexpr CarriedTypes types{&DefinitionOf<Variable>::type, &DefinitionOf<Result>::type,
                                      &DefinitionOf<NodeOf<Link<S>>>::type};
};

/// How a pullback sees a forward node. Types cannot tell which nodes are in a loop, so if any is, all are taken to be.
template <bool HasLoops, class Forward>
struct SeenAs : std::type_identity<Forward> {};
template <class Forward>
struct SeenAs<true, Forward> : std::type_identity<NodeOf<Saved, Forward>> {};

/// The backward pass through a type `D` whose gradient has the type `Gradient`. `Term<I>` is the type of the gradient
/// that it gives operand `I`, and `rule` says how to build those of the operands in `Wanted`.
template <class D, class Gradient, bool HasLoops>
struct Reversed;

template <class Op, class... Operands, class Gradient, bool HasLoops>
struct Reversed<Definition<Op, Operands...>, Gradient, HasLoops> {
  using Out = typename SeenAs<HasLoops, typename Definition<Op, Operands...>::Result>::type;
  using Call = PullbackCall<Op, Gradient, Out, typename SeenAs<HasLoops, Operands>::type...>;

  template <std::size_t I>
  using Term = typename Call::template Term<I>;

  template <std::size_t... Wanted>
  static constexpr Rule rule() {
    Rule made{.pullback = &Call::Code::template run<Wanted...>, .terms = node_type_array<Term<Wanted>...>};
    if constexpr (HasLoops) made.saved = node_type_array<Out, typename SeenAs<true, Operands>::type...>;
    return made;
  }
};

/// An operation that routes values gives all its inputs terms of one type.
template <Role, class Gradient>
struct RoutedTerm : std::type_identity<NodeOf<Gate, Gradient>> {};
template <class Gradient>
struct RoutedTerm<Role::saved, Gradient> : std::type_identity<NodeOf<Saved, Gradient>> {};
template <class Gradient>
struct RoutedTerm<Role::link, Gradient> : std::type_identity<NodeOf<Link<SpecOf<Gradient>>>> {};

template <class Op, class... Operands, class Gradient, bool HasLoops>
  requires(routes_values(Op::traits.role) && !lists_types(Op::traits.role))
struct Reversed<Definition<Op, Operands...>, Gradient, HasLoops> {
  template <std::size_t>
  using Term = typename RoutedTerm<Op::traits.role, Gradient>::type;

  template <std::size_t...>
  static constexpr Rule rule() {
    return {.terms = node_type_array<Term<0>>};
  }
};

template <class Op, class... Operands, class Gradient, bool HasLoops>
  requires(lists_types(Op::traits.role))
struct Reversed<Definition<Op, Operands...>, Gradient, HasLoops> {
  template <std::size_t I>
  using Term = NodeOf<Link<SpecOf<std::tuple_element_t<I, std::tuple<Operands...>>>>>;

  template <std::size_t...>
  static constexpr Rule rule() {
    return {};
  }
};

/// The backward graph from a node of type `Target` to nodes of the types `Sources`.
template <class Target, class Sources>
struct Backward {
  static constexpr const auto& forward = type_graph<TypeList<Target>, TypeList<>, true>;
  static constexpr GradientGraph<std::remove_cvref_t<decltype(forward)>::capacity, count_edges(forward)> graph{
      forward, node_types<Sources>};
};

template <class B, std::size_t Place>
using ForwardAt = typename fold::Bound<B::graph.vertices[Place].digest.high, B::graph.vertices[Place].digest.low>::type;

template <class B, std::size_t Place>
struct GradientAt;

/// The type of the gradient that comes by way of use number `Use`.
template <class B, std::size_t Use, std::size_t User = B::graph.uses[Use].place>
using TermAt = typename Reversed<ForwardAt<B, User>, typename GradientAt<B, User>::type,
                                 B::graph.has_loops>::template Term<B::graph.uses[Use].operand>;

template <class B, std::size_t Place, std::size_t... Use>
auto gradient_type(std::index_sequence<Use...>) {
  using S = typename ForwardAt<B, Place>::spec;
  constexpr std::size_t first = B::graph.vertices[Place].first_use;
  if constexpr (std::is_void_v<typename S::dtype>) {
    return std::type_identity<NodeOf<LoopEntry>>{};  // Any type with no value will do.
  } else if constexpr (B::graph.vertices[Place].is_summed) {
    return std::type_identity<NodeOf<SumOfTerms<S>, TermAt<B, first + Use>...>>{};
  } else {
    return std::type_identity<TermAt<B, first>>{};
  }
}

/// The type of the gradient of the type at `Place`.
template <class B, std::size_t Place>
struct GradientAt : decltype(gradient_type<B, Place>(std::make_index_sequence<B::graph.vertices[Place].use_count>{})) {
};

template <class B, class D, std::size_t... I>
constexpr auto wanted_operands(std::index_sequence<I...>) {
  [[maybe_unused]] constexpr auto is_wanted = [](std::size_t i) {
    return carries_gradient(D::type, i) &&
           B::graph.place_of(B::forward.number_of(*D::type.operands[i])) != B::graph.size;
  };
  return (TypeList<>{} + ... +
          std::conditional_t<is_wanted(I), TypeList<std::integral_constant<std::size_t, I>>, TypeList<>>{});
}

template <class D, class Gradient, bool HasLoops, class... Wanted>
constexpr Rule rule_for(TypeList<Wanted...>) {
  if constexpr (sizeof...(Wanted) == 0 && D::type.op->role != Role::link) {
    return {};
  } else {
    return Reversed<D, Gradient, HasLoops>::template rule<Wanted::value...>();
  }
}

template <class B, std::size_t Place>
consteval Rule rule_at() {
  using D = ForwardAt<B, Place>;
  using Gradient = typename GradientAt<B, Place>::type;
  using Wanted = decltype(wanted_operands<B, D>(std::make_index_sequence<D::type.arity>{}));
  Rule rule = rule_for<D, Gradient, B::graph.has_loops>(Wanted{});
  rule.forward = &D::type;
  rule.takes_links = B::graph.vertices[Place].takes_links;
  if constexpr (B::graph.vertices[Place].is_summed) rule.sum = &DefinitionOf<Gradient>::type;
  if constexpr (D::type.op->role == Role::loop_variable) rule.carried = &Carried<typename D::spec>::types;
  return rule;
}

/// The expansion goes from the target up, so each type finds its users' gradients made, and instantiation stays
/// shallow.
template <class B, std::size_t... Place>
consteval auto rules_at(std::index_sequence<Place...>) {
  return std::array<Rule, sizeof...(Place)>{rule_at<B, Place>()...};
}

template <class B>
inline constexpr auto rules = rules_at<B>(std::make_index_sequence<B::graph.size>{});

}  // namespace typeflow::detail

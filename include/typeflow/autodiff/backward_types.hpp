#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/autodiff/accumulate.hpp>
#include <typeflow/autodiff/backprop.hpp>
#include <typeflow/autodiff/gradient_graph.hpp>
#include <typeflow/autodiff/pullback_call.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/ops/control/cond.hpp>

// From a graph's type to the types of its backward graph, and to the Rules with which `Backprop` builds nodes of those
// types.
namespace typeflow::detail {

/// The types of a backward loop's variable of spec `S`.
template <class S>
struct Carried {
  using Variable = NodeOf<LoopVariable<S, false>>;
  using IntoBody = NodeOf<Gate, Variable>;
  using Result = NodeOf<LoopResult, Variable, BackwardEnd>;
  static constexpr CarriedTypes types{&DefinitionOf<Variable>::type, &DefinitionOf<IntoBody>::type,
                                      &DefinitionOf<Result>::type};
};

/// The backward pass through a type `D` whose gradient has the type `Gradient`. `Term<I>` is the type of the gradient
/// that it gives operand `I`, and `pullback` builds those of the operands in `Wanted`.
template <class D, class Gradient>
struct Reversed;

template <class Op, class... Operands, class Gradient>
struct Reversed<Definition<Op, Operands...>, Gradient> {
  using Call = PullbackCall<Op, Gradient, typename Definition<Op, Operands...>::Result, Operands...>;

  template <std::size_t I>
  using Term = typename Call::template Term<I>;

  template <std::size_t... Wanted>
  static constexpr Pullback pullback{&Call::Code::template run<Wanted...>, node_type_array<Term<Wanted>...>};
};

/// It goes by the node's inputs, since a sum has other ones than its type names.
inline void relay_to_inputs(Backprop& backprop, Node& node, const NodePtr& gradient, const NodeType* const* gate) {
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    Node& input = *node.inputs[i];
    if (!is_float(*input.type)) continue;
    const bool is_in_inner_scope = node.op->role == Role::sum && !encloses(input.scope.get(), node.scope.get());
    backprop.relay(input,
                   node.op->role == Role::choice ? Cond::scope_of_use(node, i)
                   : is_in_inner_scope           ? input.scope
                                                 : node.scope,
                   **gate, gradient);
  }
}

template <class Op, class... Operands, class Gradient>
  requires(routes_values(Op::traits.role) && Op::traits.role != Role::loop_end)
struct Reversed<Definition<Op, Operands...>, Gradient> {
  template <std::size_t>
  using Term = NodeOf<Gate, Gradient>;

  template <std::size_t...>
  static constexpr Pullback pullback{&relay_to_inputs, node_type_array<Term<0>>};
};

/// `Backprop` builds the backward loop itself. The operands are the entry, the condition, and three equal lists.
template <class... Operands, class Gradient>
struct Reversed<Definition<LoopEnd, Operands...>, Gradient> {
  static constexpr std::size_t variables = (sizeof...(Operands) - 2) / 3;

  template <std::size_t I, class Types = Carried<SpecOf<std::tuple_element_t<I, std::tuple<Operands...>>>>>
  using Term = std::conditional_t<(I >= 2 + 2 * variables), typename Types::IntoBody, typename Types::Result>;

  template <std::size_t...>
  static constexpr Pullback pullback{};
};

/// The backward graph from a node of type `Target` to nodes of the types `Sources`.
template <class Target, class Sources>
struct Backward {
  static constexpr const auto& forward = type_graph<TypeList<Target>>;
  static constexpr GradientGraph<std::remove_cvref_t<decltype(forward)>::capacity, count_edges(forward)> graph{
      forward, node_types<Sources>};
};

template <class B, std::size_t Place>
using ForwardAt = typename fold::Bound<B::graph.vertices[Place].digest.high, B::graph.vertices[Place].digest.low>::type;

template <class B, std::size_t Place>
struct GradientAt;

/// The type of the gradient that comes by way of use number `Use`.
template <class B, std::size_t Use, std::size_t User = B::graph.uses[Use].place>
using TermAt = typename Reversed<ForwardAt<B, User>,
                                 typename GradientAt<B, User>::type>::template Term<B::graph.uses[Use].operand>;

template <class B, std::size_t Place, std::size_t... Use>
auto gradient_type(std::index_sequence<Use...>) {
  using S = typename ForwardAt<B, Place>::spec;
  constexpr std::size_t first = B::graph.vertices[Place].first_use;
  if constexpr (std::is_void_v<typename S::dtype>) {
    return std::type_identity<NodeOf<LoopEntry>>{};  // Any type with no value will do.
  } else if constexpr (B::graph.vertices[Place].is_summed) {
    return std::type_identity<NodeOf<Accumulate<S>, TermAt<B, first + Use>...>>{};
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

template <class R, class... Wanted>
constexpr Pullback pullback_for(TypeList<Wanted...>) {
  if constexpr (sizeof...(Wanted) == 0) {
    return {};
  } else {
    return R::template pullback<Wanted::value...>;
  }
}

template <class B, std::size_t Place>
consteval Rule rule_at() {
  using D = ForwardAt<B, Place>;
  using Gradient = typename GradientAt<B, Place>::type;
  using Wanted = decltype(wanted_operands<B, D>(std::make_index_sequence<D::type.arity>{}));
  Rule rule{&D::type, B::graph.vertices[Place].is_summed ? &DefinitionOf<Gradient>::type : nullptr,
            pullback_for<Reversed<D, Gradient>>(Wanted{}), nullptr};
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

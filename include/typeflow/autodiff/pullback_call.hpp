#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <utility>

#include <typeflow/autodiff/accumulate.hpp>
#include <typeflow/autodiff/backprop.hpp>
#include <typeflow/autodiff/terms.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/ops/reductions/sum_to.hpp>

// Each layer of a deep graph has its own types, and compiling a pullback for each would be most of the compiler's work.
// So a pullback is compiled once, on stand-ins that have only a spec. The real types are then put in their places: in
// the result's type at compile time, and in its nodes at run time.
namespace typeflow::detail {

/// Argument number `Index` of a pullback.
template <class S, std::size_t Index>
struct StandIn : Operation {
  static constexpr Traits traits{.name = "stand-in"};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &plan_nothing;
};

/// The graph type `D`, `With` real types for its stand-ins.
template <class D>
struct Pattern;

template <class Op, class... Operands>
struct Pattern<Definition<Op, Operands...>> {
  template <class Arguments>
  using With = typename Definition<Op, typename Pattern<DefinitionOf<Operands>>::template With<Arguments>...>::Result;
};

template <class S, std::size_t Index>
struct Pattern<Definition<StandIn<S, Index>>> {
  template <class Arguments>
  using With = std::tuple_element_t<Index, Arguments>;
};

/// Gives the nodes that a pullback has just built their real types. It stops at the arguments, which have theirs.
[[gnu::noinline]] inline void retype(Node& node, const NodeType& type) {
  if (node.type->digest == type.digest) return;
  node.type = &type;
  for (std::size_t i = 0; i < node.inputs.size() && i < type.arity; ++i) retype(*node.inputs[i], *type.operands[i]);
}

/// The pullback of `Op`, compiled for arguments of these types.
template <class Op, class Gradient, class Out, class... Operands>
class PullbackCode {
  using Terms = decltype(Op::pullback(std::declval<const Gradient&>(), std::declval<const Out&>(),
                                      std::declval<const Operands&>()...));

  template <std::size_t I>
  using Verdict = decltype(term_verdict<Op, I, Terms, SpecOf<Out>, SpecOf<Operands>...>());

  template <std::size_t I>
  static auto term([[maybe_unused]] const Terms& terms) {
    using Operand = std::tuple_element_t<I, std::tuple<Operands...>>;
    if constexpr (std::same_as<Verdict<I>, Accepted>) {
      return to_node(sum_to<typename Operand::shape>(term_at<I>(terms)));
    } else {
      return build<Accumulate<SpecOf<Operand>>>(Site{});
    }
  }

  template <std::size_t I>
  static void hand_on(Backprop& backprop, const Node& node, const Terms& terms, const NodeType& type) {
    // Not in `term`, where an error would leave clang with no type, and draw many more.
    if constexpr (refusal<Verdict<I>>) static_cast<void>(typename Verdict<I>::message{});
    if constexpr (std::same_as<Verdict<I>, NoGradient>) return backprop.withhold(node, *node.inputs[I]);
    const auto gradient = term<I>(terms);
    retype(*gradient.node_, type);
    backprop.contribute(*node.inputs[I], gradient.node_);
  }

 public:
  /// The type of the gradient for operand `I`.
  template <std::size_t I>
  using Term = decltype(term<I>(std::declval<const Terms&>()));

  template <std::size_t... Wanted>
  static void run(Backprop& backprop, Node& node, const NodePtr& gradient, const NodePtr* arguments,
                  const NodeType* const* types) {
    const Terms terms = [&]<std::size_t... I>(std::index_sequence<I...>) {
      return Op::pullback(handle_to<Gradient>(gradient), handle_to<Out>(arguments[0]),
                          handle_to<Operands>(arguments[1 + I])...);
    }(std::index_sequence_for<Operands...>{});
    (hand_on<Wanted>(backprop, node, terms, **types++), ...);
  }
};

template <class Op, class Indices, class... Specs>
struct CodeOnStandIns;
template <class Op, std::size_t... I, class... Specs>
struct CodeOnStandIns<Op, std::index_sequence<I...>, Specs...> {
  using type = PullbackCode<Op, NodeOf<StandIn<Specs, I>>...>;
};

/// The code that runs the pullback of `Op` on `Arguments`, and the type that it gives operand `I`.
template <class Op, class... Arguments>
struct PullbackCall {
  using Code = PullbackCode<Op, Arguments...>;

  template <std::size_t I>
  using Term = typename Code::template Term<I>;
};

template <class Op, class... Arguments>
  requires(Op::derivative.is_plain)
struct PullbackCall<Op, Arguments...> {
  using Code = typename CodeOnStandIns<Op, std::index_sequence_for<Arguments...>, SpecOf<Arguments>...>::type;

  template <std::size_t I>
  using Term = typename Pattern<DefinitionOf<typename Code::template Term<I>>>::template With<std::tuple<Arguments...>>;
};

}  // namespace typeflow::detail

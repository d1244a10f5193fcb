#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/autodiff/backprop.hpp>
#include <typeflow/autodiff/sum_of_terms.hpp>
#include <typeflow/autodiff/terms.hpp>
#include <typeflow/autodiff/zero_gradients.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/ops/reductions/sum_to.hpp>

// Each layer of a deep graph has its own types, and compiling a pullback for each would be most of the compiler's work.
// So a pullback is compiled once, on stand-ins that have only a spec. The real types are then put in their places: in
// the result's type at compile time, and in its nodes at run time. On the way, the products and quotients that its
// gradient passes through are exchanged for those of zero_gradients.hpp.
namespace typeflow::detail {

/// Argument number `Index` of a pullback.
template <class S, std::size_t Index>
struct StandIn : Operation {
  static constexpr auto traits = Traits{.name = "stand-in"};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &plan_nothing;
};

template <class E, class... Arguments>
constexpr std::size_t position_among(TypeList<Arguments...>) {
  std::size_t position = 0;
  static_cast<void>(((std::same_as<E, Arguments> || (++position, false)) || ...));
  return position;
}

/// A node whose inputs are just its operands, and that could be built a second time to no effect.
constexpr bool is_pure_arithmetic(const OpInfo& op) {
  return !op.is_effect && op.first_control_operand == SIZE_MAX &&
         (op.role == Role::view || (op.role == Role::computation && op.has_kernel));
}

/// The type `E`, which a pullback built from arguments of the types `Given`, `With` a tuple of other types for those.
/// The first argument is the gradient.
///
/// A user's pullback may build anything, and what is more than arithmetic stays as it is.
template <class E, class Given, bool IsPlain, class D = DefinitionOf<E>>
struct Pattern {
  static constexpr bool is_gradient = false;
  template <class Arguments>
  using With = E;
};

template <class E, class... Given, bool IsPlain, class D>
  requires(std::same_as<E, Given> || ...)
struct Pattern<E, TypeList<Given...>, IsPlain, D> {
  static constexpr std::size_t position = position_among<E>(TypeList<Given...>{});
  static constexpr bool is_gradient = position == 0;
  template <class Arguments>
  using With = std::tuple_element_t<position, Arguments>;
};

template <class E, class... Given, bool IsPlain, class Op, class... Operands>
  requires(!(std::same_as<E, Given> || ...) && (IsPlain || is_pure_arithmetic(op_info<Op>)))
struct Pattern<E, TypeList<Given...>, IsPlain, Definition<Op, Operands...>> {
  template <class Operand>
  using Part = Pattern<Operand, TypeList<Given...>, IsPlain>;

  static constexpr bool is_gradient = std::floating_point<typename E::dtype> && (Part<Operands>::is_gradient || ...);
  using Meant = typename std::conditional_t<is_gradient, OnGradient<Op, Part<Operands>::is_gradient...>,
                                            std::type_identity<Op>>::type;
  template <class Arguments>
  using With = typename Definition<Meant, typename Part<Operands>::template With<Arguments>...>::Result;
};

/// Gives the nodes that a pullback has just built their real types. It stops at the arguments, which have theirs.
[[gnu::noinline]] inline void retype(Node& node, const NodeType& type) {
  if (node.type->digest == type.digest) return;
  node.type = &type;
  node.op = type.op;
  for (std::size_t i = 0; i < node.inputs.size() && i < type.arity; ++i) retype(*node.inputs[i], *type.operands[i]);
}

/// As `retype`, but on copies. A user's pullback may have given its nodes to others, such as a Print, whose types would
/// no longer fit.
class RetypedCopies {
 public:
  [[gnu::noinline]] NodePtr of(const NodePtr& node, const NodeType& type) {
    if (node->type->digest == type.digest) return node;
    for (const auto& [original, copy] : made_) {
      if (original == node.get()) return copy;
    }
    Vector<NodePtr> inputs = node->inputs;
    for (std::size_t i = 0; i != type.arity; ++i) inputs[i] = of(inputs[i], *type.operands[i]);
    NodePtr copy = make_node(type, Site{}, {});
    copy->inputs = std::move(inputs);
    copy->rows_like = node->rows_like;
    copy->origin = node->origin;
    copy->labels = std::move(node->labels);
    if (!copy->origin.name.empty()) notable_nodes().add(copy);
    made_.emplace_back(node.get(), copy);
    return copy;
  }

 private:
  Vector<std::pair<const Node*, NodePtr>> made_;
};

/// The pullback of `Op`, compiled for arguments of these types.
template <class Op, class Gradient, class Out, class... Operands>
class PullbackCode {
  using Terms = decltype(call_pullback<Op>(std::declval<const Gradient&>(), std::declval<const Out&>(),
                                           std::declval<const Operands&>()...));

  template <std::size_t I>
  using Verdict = decltype(term_verdict<Op, I, Terms, SpecOf<Out>, SpecOf<Operands>...>());

  template <std::size_t I>
  static auto term([[maybe_unused]] const Terms& terms) {
    using Operand = std::tuple_element_t<I, std::tuple<Operands...>>;
    if constexpr (std::same_as<Verdict<I>, Accepted>) {
      return to_node(sum_to<typename Operand::shape>(term_at<I>(terms)));
    } else {
      return build<SumOfTerms<SpecOf<Operand>>>(Site{});
    }
  }

  template <std::size_t I>
  static void hand_on(Backprop& backprop, const Node& node, const Terms& terms, const NodeType& type) {
    // Not in `term`, where an error would leave clang with no type, and draw many more.
    if constexpr (refusal<Verdict<I>>) message_of(Verdict<I>{});
    if constexpr (std::same_as<Verdict<I>, NoGradient>) return backprop.withhold(node, *node.inputs[I]);
    const auto gradient = term<I>(terms);
    if constexpr (Op::derivative.is_plain) {
      retype(*gradient.node_, type);
      backprop.contribute(*node.inputs[I], gradient.node_);
    } else {
      backprop.contribute(*node.inputs[I], RetypedCopies().of(gradient.node_, type));
    }
  }

 public:
  /// The type of the gradient for operand `I`, as a pattern.
  template <std::size_t I>
  using Term = Pattern<decltype(term<I>(std::declval<const Terms&>())), TypeList<Gradient, Out, Operands...>,
                       Op::derivative.is_plain>;

  template <std::size_t... Wanted>
  static void run(Backprop& backprop, Node& node, const NodePtr& gradient, const NodePtr* arguments,
                  const NodeType* const* types) {
    const Terms terms = [&]<std::size_t... I>(std::index_sequence<I...>) {
      return call_pullback<Op>(handle_to<Gradient>(gradient), handle_to<Out>(arguments[0]),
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
  using Code =
      typename std::conditional_t<Op::derivative.is_plain,
                                  CodeOnStandIns<Op, std::index_sequence_for<Arguments...>, SpecOf<Arguments>...>,
                                  std::type_identity<PullbackCode<Op, Arguments...>>>::type;

  template <std::size_t I>
  using Term = typename Code::template Term<I>::template With<std::tuple<Arguments...>>;
};

}  // namespace typeflow::detail

#pragma once

#include <boost/hana/unpack.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/autodiff/reach.hpp>
#include <typeflow/building/build.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/building/view.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/lowering/type_graph.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/ops/control/link.hpp>
#include <typeflow/ops/effects/variable.hpp>
#include <typeflow/plan/index.hpp>

// A user's gradient function is a lambda, which cannot be part of a graph's type. So it is always called on one type,
// a Link, the node keeps it, and the operation's type names what it returns.
namespace typeflow {
namespace detail {

/// An argument of the user's function. It is a node of its own, so that it can be told from what the function captures.
struct CustomArgument : Alias {
  static constexpr auto traits = Traits{.name = "custom_gradient", .role = Role::scaffolding};
  static constexpr auto infer(auto value) { return value; }
};

/// A part of what the user's function returned, as a node unless it is NoGradient.
template <class X>
auto gradient_node(const X& gradient) {
  if constexpr (std::same_as<X, NoGradient>) {
    return gradient;
  } else {
    return to_node(gradient);
  }
}

/// Whether an effect is tied to anything on the way from `Arguments` to `Result`.
template <class Result, class... Arguments>
constexpr bool has_tied_effects() {
  const auto& graph = type_graph<TypeList<Result>, TypeList<Arguments...>>;
  for (std::size_t place = 0; place < graph.size; ++place) {
    if (info_of(*graph[place].type->op).derivative.ties_effects) return true;
  }
  return false;
}

/// Its first operand, whose gradient goes to the other operands by way of a function that returns `Gradients`. That
/// function bypasses the pullbacks that would run tied effects, so if there are any, the gradients wait for the value.
template <class S, bool HasTiedEffects, class... Gradients>
struct CustomGradient : Operation {
  static constexpr auto traits = Traits{.name = "custom_gradient"};
  static constexpr auto derivative = Derivative{
      .operands = OperandSet::from(1),
      .excuse =
          "gives gradients only to its arguments, and not to what its function captures; pass that as an argument",
      .is_plain = false,
      .has_captures = true};
  static constexpr S infer(auto... /*operands*/) { return {}; }
  static constexpr auto plan = &plan_alias;

  struct Function : Captures {
    virtual std::tuple<Gradients...> call(const NodeOf<Link<S>>& upstream) = 0;
  };

  template <class Grad>
  static auto pullback(const Grad& grad, const auto& out, const auto& value, const auto&... /*arguments*/) {
    const auto upstream = link_to(grad);
    const auto with_real = [&]<class X>(const X& gradient) {
      if constexpr (std::same_as<X, NoGradient>) {
        return gradient;
      } else if constexpr (HasTiedEffects) {
        return build<After>(Site{}, with_manifest<NodeOf<Manifest, Grad>>(gradient), build<Group>(Site{}, value));
      } else {
        return with_manifest<NodeOf<Manifest, Grad>>(gradient);
      }
    };
    return std::apply([&](const auto&... gradient) { return std::tuple{NoGradient{}, with_real(gradient)...}; },
                      attributes_of<Function>(out).call(upstream));
  }
};

template <class Op, class GradFn>
struct StoredGradFn;

template <class S, bool HasTiedEffects, class... Gradients, class GradFn>
struct StoredGradFn<CustomGradient<S, HasTiedEffects, Gradients...>, GradFn>
    : CustomGradient<S, HasTiedEffects, Gradients...>::Function {
  explicit StoredGradFn(GradFn given) : grad_fn(std::move(given)) {}

  std::tuple<Gradients...> call(const NodeOf<Link<S>>& upstream) override {
    const auto gradients = grad_fn(upstream);
    return hana::unpack(leaves(gradients),
                        [](const auto*... gradient) { return std::tuple<Gradients...>{gradient_node(*gradient)...}; });
  }

  GradFn grad_fn;
};

template <class S, bool HasTiedEffects, class... Xs>
CustomGradient<S, HasTiedEffects, decltype(gradient_node(std::declval<const Xs&>()))...> custom_gradient_op(
    TypeList<Xs...>);

/// The nodes that `result` was computed from, other than by way of `arguments`: those older than the call, and
/// placeholders. A trainable variable among them could never be meant to lose its gradient.
inline Vector<NodePtr> find_captured(const NodePtr& result, std::initializer_list<const Node*> arguments,
                                     std::uint64_t last_before) {
  Vector<NodePtr> captured;
  Index<const Node> seen;
  for (const Node* argument : arguments) seen.set({0, argument->serial}, argument);
  Vector<NodePtr> pending{result};
  while (!pending.empty()) {
    const NodePtr node = std::move(pending.back());
    pending.pop_back();
    if (seen.find({0, node->serial}) != nullptr) continue;
    seen.set({0, node->serial}, node.get());
    if (node->op->role == Role::variable && node->as<VariableRecord>().trainable)
      fail_at(node->origin,
              {"it is used inside a tf::custom_gradient, which gives it no gradient; pass it as an argument"});
    if (node->serial <= last_before || !node->op->feed_name.empty()) captured.push_back(node);
    if (node->serial <= last_before) continue;
    const bool has_captures = info_of(*node->op).derivative.has_captures;
    for (std::size_t i = 0; i < node->inputs.size(); ++i) {
      const NodeType& input = *node->inputs[i]->type;
      if ((has_captures || passes_gradient(*node->op, i)) && (is_float(input) || input.op->role == Role::loop_end))
        pending.push_back(node->inputs[i]);
    }
  }
  return captured;
}

template <class Function, class... Xs>
auto call_with_custom_gradient(Site site, const Function& function, const Xs&... inputs) {
  const std::uint64_t last_before = last_serial;
  auto [value, grad_fn] = function(inputs...);
  const auto result = to_node(value);

  using S = SpecAlone<decltype(value)>;
  using Returned = LeafTypes<std::invoke_result_t<decltype(grad_fn)&, const NodeOf<Link<S>>&>>;
  static_assert(Returned::size == sizeof...(Xs),
                "the function of a tf::custom_gradient must return one gradient for each argument");
  using Op =
      decltype(custom_gradient_op<S, has_tied_effects<std::remove_const_t<decltype(result)>, Xs...>()>(Returned{}));
  auto node = build<Op>(site, result, inputs...);
  node.node_->attributes.reset(new StoredGradFn<Op, decltype(grad_fn)>(std::move(grad_fn)));
  node.node_->template as<Captures>().captured = find_captured(result.node_, {inputs.node_.get()...}, last_before);
  return node;
}

}  // namespace detail

/// Gives `function` a derivative of the user's own. `function(xs...)` returns a `std::pair` of its result and
/// `grad_fn`, and `grad_fn(dy)` returns the gradient for each of `xs`. It is called later, so it must capture by value.
template <class Function>
auto custom_gradient(Function function, detail::Site site = detail::Site::current()) {
  return [function = std::move(function), site](const detail::operand auto&... xs) {
    return detail::call_with_custom_gradient(site, function,
                                             detail::build<detail::CustomArgument>(site, detail::to_node(xs))...);
  };
}

}  // namespace typeflow

#pragma once

#include <boost/hana/unpack.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <typeflow/autodiff/reach.hpp>
#include <typeflow/autodiff/steering.hpp>
#include <typeflow/building/build.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/ops/effects/variable.hpp>
#include <typeflow/plan/index.hpp>

// A user's gradient function is a lambda, which cannot be part of a graph's type. So it is always called on one type,
// `Upstream`, the node keeps it, and the operation's type names what it returns.
namespace typeflow {
namespace detail {

/// The gradient that a user's function is given. Its node's one input is the real gradient.
template <class S>
struct Upstream : Operation {
  static constexpr Traits traits{.name = "custom_gradient"};
  static constexpr Derivative derivative{
      .excuse =
          "is the dy of a gradient function, and cannot be differentiated again; define an operation with a pullback"};
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &plan_alias;
};

/// What the user's function returned, and then the real gradient, whose type Upstream hides and every later pass needs.
struct FromUpstream : After {
  static constexpr Traits traits{.name = "custom_gradient", .first_control_operand = 1};
  static constexpr Derivative derivative{.operands = {0}, .steers = true};
};

template <class Gradient, class Returned, class Real>
NodeOf<Steering, Real> steering_for(Definition<FromUpstream, Returned, Real>);

/// A part of what the user's function returned, as a node unless it is NoGradient.
template <class X>
auto gradient_node(const X& gradient) {
  if constexpr (std::same_as<X, NoGradient>) {
    return gradient;
  } else {
    return to_node(gradient);
  }
}

/// Its first operand, whose gradient goes to the other operands by way of a function that returns `Gradients`.
template <class S, class... Gradients>
struct CustomGradient : Operation {
  static constexpr Traits traits{.name = "custom_gradient"};
  static constexpr Derivative derivative{.operands = OperandSet::from(1), .is_plain = false};
  static constexpr S infer(auto... /*operands*/) { return {}; }
  static constexpr auto plan = &plan_alias;

  struct Function : Payload {
    virtual std::tuple<Gradients...> call(const NodeOf<Upstream<S>>& upstream) = 0;
  };

  static auto pullback(const auto& grad, const auto& out, const auto&... /*operands*/) {
    const auto upstream = build<Upstream<S>>(Site{});
    add_input(*upstream.node_, grad.node_, upstream.node_->scope.get());
    const auto with_real = [&]<class X>(const X& gradient) {
      if constexpr (std::same_as<X, NoGradient>) {
        return gradient;
      } else {
        return build<FromUpstream>(Site{}, gradient, grad);
      }
    };
    return std::apply([&](const auto&... gradient) { return std::tuple{NoGradient{}, with_real(gradient)...}; },
                      out.node_->template as<Function>().call(upstream));
  }
};

template <class Op, class GradFn>
struct StoredGradFn;

template <class S, class... Gradients, class GradFn>
struct StoredGradFn<CustomGradient<S, Gradients...>, GradFn> : CustomGradient<S, Gradients...>::Function {
  explicit StoredGradFn(GradFn given) : grad_fn(std::move(given)) {}

  std::tuple<Gradients...> call(const NodeOf<Upstream<S>>& upstream) override {
    const auto gradients = grad_fn(upstream);
    return hana::unpack(leaves(gradients),
                        [](const auto*... gradient) { return std::tuple<Gradients...>{gradient_node(*gradient)...}; });
  }

  GradFn grad_fn;
};

template <class S, class... Xs>
CustomGradient<S, decltype(gradient_node(std::declval<const Xs&>()))...> custom_gradient_op(TypeList<Xs...>);

/// A trainable variable that the function read by itself would silently get no gradient through it.
inline void refuse_hidden_variables(const NodePtr& result, std::uint64_t last_before) {
  Index<const Node> seen;
  std::vector<NodePtr> pending{result};
  while (!pending.empty()) {
    const NodePtr node = std::move(pending.back());
    pending.pop_back();
    if (node->serial <= last_before || seen.find({0, node->serial}) != nullptr) continue;
    seen.set({0, node->serial}, node.get());
    if (node->op->role == Role::read && node->inputs[0]->as<VariableRecord>().trainable) {
      fail_at(node->inputs[0]->origin,
              {"it is used inside a tf::custom_gradient, which gives it no gradient; pass it as an argument"});
    }
    for (std::size_t i = 0; i < node->inputs.size(); ++i) {
      if (passes_gradient(*node->op, i)) pending.push_back(node->inputs[i]);
    }
  }
}

template <class Function, class... Xs>
auto call_with_custom_gradient(Site site, const Function& function, const Xs&... inputs) {
  const std::uint64_t last_before = last_serial;
  auto [value, grad_fn] = function(inputs...);
  const auto result = to_node(value);
  refuse_hidden_variables(checked(result.node_), last_before);

  using S = SpecAlone<decltype(value)>;
  using Returned = LeafTypes<std::invoke_result_t<decltype(grad_fn)&, const NodeOf<Upstream<S>>&>>;
  static_assert(Returned::size == sizeof...(Xs),
                "the function of a tf::custom_gradient must return one gradient for each argument");
  using Op = decltype(custom_gradient_op<S>(Returned{}));
  auto node = build<Op>(site, result, inputs...);
  node.node_->attributes.reset(new StoredGradFn<Op, decltype(grad_fn)>(std::move(grad_fn)));
  return node;
}

}  // namespace detail

/// Gives `function` a derivative of the user's own. `function(xs...)` returns a `std::pair` of its result and
/// `grad_fn`, and `grad_fn(dy)` returns the gradient for each of `xs`. It is called later, so it must capture by value.
template <class Function>
auto custom_gradient(Function function, detail::Site site = detail::Site::current()) {
  return [function = std::move(function), site](const detail::operand auto&... xs) {
    return detail::call_with_custom_gradient(site, function, detail::to_node(xs)...);
  };
}

}  // namespace typeflow

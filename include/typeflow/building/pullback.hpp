#pragma once

#include <string_view>
#include <type_traits>

#include <typeflow/graph/traits.hpp>

// There is one way for an operation to give its derivative: as ordinary operations, in
//
//   static auto pullback(const auto& grad, const auto& out, const auto&... operands);
//
// All three are nodes: `grad` is the gradient with respect to the result `out`. It returns the gradient with respect to
// the operand, or a std::tuple with one for each, in that operand's dtype and shape. An elementwise operation may
// return the shape of `out` instead, and broadcasting is undone for it.
namespace typeflow {

template <class Op>
struct pullback_must_be_a_static_function_of_grad_out_and_each_operand;

namespace detail {

/// In place of a gradient, for an operand that has none, such as an index. It is an error to ask for a gradient that
/// would have to pass that way, so a slope that is truly zero is `zeros_like(operand)`.
struct NoGradient {};

/// Where an operation's derivative is not simply its `pullback` on every operand.
struct Derivative {
  /// The operands that a gradient passes to. At the others it stops on purpose, as TensorFlow's does at `floor`.
  OperandSet operands = all_of_the_operands;
  /// For an operation with no pullback: ends the error for a gradient that would have to pass through it.
  std::string_view excuse{};
  /// The pullback only applies operations to its arguments, so one compiled copy serves all nodes of equal specs.
  bool is_plain = true;
  /// Its value also depends on nodes that its pullback knows nothing of, and its attributes list them.
  bool has_captures = false;
  /// The pullback makes the gradient wait for the node's effects, so whatever stands in for it must do so too.
  bool ties_effects = false;
};

/// For an operation with no float operand or no float result, and one that stops gradients on purpose.
inline constexpr Derivative passes_no_gradient{.operands = no_operands};

/// These only route values, and which way is known only on the nodes. The backward pass routes their gradients itself.
constexpr bool routes_values(Role role) {
  return role == Role::choice || role == Role::sum || role == Role::loop_end || role == Role::loop_result ||
         role == Role::saved || role == Role::link || role == Role::manifest || role == Role::with_manifest;
}

constexpr bool needs_pullback(const Traits& traits, const Derivative& derivative) {
  return !derivative.operands.empty() && derivative.excuse.empty() && !routes_values(traits.role);
}

/// What `pullback` names until an operation hides it with a function.
struct MissingPullback {};

template <class Op>
concept has_pullback = !requires { requires std::is_same_v<decltype(Op::pullback), const MissingPullback>; };

template <class Op>
concept has_ill_typed_pullback = has_pullback<Op> && requires { requires std::is_scalar_v<decltype(Op::pullback)>; };

}  // namespace detail
}  // namespace typeflow

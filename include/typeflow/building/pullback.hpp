#pragma once

#include <type_traits>

#include <typeflow/core/target.hpp>

// An operation gives its derivative as ordinary operations, in
//
//   static auto pullback(const auto& grad, const auto& out, const auto&... operands);
//
// All three are nodes: `grad` is the gradient with respect to the result `out`. It returns the gradient with respect to
// the operand, or a std::tuple with one for each, in that operand's dtype and shape. An elementwise operation may
// return the shape of `out` instead, and broadcasting is undone for it.
namespace typeflow::detail {

/// In place of a gradient, for an operand that has none, such as an index. It is an error to ask for a gradient that
/// would have to pass that way, so a slope that is truly zero is `zeros_like(operand)`.
struct NoGradient {};

/// In place of a `pullback`, for an operation that hands its gradient on unchanged to each input that passes one.
struct Relay {};

/// A Relay whose inputs are in other scopes than its own says where it uses each, in `scope_of_use(node, input)`.
template <class Op>
concept relays_gradient = std::is_same_v<decltype(Op::pullback), const Relay>;

}  // namespace typeflow::detail

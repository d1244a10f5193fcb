#pragma once

// An operation gives its derivative as ordinary operations, in
//
//   static auto pullback(const auto& grad, const auto& out, const auto&... operands);
//
// All three are nodes: `grad` is the gradient with respect to the result `out`. It returns the gradient with respect to
// the operand, or a std::tuple with one for each, in that operand's dtype and shape. An elementwise operation may
// return the shape of `out` instead, and broadcasting is undone for it.
namespace typeflow::detail {

/// In place of a gradient, for an operand that has none, such as an index.
struct NoGradient {};

}  // namespace typeflow::detail

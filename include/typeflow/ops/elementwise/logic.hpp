#pragma once

#include <string_view>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>

// Both sides are always evaluated.
namespace typeflow {
namespace detail {

struct LogicalAnd : Test<Bools> {
  static constexpr auto traits = Traits{.name = "logical_and"};
  static auto apply(auto x, auto y) { return x & y; }
};

struct LogicalOr : Test<Bools> {
  static constexpr auto traits = Traits{.name = "logical_or"};
  static auto apply(auto x, auto y) { return x | y; }
};

struct LogicalXor : Test<Bools> {
  static constexpr auto traits = Traits{.name = "logical_xor"};
  static auto apply(auto x, auto y) { return x ^ y; }
};

struct LogicalNot : Test<Bools> {
  static constexpr auto traits = Traits{.name = "logical_not"};
  static auto apply(auto x) { return !x; }
};

}  // namespace detail

TYPEFLOW_BINARY_FUNCTION(logical_and, detail::LogicalAnd);
TYPEFLOW_BINARY_FUNCTION(logical_or, detail::LogicalOr);
TYPEFLOW_BINARY_FUNCTION(logical_xor, detail::LogicalXor);
TYPEFLOW_UNARY_FUNCTION(logical_not, detail::LogicalNot);

// Python's spellings, and then C++'s.
TYPEFLOW_BINARY_OPERATOR(&, detail::LogicalAnd);
TYPEFLOW_BINARY_OPERATOR(|, detail::LogicalOr);
TYPEFLOW_BINARY_OPERATOR(^, detail::LogicalXor);
TYPEFLOW_UNARY_OPERATOR(~, detail::LogicalNot);
TYPEFLOW_BINARY_OPERATOR(&&, detail::LogicalAnd);
TYPEFLOW_BINARY_OPERATOR(||, detail::LogicalOr);
TYPEFLOW_UNARY_OPERATOR(!, detail::LogicalNot);

}  // namespace typeflow

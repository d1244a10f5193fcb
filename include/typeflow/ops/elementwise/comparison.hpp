#pragma once

#include <concepts>
#include <string_view>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/simd/simd.hpp>

// NaN is unequal to everything, and neither less nor greater.
namespace typeflow {

/// Clang shows only the first 34 characters of the advice.
template <class...>
struct nodes_have_no_values_so_use_tf_equal_and_tf_cond;
template <class...>
struct nodes_have_no_values_so_use_tf_not_equal_and_tf_cond;

namespace detail {

struct NotEqual : Test<AnyDtype> {
  static constexpr auto traits = Traits{.name = "not_equal"};
  template <class X>
  static auto apply(X x, auto y) {
    if constexpr (std::same_as<typename X::value_type, bool>) {
      return x ^ y;
    } else {
      return x != y;
    }
  }
};

struct Equal : Test<AnyDtype> {
  static constexpr auto traits = Traits{.name = "equal"};
  static auto apply(auto x, auto y) { return !NotEqual::apply(x, y); }
};

struct Less : Test<Numbers> {
  static constexpr auto traits = Traits{.name = "less"};
  static auto apply(auto x, auto y) { return x < y; }
};

struct LessEqual : Test<Numbers> {
  static constexpr auto traits = Traits{.name = "less_equal"};
  static auto apply(auto x, auto y) { return x <= y; }
};

struct Greater : Test<Numbers> {
  static constexpr auto traits = Traits{.name = "greater"};
  static auto apply(auto x, auto y) { return x > y; }
};

struct GreaterEqual : Test<Numbers> {
  static constexpr auto traits = Traits{.name = "greater_equal"};
  static auto apply(auto x, auto y) { return x >= y; }
};

struct IsNan : Test<Floats> {
  static constexpr auto traits = Traits{.name = "is_nan"};
  static auto apply(auto x) { return simd::is_nan(x); }
};

struct IsInf : Test<Floats> {
  static constexpr auto traits = Traits{.name = "is_inf"};
  static auto apply(auto x) { return simd::is_inf(x); }
};

struct IsFinite : Test<Floats> {
  static constexpr auto traits = Traits{.name = "is_finite"};
  static auto apply(auto x) { return simd::is_finite(x); }
};

template <class X, class Y>
concept compared_with_node = operand<X> && operand<Y> && (node_like<X> || node_like<Y>);

}  // namespace detail

TYPEFLOW_BINARY_FUNCTION(equal, detail::Equal);
TYPEFLOW_BINARY_FUNCTION(not_equal, detail::NotEqual);
TYPEFLOW_BINARY_FUNCTION(less, detail::Less);
TYPEFLOW_BINARY_FUNCTION(less_equal, detail::LessEqual);
TYPEFLOW_BINARY_FUNCTION(greater, detail::Greater);
TYPEFLOW_BINARY_FUNCTION(greater_equal, detail::GreaterEqual);
TYPEFLOW_UNARY_FUNCTION(is_nan, detail::IsNan);
TYPEFLOW_UNARY_FUNCTION(is_inf, detail::IsInf);
TYPEFLOW_UNARY_FUNCTION(is_finite, detail::IsFinite);

TYPEFLOW_BINARY_OPERATOR(<, detail::Less);
TYPEFLOW_BINARY_OPERATOR(<=, detail::LessEqual);
TYPEFLOW_BINARY_OPERATOR(>, detail::Greater);
TYPEFLOW_BINARY_OPERATOR(>=, detail::GreaterEqual);

// In TensorFlow 1 these compare identity, silently.
template <class X, class Y>
  requires detail::compared_with_node<X, Y>
auto operator==(const X&, const Y&) -> nodes_have_no_values_so_use_tf_equal_and_tf_cond<>;

template <class X, class Y>
  requires detail::compared_with_node<X, Y>
auto operator!=(const X&, const Y&) -> nodes_have_no_values_so_use_tf_not_equal_and_tf_cond<>;

}  // namespace typeflow

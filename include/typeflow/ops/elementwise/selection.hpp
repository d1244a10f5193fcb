#pragma once

#include <cstddef>
#include <string_view>
#include <tuple>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow {
namespace detail {

/// All three operands broadcast, and both sides are evaluated.
struct Where : Elementwise<AnyDtype> {
  static constexpr auto traits = Traits{.name = "where", .own_dtype = {0}};

  template <class Condition, class X, class Y>
  static constexpr auto infer(Condition, X, Y) {
    return first_refusal(
        Bools<typename Condition::dtype>{}, SameDtype<X, Y>{}, AnyDtype<typename X::dtype>{},
        broadcast_spec<typename X::dtype, typename Condition::shape, typename X::shape, typename Y::shape>());
  }
  static auto apply(auto condition, auto x, auto y) { return simd::select(condition, x, y); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& condition, const auto& /*x*/,
                       const auto& /*y*/) {
    return std::tuple{NoGradient{}, where(condition, grad, 0), where(condition, 0, grad)};
  }
};

/// A NaN on either side gives NaN.
struct Maximum : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "maximum", .cost = 2};
  static auto apply(auto x, auto y) { return simd::maximum(x, y); }
  /// A tie goes to `x`.
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& y) {
    return std::tuple{where(x >= y, grad, 0), where(x >= y, 0, grad)};
  }
};

/// A NaN on either side gives NaN.
struct Minimum : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "minimum", .cost = 2};
  static auto apply(auto x, auto y) { return simd::minimum(x, y); }
  /// A tie goes to `x`.
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& y) {
    return std::tuple{where(x <= y, grad, 0), where(x <= y, 0, grad)};
  }
};

struct ClipByValue : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "clip_by_value", .cost = 4};
  static auto apply(auto x, auto low, auto high) { return simd::maximum(simd::minimum(x, high), low); }
  /// The slope is 1 on both bounds.
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& low, const auto& high) {
    return std::tuple{where(x < low || x > high, 0, grad), where(x < low, grad, 0), where(x > high, grad, 0)};
  }
};

}  // namespace detail

TYPEFLOW_TERNARY_FUNCTION(where, detail::Where);
TYPEFLOW_TERNARY_FUNCTION(where_v2, detail::Where);
TYPEFLOW_BINARY_FUNCTION(maximum, detail::Maximum);
TYPEFLOW_BINARY_FUNCTION(minimum, detail::Minimum);
TYPEFLOW_TERNARY_FUNCTION(clip_by_value, detail::ClipByValue);

}  // namespace typeflow

#pragma once

#include <concepts>
#include <string_view>
#include <tuple>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/simd/simd.hpp>

// Integers wrap on overflow.
namespace typeflow {

template <class... Shapes>
struct add_n_needs_equal_shapes;

namespace detail {

struct Add : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "add"};
  static auto apply(auto x, auto y) { return x + y; }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*x*/, const auto& /*y*/) {
    return std::tuple{grad, grad};
  }
};

struct Subtract : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "subtract"};
  static auto apply(auto x, auto y) { return x - y; }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*x*/, const auto& /*y*/) {
    return std::tuple{grad, -grad};
  }
};

/// The product is rounded even where a sum follows, so that a value does not depend on what it was fused with.
struct Multiply : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "multiply"};
  static auto apply(auto x, auto y) { return simd::rounded(x * y); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& y) {
    return std::tuple{grad * y, grad * x};
  }
};

struct Negative : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "negative"};
  static auto apply(auto x) { return -x; }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*x*/) { return -grad; }
};

struct Square : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "square"};
  static auto apply(auto x) { return Multiply::apply(x, x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad * (2 * x); }
};

struct SquaredDifference : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "squared_difference", .cost = 2};
  static auto apply(auto x, auto y) { return Square::apply(x - y); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& y) {
    const auto slope = grad * (2 * (x - y));
    return std::tuple{slope, -slope};
  }
};

/// -1, 0 or 1, and NaN for NaN.
struct Sign : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "sign", .cost = 4};
  template <class P>
  static auto apply(P x) {
    return select(x > 0, P(1), select(x < 0, P(-1), select(x == 0, P(0), x)));
  }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*x*/) { return zeros_like(grad); }
};

struct Abs : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "abs"};
  static auto apply(auto x) { return simd::abs(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad * sign(x); }
};

struct AddN : Composite {
  template <class First, class... Rest>
  static constexpr auto infer(First first, Rest... rest) {
    return first_refusal(Require<(std::same_as<typename First::shape, typename Rest::shape> && ...),
                                 add_n_needs_equal_shapes<typename First::shape, typename Rest::shape...>>{},
                         Add::infer(first, rest...));
  }
  TYPEFLOW_PER_TARGET static auto compose(const auto&... terms) { return (... + terms); }
};

}  // namespace detail

TYPEFLOW_BINARY_FUNCTION(add, detail::Add);
TYPEFLOW_BINARY_FUNCTION(subtract, detail::Subtract);
TYPEFLOW_BINARY_FUNCTION(multiply, detail::Multiply);
TYPEFLOW_BINARY_FUNCTION(squared_difference, detail::SquaredDifference);
TYPEFLOW_UNARY_FUNCTION(negative, detail::Negative);
TYPEFLOW_UNARY_FUNCTION(square, detail::Square);
TYPEFLOW_UNARY_FUNCTION(sign, detail::Sign);
TYPEFLOW_UNARY_FUNCTION(abs, detail::Abs);

TYPEFLOW_BINARY_OPERATOR(+, detail::Add);
TYPEFLOW_BINARY_OPERATOR(-, detail::Subtract);
TYPEFLOW_BINARY_OPERATOR(*, detail::Multiply);
TYPEFLOW_UNARY_OPERATOR(-, detail::Negative);

/// The sum of tensors of one shape.
template <class... Xs>
  requires detail::accepts<detail::AddN, Xs...>
auto add_n(const std::tuple<Xs...>& inputs, detail::Site site = detail::Site::current()) {
  return detail::make_from_tuple<detail::AddN>(site, inputs);
}
template <class... Xs>
auto add_n(const std::tuple<Xs...>&) -> decltype(detail::mistake<detail::AddN, Xs...>());

}  // namespace typeflow

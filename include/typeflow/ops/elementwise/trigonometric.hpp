#pragma once

#include <tuple>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/simd/simd.hpp>

// The trigonometric and hyperbolic functions that models seldom need. The common ones are in transcendental.hpp.
namespace typeflow {
namespace detail {

struct Asin : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "asin", .cost = 2 * transcendental_cost};
  static auto apply(auto x) { return simd::asin(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad / sqrt((1 - x) * (1 + x)); }
};

struct Acos : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "acos", .cost = 2 * transcendental_cost};
  static auto apply(auto x) { return simd::acos(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& x) { return -Asin::pullback(grad, out, x); }
};

struct Atan2 : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "atan2", .cost = 2 * transcendental_cost};
  static auto apply(auto y, auto x) { return simd::atan2(y, x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& y, const auto& x) {
    const auto scaled = grad / (square(x) + square(y));
    return std::tuple{scaled * x, -scaled * y};
  }
};

struct Sinh : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "sinh", .cost = 2 * transcendental_cost};
  static auto apply(auto x) { return simd::sinh(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad * cosh(x); }
};

struct Cosh : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "cosh", .cost = 2 * transcendental_cost};
  static auto apply(auto x) { return simd::cosh(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad * sinh(x); }
};

struct Asinh : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "asinh", .cost = 2 * transcendental_cost};
  static auto apply(auto x) { return simd::asinh(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return grad / cosh(out); }
};

struct Acosh : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "acosh", .cost = 2 * transcendental_cost};
  static auto apply(auto x) { return simd::acosh(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return grad / sinh(out); }
};

struct Atanh : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "atanh", .cost = 2 * transcendental_cost};
  static auto apply(auto x) { return simd::atanh(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad / ((1 - x) * (1 + x)); }
};

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(asin, detail::Asin);
TYPEFLOW_UNARY_FUNCTION(acos, detail::Acos);
/// The angle of the point (x, y), from -pi to pi. `y` comes first.
TYPEFLOW_BINARY_FUNCTION(atan2, detail::Atan2);
TYPEFLOW_UNARY_FUNCTION(sinh, detail::Sinh);
TYPEFLOW_UNARY_FUNCTION(cosh, detail::Cosh);
TYPEFLOW_UNARY_FUNCTION(asinh, detail::Asinh);
TYPEFLOW_UNARY_FUNCTION(acosh, detail::Acosh);
TYPEFLOW_UNARY_FUNCTION(atanh, detail::Atanh);

}  // namespace typeflow

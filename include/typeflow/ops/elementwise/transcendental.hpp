#pragma once

#include <cstddef>
#include <string_view>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow {
namespace detail {

struct Exp : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "exp", .cost = transcendental_cost};
  static auto apply(auto x) { return simd::exp(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return grad * out; }
};

struct Expm1 : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "expm1", .cost = transcendental_cost};
  static auto apply(auto x) { return simd::expm1(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad * exp(x); }
};

struct Log : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "log", .cost = transcendental_cost};
  static auto apply(auto x) { return simd::log(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad / x; }
};

struct Log1p : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "log1p", .cost = transcendental_cost};
  static auto apply(auto x) { return simd::log1p(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad / (1 + x); }
};

struct Sin : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "sin", .cost = transcendental_cost};
  static auto apply(auto x) { return simd::sin(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad * cos(x); }
};

struct Cos : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "cos", .cost = transcendental_cost};
  static auto apply(auto x) { return simd::cos(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return -grad * sin(x); }
};

struct Tan : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "tan", .cost = transcendental_cost};
  static auto apply(auto x) { return simd::tan(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return grad * (1 + square(out)); }
};

struct Atan : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "atan", .cost = transcendental_cost};
  static auto apply(auto x) { return simd::atan(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad / (1 + square(x)); }
};

struct Tanh : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "tanh", .cost = transcendental_cost};
  static auto apply(auto x) { return simd::tanh(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return grad * (1 - square(out)); }
};

struct Erf : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "erf", .cost = transcendental_cost};
  static auto apply(auto x) { return simd::erf(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) {
    constexpr double two_over_root_pi = 1.1283791670955125739;
    return grad * (two_over_root_pi * exp(-square(x)));
  }
};

struct Sigmoid : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "sigmoid", .cost = transcendental_cost};
  static auto apply(auto x) { return simd::sigmoid(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return grad * (out * (1 - out)); }
};

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(exp, detail::Exp);
TYPEFLOW_UNARY_FUNCTION(expm1, detail::Expm1);
TYPEFLOW_UNARY_FUNCTION(log, detail::Log);
TYPEFLOW_UNARY_FUNCTION(log1p, detail::Log1p);
TYPEFLOW_UNARY_FUNCTION(sin, detail::Sin);
TYPEFLOW_UNARY_FUNCTION(cos, detail::Cos);
TYPEFLOW_UNARY_FUNCTION(tan, detail::Tan);
TYPEFLOW_UNARY_FUNCTION(atan, detail::Atan);
TYPEFLOW_UNARY_FUNCTION(tanh, detail::Tanh);
TYPEFLOW_UNARY_FUNCTION(erf, detail::Erf);
TYPEFLOW_UNARY_FUNCTION(sigmoid, detail::Sigmoid);

}  // namespace typeflow

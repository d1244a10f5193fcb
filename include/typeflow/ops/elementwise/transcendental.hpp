#pragma once

#include <cstddef>
#include <string_view>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow {
namespace detail {

struct Transcendental : Elementwise<Floats> {
  static constexpr std::size_t cost = transcendental_cost;
};

struct Exp : Transcendental {
  static constexpr std::string_view name = "exp";
  static auto apply(auto x) { return simd::exp(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return grad * out; }
};

struct Expm1 : Transcendental {
  static constexpr std::string_view name = "expm1";
  static auto apply(auto x) { return simd::expm1(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad * exp(x); }
};

struct Log : Transcendental {
  static constexpr std::string_view name = "log";
  static auto apply(auto x) { return simd::log(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad / x; }
};

struct Log1p : Transcendental {
  static constexpr std::string_view name = "log1p";
  static auto apply(auto x) { return simd::log1p(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad / (1 + x); }
};

struct Sin : Transcendental {
  static constexpr std::string_view name = "sin";
  static auto apply(auto x) { return simd::sin(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad * cos(x); }
};

struct Cos : Transcendental {
  static constexpr std::string_view name = "cos";
  static auto apply(auto x) { return simd::cos(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return -grad * sin(x); }
};

struct Tan : Transcendental {
  static constexpr std::string_view name = "tan";
  static auto apply(auto x) { return simd::tan(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return grad * (1 + square(out)); }
};

struct Atan : Transcendental {
  static constexpr std::string_view name = "atan";
  static auto apply(auto x) { return simd::atan(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad / (1 + square(x)); }
};

struct Tanh : Transcendental {
  static constexpr std::string_view name = "tanh";
  static auto apply(auto x) { return simd::tanh(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return grad * (1 - square(out)); }
};

struct Erf : Transcendental {
  static constexpr std::string_view name = "erf";
  static auto apply(auto x) { return simd::erf(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) {
    constexpr double two_over_root_pi = 1.1283791670955125739;
    return grad * (two_over_root_pi * exp(-square(x)));
  }
};

struct Sigmoid : Transcendental {
  static constexpr std::string_view name = "sigmoid";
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

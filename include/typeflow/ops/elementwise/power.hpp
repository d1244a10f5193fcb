#pragma once

#include <cstddef>
#include <string_view>
#include <tuple>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/ops/elementwise/division.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow {
namespace detail {

struct Sqrt : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "sqrt", .cost = division_cost};
  static auto apply(auto x) { return simd::sqrt(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return 0.5 * grad / out; }
};

struct Rsqrt : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "rsqrt", .cost = 2 * division_cost};
  static auto apply(auto x) { return 1 / simd::sqrt(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) {
    return -0.5 * grad * (out * square(out));
  }
};

/// 0^0 is 1, and a negative base with a fractional exponent gives NaN.
struct Pow : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "pow", .cost = 2 * transcendental_cost};
  static auto apply(auto x, auto y) { return simd::pow(x, y); }
  /// The exponent's gradient is zero where the base is not positive.
  static auto pullback(const auto& grad, const auto& out, const auto& x, const auto& y) {
    return std::tuple{grad * y * pow(x, y - 1), grad * out * log(where(x > 0, x, 1))};
  }
};

struct IntegerPow : Pow {
  static constexpr auto traits = Traits{.name = "pow",
                                        .cost = Pow::traits.cost,
                                        .is_effect = true,
                                        .fault = "Integers to negative integer powers are not allowed"};
  static auto faults(auto /*x*/, auto y) { return y < 0; }
};

using PowByDtype = ByDtype<Pow, IntegerPow>;

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(sqrt, detail::Sqrt);
TYPEFLOW_UNARY_FUNCTION(rsqrt, detail::Rsqrt);
TYPEFLOW_BINARY_FUNCTION(pow, detail::PowByDtype);

}  // namespace typeflow

#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <limits>
#include <string_view>
#include <tuple>
#include <type_traits>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow {
namespace detail {

/// 1 / `value` if both are normal, positive powers of two, and otherwise zero. Their exponents mirror each other.
template <std::floating_point T>
[[gnu::always_inline]] inline T exact_reciprocal(T value) {
  using Bits = simd::UnsignedOf<T>;
  constexpr auto smallest = std::bit_cast<Bits>(std::numeric_limits<T>::min());
  constexpr auto mirror = 2 * std::bit_cast<Bits>(T{1});
  const auto bits = std::bit_cast<Bits>(value);
  return bits % smallest == 0 && bits - smallest < mirror - smallest ? std::bit_cast<T>(mirror - bits) : T{0};
}

/// Integers are divided as floats: bytes as float, and wider ones as double.
struct TrueDiv : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "truediv", .cost = division_cost};

  template <class T>
  using Quotient =
      std::conditional_t<std::floating_point<T>, T, std::conditional_t<element_bytes<T> == 1, float, double>>;

  template <class X>
  static constexpr auto infer(X x, auto y) {
    return Elementwise<Numbers, Quotient<typename X::dtype>>::infer(x, y);
  }
  template <class T>
  static auto apply(simd::Pack<T> x, simd::Pack<T> y) {
    return simd::convert<Quotient<T>>(x) / simd::convert<Quotient<T>>(y);
  }

  /// Dividing by a power of two is exactly multiplying by its reciprocal, which is several times faster.
  template <std::floating_point T>
  [[gnu::always_inline]] static auto reader(auto x, Uniform<T> y) {
    return [x, y, reciprocal = exact_reciprocal(y.value)](std::size_t column, auto lanes)
               __attribute__((always_inline)) {
                 const auto dividend = x(column, lanes);
                 return std::bit_cast<simd::UnsignedOf<T>>(reciprocal) == 0 ? dividend / y.value
                                                                            : simd::rounded(dividend * reciprocal);
               };
  }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/, const auto& y) {
    return std::tuple{grad / y, -grad * (out / y)};
  }
};

struct Reciprocal : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "reciprocal", .cost = division_cost};
  static auto apply(auto x) { return 1 / x; }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return -grad * square(out); }
};

/// Whether truncating left `remainder` with the other sign than `divisor`, so that flooring goes one further.
auto was_rounded_up(auto remainder, auto divisor) { return (remainder != 0) & ((remainder < 0) ^ (divisor < 0)); }

/// A division that fails on a zero when it is on integers. Only that form is an effect.
template <class Op>
struct OnIntegers : Op {
  static constexpr auto traits =
      Traits{.name = Op::traits.name, .cost = Op::traits.cost, .is_effect = true, .fault = "Integer division by zero"};
  static auto faults(auto /*x*/, auto y) { return y == 0; }
};

struct FloorDiv : Stepwise<Numbers> {
  static constexpr auto traits = Traits{.name = "floordiv", .cost = transcendental_cost};
  template <class T>
  static auto apply(simd::Pack<T> x, simd::Pack<T> y) {
    if constexpr (std::floating_point<T>) {
      return simd::floor(x / y);
    } else {
      const auto quotient = simd::truncate_divide(x, y);
      return select(was_rounded_up(x - quotient * y, y), quotient - 1, quotient);
    }
  }
};

struct TruncateDiv : Stepwise<Numbers> {
  static constexpr auto traits = Traits{.name = "truncatediv", .cost = transcendental_cost};
  template <class T>
  static auto apply(simd::Pack<T> x, simd::Pack<T> y) {
    if constexpr (std::floating_point<T>) {
      return simd::copysign(simd::floor(simd::abs(x / y)), x / y);
    } else {
      return simd::truncate_divide(x, y);
    }
  }
};

/// It has the sign of `x`.
struct TruncateMod : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "truncatemod", .cost = transcendental_cost};
  template <class T>
  static auto apply(simd::Pack<T> x, simd::Pack<T> y) {
    if constexpr (std::floating_point<T>) {
      return simd::fmod(x, y);
    } else {
      return simd::truncate_modulo(x, y);
    }
  }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& y) {
    return std::tuple{grad, -grad * truncatediv(x, y)};
  }
};

/// It has the sign of `y`.
struct FloorMod : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "floormod", .cost = transcendental_cost};
  static auto apply(auto x, auto y) {
    const auto remainder = TruncateMod::apply(x, y);
    return select(was_rounded_up(remainder, y), remainder + y, remainder);
  }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& y) {
    return std::tuple{grad, -grad * floor(x / y)};
  }
};

/// `Op` on floats, and `OnIntegers` on integers.
template <class Op, class IntegerOp = OnIntegers<Op>>
struct ByDtype : Composite {
  static constexpr auto infer(auto x, auto y) { return Op::infer(x, y); }
  template <class X>
  TYPEFLOW_PER_TARGET static auto compose(const X& x, const auto& y) {
    return make<std::conditional_t<std::floating_point<typename X::dtype>, Op, IntegerOp>>(Site{}, x, y);
  }
};

}  // namespace detail

TYPEFLOW_BINARY_FUNCTION(truediv, detail::TrueDiv);
TYPEFLOW_BINARY_FUNCTION(divide, detail::TrueDiv);
TYPEFLOW_BINARY_FUNCTION(floordiv, detail::ByDtype<detail::FloorDiv>);
TYPEFLOW_BINARY_FUNCTION(floormod, detail::ByDtype<detail::FloorMod>);
TYPEFLOW_BINARY_FUNCTION(mod, detail::ByDtype<detail::FloorMod>);
TYPEFLOW_BINARY_FUNCTION(truncatediv, detail::ByDtype<detail::TruncateDiv>);
TYPEFLOW_BINARY_FUNCTION(truncatemod, detail::ByDtype<detail::TruncateMod>);
TYPEFLOW_UNARY_FUNCTION(reciprocal, detail::Reciprocal);

TYPEFLOW_BINARY_OPERATOR(/, detail::TrueDiv);
TYPEFLOW_BINARY_OPERATOR(%, detail::ByDtype<detail::FloorMod>);

}  // namespace typeflow

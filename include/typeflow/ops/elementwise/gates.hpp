#pragma once

#include <tuple>
#include <type_traits>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/elementwise/transcendental.hpp>
#include <typeflow/simd/simd.hpp>

// Activations of the form x * gate(x), where the gate rises from 0 to 1. Each is one operation, since written out it
// would use x twice, and so could not run as the epilogue of the product that makes x.
namespace typeflow {
namespace detail {

/// The gate is the normal distribution's.
struct Gelu : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "gelu", .cost = 2 * transcendental_cost};
  static constexpr double root_of_half = 0.70710678118654752440;
  static constexpr double peak_density = 0.39894228040143267794;

  static auto apply(auto x) { return Multiply::apply(x, simd::fma(simd::erf(x * root_of_half), 0.5, 0.5)); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) {
    return grad * (0.5 * (1 + erf(x * root_of_half)) + x * (peak_density * exp(-0.5 * square(x))));
  }
};

/// The usual formula has (1 + tanh(u)) / 2. That is sigmoid(2u), which keeps its digits in the negative tail.
struct ApproximateGelu : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "gelu", .cost = transcendental_cost + 4};
  static constexpr double linear = 1.59576912160573071176;  // 2 sqrt(2 / pi)
  static constexpr double cubic = 0.044715 * linear;

  static auto apply(auto x) { return Multiply::apply(x, simd::sigmoid(x * simd::fma(x * x, cubic, linear))); }
  static auto pullback(const auto& grad, const auto& out, const auto& x) {
    const auto gate = sigmoid(x * (linear + cubic * square(x)));
    return grad * (gate + out * (1 - gate) * (linear + 3 * cubic * square(x)));
  }
};

template <bool Approximate>
using GeluOp = std::conditional_t<Approximate, ApproximateGelu, Gelu>;

struct Silu : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "silu", .cost = transcendental_cost + 1};
  static auto apply(auto x) { return Multiply::apply(x, simd::sigmoid(x)); }
  static auto pullback(const auto& grad, const auto& out, const auto& x) {
    const auto gate = sigmoid(x);
    return grad * (gate + out * (1 - gate));
  }
};

/// A straight line, held between 0 and 1.
struct HardSigmoid : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "hard_sigmoid", .cost = 3};
  static auto apply(auto x, auto alpha, auto beta) {
    return simd::at_most(simd::at_least(Multiply::apply(x, alpha) + beta, 0), 1);
  }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/, const auto& alpha, const auto& /*beta*/) {
    return std::tuple{where(out > 0 && out < 1, grad * alpha, 0), NoGradient{}, NoGradient{}};
  }
};

struct HardSwish : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "hard_swish", .cost = 4};
  template <class P>
  static auto apply(P x) {
    return Multiply::apply(x, HardSigmoid::apply(x, P(1.0 / 6), P(0.5)));
  }
  /// At each kink, the slope is that on its outer side.
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) {
    return grad * where(x <= -3, 0, where(x >= 3, 1, x * (1.0 / 3) + 0.5));
  }
};

}  // namespace detail

namespace nn {

TYPEFLOW_UNARY_FUNCTION(silu, detail::Silu);
TYPEFLOW_UNARY_FUNCTION(swish, detail::Silu);
TYPEFLOW_UNARY_FUNCTION(hard_swish, detail::HardSwish);

/// `gelu<approximate>(x)` is the form with tanh.
inline constexpr bool approximate = true;

template <bool Approximate = false, class X>
  requires detail::accepts<detail::GeluOp<Approximate>, X>
auto gelu(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::GeluOp<Approximate>>(site, x);
}
template <bool Approximate = false, class X>
auto gelu(const X&) -> decltype(detail::mistake<detail::GeluOp<Approximate>, X>());

/// The defaults are those of Keras 3 and PyTorch. Keras 2 and ONNX have an `alpha` of 0.2.
struct HardSigmoidOptions {
  double alpha = 1.0 / 6;
  double beta = 0.5;
};

/// `alpha * x + beta`, held between 0 and 1.
template <class X>
  requires detail::accepts<detail::HardSigmoid, X>
auto hard_sigmoid(const X& x, HardSigmoidOptions options = {}, detail::Site site = detail::Site::current()) {
  using T = typename detail::SpecAlone<X>::dtype;
  return detail::make<detail::HardSigmoid>(site, x, static_cast<T>(options.alpha), static_cast<T>(options.beta));
}
template <class X>
auto hard_sigmoid(const X&, HardSigmoidOptions = {}) -> decltype(detail::mistake<detail::HardSigmoid, X>());

}  // namespace nn
}  // namespace typeflow

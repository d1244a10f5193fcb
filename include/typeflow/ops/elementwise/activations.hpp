#pragma once

#include <cstddef>
#include <string_view>
#include <tuple>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/elementwise/transcendental.hpp>
#include <typeflow/simd/simd.hpp>

// NaN passes through each of these.
namespace typeflow {
namespace detail {

struct Relu : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "relu"};
  static auto apply(auto x) { return simd::maximum(x, 0); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return where(out > 0, grad, 0); }
};

struct Relu6 : Elementwise<Numbers> {
  static constexpr auto traits = Traits{.name = "relu6", .cost = 2};
  static auto apply(auto x) { return simd::minimum(Relu::apply(x), 6); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) {
    return where(out > 0 && out < 6, grad, 0);
  }
};

struct LeakyRelu : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "leaky_relu", .cost = 3};
  static auto apply(auto x, auto alpha) { return select(x > 0, x, x * alpha); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& alpha) {
    return std::tuple{where(x > 0, grad, grad * alpha), where(x > 0, 0, grad * x)};
  }
};

struct Prelu : LeakyRelu {
  static constexpr auto traits = Traits{.name = "prelu", .cost = LeakyRelu::traits.cost};
};

struct Elu : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "elu", .cost = transcendental_cost};
  static auto apply(auto x) { return select(x < 0, simd::expm1(x), x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) {
    return where(out < 0, grad * (out + 1), grad);
  }
};

struct Selu : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "selu", .cost = transcendental_cost};
  static constexpr double scale = 1.0507009873554804934;
  static constexpr double alpha = 1.6732632423543772848;
  static auto apply(auto x) { return select(x < 0, scale * alpha * simd::expm1(x), scale * x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) {
    return grad * where(out < 0, out + scale * alpha, scale);
  }
};

/// log(1 + exp(x)), in a form that neither overflows nor loses the negative tail.
struct Softplus : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "softplus", .cost = transcendental_cost};
  static auto apply(auto x) { return Relu::apply(x) + simd::log1p(simd::exp_of_negative(-simd::abs(x))); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad * sigmoid(x); }
};

struct Softsign : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "softsign", .cost = division_cost + 2};
  static auto apply(auto x) { return x / (1 + simd::abs(x)); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad / square(1 + abs(x)); }
};

}  // namespace detail

namespace nn {

TYPEFLOW_UNARY_FUNCTION(relu, detail::Relu);
TYPEFLOW_UNARY_FUNCTION(relu6, detail::Relu6);
TYPEFLOW_UNARY_FUNCTION(elu, detail::Elu);
TYPEFLOW_UNARY_FUNCTION(selu, detail::Selu);
TYPEFLOW_UNARY_FUNCTION(softplus, detail::Softplus);
TYPEFLOW_UNARY_FUNCTION(softsign, detail::Softsign);
/// `prelu(x, alpha)` is a leaky relu whose slope is a tensor, and so can be learned.
TYPEFLOW_BINARY_FUNCTION(prelu, detail::Prelu);
using typeflow::sigmoid;
using typeflow::tanh;

struct LeakyReluOptions {
  double alpha = 0.2;
};

template <class X>
  requires detail::accepts<detail::LeakyRelu, X, X>
auto leaky_relu(const X& x, LeakyReluOptions options = {}, detail::Site site = detail::Site::current()) {
  using T = typename detail::SpecAlone<X>::dtype;
  return detail::make<detail::LeakyRelu>(site, x, static_cast<T>(options.alpha));
}
template <class X>
auto leaky_relu(const X&, LeakyReluOptions = {}) -> decltype(detail::mistake<detail::LeakyRelu, X, X>());

}  // namespace nn
}  // namespace typeflow

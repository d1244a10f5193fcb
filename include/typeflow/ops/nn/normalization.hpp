#pragma once

#include <concepts>
#include <string_view>
#include <tuple>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/kernels/rows.hpp>
#include <typeflow/ops/elementwise/power.hpp>
#include <typeflow/ops/nn/softmax.hpp>
#include <typeflow/ops/reductions/sum.hpp>
#include <typeflow/ops/reductions/sum_to.hpp>

namespace typeflow {

template <class Given, class... Vectors>
struct needs_vectors_as_long_as_the_last_axis;

namespace detail {

template <class X, class... Vectors>
constexpr auto check_row_vectors() {
  using S = typename X::shape;
  constexpr bool fit =
      S::rank != 0 && ((dims_of<typename Vectors::shape> == only_axes(dims_of<S>, last_axis<X>)) && ...);
  return first_refusal(SameDtype<X, Vectors...>{},
                       Require<fit, needs_vectors_as_long_as_the_last_axis<S, typename Vectors::shape...>>{});
}

struct BiasAdd : Composite {
  template <class X, class Bias>
  static constexpr auto infer(X x, Bias) {
    return first_refusal(check_row_vectors<X, Bias>(), Numbers<typename X::dtype>{}, x);
  }
  TYPEFLOW_PER_TARGET static auto compose(const auto& x, const auto& bias) { return x + bias; }
};

struct Moments {
  template <class T>
  using Domain = Floats<T>;
  template <AxisSet Axes, class To, class X>
  TYPEFLOW_PER_TARGET static auto reduce(const X& x) {
    const auto mean = mean_of<Axes, decltype(kept_shape<Axes, X>())>(x);
    return std::tuple{reshape_to<To>(mean), mean_of<Axes, To>(squared_difference(x, mean))};
  }
};

struct LayerNormalize : RowByRow {
  static constexpr auto traits =
      Traits{.name = "layer_norm", .fuses = Fusing::elementwise, .rows = RowRule::independent};

  template <class X, class Gain, class Bias>
  static constexpr auto infer(X x, Gain, Bias, auto... /*epsilon*/) {
    return first_refusal(check_row_vectors<X, Gain, Bias>(), Floats<typename X::dtype>{}, x);
  }
  template <class Region>
  static constexpr KernelInfo kernel{&LayerNormKernel<Region>::run};

  template <class X, class Gain>
  static auto pullback(const auto& grad, const auto& /*out*/, const X& x, const Gain& gain, const auto& /*bias*/,
                       const auto& epsilon) {
    const auto mean = [](const auto& rows) { return reduce_keeping<ReduceMean, last_axis<X>>(rows); };
    const auto centred = x - mean(x);
    const auto scale = rsqrt(mean(square(centred)) + epsilon);
    const auto normalized = centred * scale;
    const auto pull = grad * gain;
    return std::tuple{scale * (pull - mean(pull) - normalized * mean(pull * normalized)),
                      sum_to<typename Gain::shape>(grad * normalized), sum_to<typename Gain::shape>(grad),
                      NoGradient{}};
  }
};

struct BatchNormalize : Composite {
  static constexpr auto infer(auto... operands) { return Elementwise<Floats>::infer(operands...); }
  TYPEFLOW_PER_TARGET static auto compose(const auto& x, const auto& mean, const auto& variance, const auto& offset,
                                          const auto& scale, const auto& epsilon) {
    const auto gain = scale * rsqrt(variance + epsilon);
    return (x - mean) * gain + offset;
  }
};

}  // namespace detail

namespace nn {

/// (..., N), (N) -> (..., N)
TYPEFLOW_BINARY_FUNCTION(bias_add, detail::BiasAdd);

/// A std::tuple of the mean and the variance, which is not corrected for bias.
TYPEFLOW_REDUCTION(moments, detail::Moments);

/// `(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`. All of them broadcast.
template <class X, class Mean, class Variance, class Offset, class Scale>
  requires detail::accepts<detail::BatchNormalize, X, Mean, Variance, Offset, Scale>
auto batch_normalization(const X& x, const Mean& mean, const Variance& variance, const Offset& offset,
                         const Scale& scale, double variance_epsilon, detail::Site site = detail::Site::current()) {
  using T = typename detail::Verdict<detail::BatchNormalize, X, Mean, Variance, Offset, Scale>::dtype;
  return detail::make<detail::BatchNormalize>(site, x, mean, variance, offset, scale, static_cast<T>(variance_epsilon));
}
template <class X, class Mean, class Variance, class Offset, class Scale>
auto batch_normalization(const X&, const Mean&, const Variance&, const Offset&, const Scale&, double)
    -> decltype(detail::mistake<detail::BatchNormalize, X, Mean, Variance, Offset, Scale>());

struct LayerNormOptions {
  double epsilon = 1e-5;
};

/// (..., N), (N), (N) -> (..., N): `(x - mean) / sqrt(variance + epsilon) * gain + bias`, over each row.
template <class X, class Gain, class Bias>
  requires detail::accepts<detail::LayerNormalize, X, Gain, Bias>
auto layer_norm(const X& x, const Gain& gain, const Bias& bias, LayerNormOptions options = {},
                detail::Site site = detail::Site::current()) {
  return detail::make<detail::LayerNormalize>(site, x, gain, bias, static_cast<typename X::dtype>(options.epsilon));
}
template <class X, class Gain, class Bias>
auto layer_norm(const X&, const Gain&, const Bias&, LayerNormOptions = {})
    -> decltype(detail::mistake<detail::LayerNormalize, X, Gain, Bias>());

}  // namespace nn
}  // namespace typeflow

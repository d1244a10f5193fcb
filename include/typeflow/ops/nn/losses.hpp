#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string_view>
#include <tuple>

#include <typeflow/building/define_function.hpp>
#include <typeflow/kernels/rows.hpp>
#include <typeflow/ops/elementwise/activations.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/indexing/locate.hpp>
#include <typeflow/ops/indexing/one_hot.hpp>
#include <typeflow/ops/nn/softmax.hpp>
#include <typeflow/ops/reductions/sum.hpp>

// Labels come first. They never broadcast: (N) against (N,1) would silently compare every pair.
namespace typeflow {

template <class Labels, class Predictions>
struct labels_and_predictions_need_equal_shapes;
template <class Labels, class Logits>
struct sparse_labels_need_the_shape_of_logits_less_its_last_axis;
template <class Given>
struct logits_need_a_last_axis_of_classes;
template <class Weights, class Labels>
struct weights_need_to_be_a_scalar_or_broadcast_at_equal_rank;

namespace detail {

template <class Labels, class X>
constexpr auto check_labels() {
  using S = typename X::shape;
  return first_refusal(SameDtype<Labels, X>{}, Floats<typename X::dtype>{},
                       Require<std::same_as<typename Labels::shape, S>,
                               labels_and_predictions_need_equal_shapes<typename Labels::shape, S>>{});
}

/// (..., Classes) -> (...)
template <class T, class S>
constexpr auto loss_for_each_row(Spec<T, S>) {
  constexpr bool has_classes = S::rank != 0 && only_axes(dims_of<S>, one_axis<S, -1>).size() != 0;
  return first_refusal(Floats<T>{}, Require<has_classes, logits_need_a_last_axis_of_classes<S>>{},
                       to_spec<T, only_axes(dims_of<S>, ~one_axis<S, -1>)>());
}

struct SoftmaxCrossEntropy : Computed {
  static constexpr auto traits =
      Traits{.name = "softmax_cross_entropy_with_logits", .fuses = Fusing::elementwise, .rows = RowRule::independent};

  template <class Labels, class Logits>
  static constexpr auto infer(Labels, Logits logits) {
    return first_refusal(check_labels<Labels, Logits>(), loss_for_each_row(logits));
  }
  template <class Region>
  static constexpr KernelInfo kernel{.run = &cross_entropy_kernel<Region>,
                                     .scratch_bytes = RowKernel<Region, 1>::length * sizeof(typename Region::dtype)};

  /// As in TensorFlow, each row of labels is taken to add up to 1. The loss itself is not needed.
  template <class Logits>
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& labels, const Logits& logits) {
    const auto weight = lined_up<last_axis<Logits>, Logits>(grad);
    return std::tuple{-(weight * nn::log_softmax(logits)), weight * (nn::softmax(logits) - labels)};
  }
};

struct SparseSoftmaxCrossEntropy : Composite {
  static constexpr auto traits = Traits{.own_dtype = all_of_the_operands, .rows = RowRule::independent};
  static constexpr std::string_view name = "sparse_softmax_cross_entropy_with_logits";

  template <class Index, class Labels, class T, class S>
  static constexpr auto infer(Spec<Index, Labels>, Spec<T, S> logits) {
    return first_refusal(Integers<Index>{}, Require < dims_of<Labels> == only_axes(dims_of<S>, ~one_axis<S, -1>),
                         sparse_labels_need_the_shape_of_logits_less_its_last_axis < Labels, S >> {},
                         loss_for_each_row(logits));
  }

  template <class Labels, class Logits>
  TYPEFLOW_PER_TARGET static auto compose(const Labels& labels, const Logits& logits) {
    constexpr std::size_t classes = Logits::shape::extents.back();
    const auto checked =
        make<Locate<SparseSoftmaxCrossEntropy, Shape<classes>, 1, typename Labels::shape>>(Site{}, labels);
    return make<SoftmaxCrossEntropy>(Site{}, cast<typename Logits::dtype>(hot_places<classes, -1>(checked)), logits);
  }

  template <class Classes, class Labels>
  static Words complaint(const auto* labels, std::size_t bad, std::size_t /*depth*/) {
    // Of `upto` rows, those as far as the bad one are sure to be live.
    const std::size_t shown = std::min<std::size_t>(Labels::has_upto ? bad + 1 : Labels::size, 64);
    return join({"Received a label value of ", Decimal(labels[bad]), " which is outside the valid range of [0, ",
                 Decimal(Classes::size), ").  Label values: ", listed(labels, shown, " "),
                 shown < Labels::size ? "..." : ""});
  }
};

/// A primitive, since a composition of kinked parts would have the wrong slope at 0.
struct SigmoidCrossEntropy : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "sigmoid_cross_entropy_with_logits", .cost = transcendental_cost};

  template <class Labels, class Logits>
  static constexpr auto infer(Labels, Logits logits) {
    return first_refusal(check_labels<Labels, Logits>(), logits);
  }
  static auto apply(auto labels, auto logits) {
    return Relu::apply(logits) - Multiply::apply(logits, labels) +
           simd::log1p(simd::exp_of_negative(-simd::abs(logits)));
  }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& labels, const auto& logits) {
    return std::tuple{-(grad * logits), grad * (sigmoid(logits) - labels)};
  }
};

/// Whether each extent of `weights`, if it has any, is 1 or that of `losses`.
constexpr bool can_weigh(const Dims& weights, const Dims& losses) {
  bool fits = weights.rank == 0 || weights.rank == losses.rank;
  for (std::size_t axis = 0; fits && axis != weights.rank; ++axis)
    fits = weights[axis] == 1 || weights[axis] == losses[axis];
  return fits;
}

/// A loss that is the mean of one for each element. Its further operands are scalar options, and weights.
struct MeanLoss : Composite {
  static constexpr auto traits = Traits{.rows = RowRule::combined};

  template <class Labels, class X, class... Weights>
  static constexpr auto infer(Labels, X, Weights...) {
    using S = typename X::shape;
    return first_refusal(
        check_labels<Labels, X>(), SameDtype<X, Weights>{}...,
        Require<can_weigh(dims_of<typename Weights::shape>, dims_of<S>),
                weights_need_to_be_a_scalar_or_broadcast_at_equal_rank<typename Weights::shape, S>>{}...,
        Spec<typename X::dtype, Shape<>>{});
  }

  /// As in TensorFlow 1, the weighted sum is divided by the number of elements whose weight is not 0.
  TYPEFLOW_PER_TARGET static auto mean(const auto& losses, const auto& weights) {
    const auto counted = reduce_sum(where(not_equal(weights, 0), ones_like(losses), 0));
    return reduce_sum(losses * weights) / maximum(counted, 1);
  }

  /// No elements give 0, not NaN.
  template <class X>
  TYPEFLOW_PER_TARGET static auto mean(const X& losses) {
    if constexpr (X::shape::size == 0) {
      return reduce_sum(losses);
    } else if constexpr (X::shape::has_upto) {
      return reduce_sum(losses) / divisor_for<typename X::dtype, every_axis(X::shape::rank)>(losses);
    } else {
      return reduce_mean(losses);
    }
  }
};

struct MeanSquaredError : MeanLoss {
  TYPEFLOW_PER_TARGET static auto compose(const auto& labels, const auto& predictions, const auto&... weights) {
    return mean(squared_difference(predictions, labels), weights...);
  }
};

/// Half the square of an error up to `delta`, and from there on a straight line.
struct Huber : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "huber_loss", .cost = 6};
  static auto apply(auto error, auto delta) {
    const auto slope = simd::at_least(simd::at_most(error, delta), -delta);
    return Multiply::apply(slope, error - 0.5 * slope);
  }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& error, const auto& delta) {
    return std::tuple{grad * clip_by_value(error, -delta, delta), NoGradient{}};
  }
};

struct HuberLoss : MeanLoss {
  TYPEFLOW_PER_TARGET static auto compose(const auto& labels, const auto& predictions, const auto& delta,
                                          const auto&... weights) {
    return mean(make<Huber>(Site{}, predictions - labels, delta), weights...);
  }
};

template <class Labels, class X>
auto make_huber_loss(Site site, double delta, const Labels& labels, const X& predictions, const auto&... weights) {
  if (!(delta > 0)) fail_at({"huber_loss", {}, site}, {"delta must be more than 0"});
  using T = typename Verdict<HuberLoss, Labels, X>::dtype;
  return make<HuberLoss>(site, labels, predictions, static_cast<T>(delta), weights...);
}

struct L2Loss : Composite {
  static constexpr auto traits = Traits{.rows = RowRule::combined};

  template <class X>
  static constexpr auto infer(X) {
    return first_refusal(Floats<typename X::dtype>{}, Spec<typename X::dtype, Shape<>>{});
  }
  TYPEFLOW_PER_TARGET static auto compose(const auto& x) { return reduce_sum(square(x)) * 0.5; }
};

}  // namespace detail

namespace nn {

/// labels (..., Classes), logits (..., Classes) -> (...). Both names give labels a gradient, as in TensorFlow 2.
TYPEFLOW_BINARY_FUNCTION(softmax_cross_entropy_with_logits, detail::SoftmaxCrossEntropy);
TYPEFLOW_BINARY_FUNCTION(softmax_cross_entropy_with_logits_v2, detail::SoftmaxCrossEntropy);
/// integer labels (...), logits (..., Classes) -> (...)
TYPEFLOW_BINARY_FUNCTION(sparse_softmax_cross_entropy_with_logits, detail::SparseSoftmaxCrossEntropy);
/// labels (S), logits (S) -> (S)
TYPEFLOW_BINARY_FUNCTION(sigmoid_cross_entropy_with_logits, detail::SigmoidCrossEntropy);
/// Half the sum of the squares.
TYPEFLOW_UNARY_FUNCTION(l2_loss, detail::L2Loss);

}  // namespace nn

namespace losses {

/// labels (S), predictions (S) -> ()
TYPEFLOW_BINARY_FUNCTION(mean_squared_error, detail::MeanSquaredError);
/// The same with weights, which broadcast to S.
TYPEFLOW_TERNARY_FUNCTION(mean_squared_error, detail::MeanSquaredError);

struct HuberOptions {
  double delta = 1;
};

/// labels (S), predictions (S) -> ()
template <class Labels, class X>
  requires detail::accepts<detail::HuberLoss, Labels, X>
auto huber_loss(const Labels& labels, const X& predictions, HuberOptions options = {},
                detail::Site site = detail::Site::current()) {
  return detail::make_huber_loss(site, options.delta, labels, predictions);
}
template <class Labels, class X>
auto huber_loss(const Labels&, const X&, HuberOptions = {})
    -> decltype(detail::mistake<detail::HuberLoss, Labels, X>());

/// The same with weights, which broadcast to S.
template <class Labels, class X, class Weights>
  requires detail::accepts<detail::HuberLoss, Labels, X, Weights>
auto huber_loss(const Labels& labels, const X& predictions, const Weights& weights, HuberOptions options = {},
                detail::Site site = detail::Site::current()) {
  return detail::make_huber_loss(site, options.delta, labels, predictions, weights);
}
template <class Labels, class X, class Weights>
auto huber_loss(const Labels&, const X&, const Weights&, HuberOptions = {})
    -> decltype(detail::mistake<detail::HuberLoss, Labels, X, Weights>());

}  // namespace losses
}  // namespace typeflow

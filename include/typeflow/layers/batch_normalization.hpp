#pragma once

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>

#include <typeflow/layers/features.hpp>
#include <typeflow/layers/layer_call.hpp>
#include <typeflow/layers/weights.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/ops/effects/assign.hpp>
#include <typeflow/ops/elementwise/logic.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/nn/normalization.hpp>
#include <typeflow/ops/values/row_count.hpp>

namespace typeflow {

template <class Dtype, class Given>
struct training_must_be_one_bool_not;
template <class Given>
struct training_needs_a_batch_axis_before_the_features_of;

namespace detail {

template <class T, std::size_t Features>
struct TakesBatchAndMode : ShapeRule {
  static constexpr auto traits = Traits{.own_dtype = all_of_the_operands, .rows = RowRule::independent};

  template <class X, class Flag, class S>
  static constexpr auto infer(X x, Spec<Flag, S>) {
    return first_refusal(
        Require<(std::same_as<Flag, bool> && S::rank == 0), training_must_be_one_bool_not<Flag, S>>{},
        Require<(X::shape::rank > 1), training_needs_a_batch_axis_before_the_features_of<typename X::shape>>{},
        TakesFeatures<T, Features>::infer(x));
  }
};

inline VariableOptions never_trained(VariableOptions options) {
  options.trainable = false;
  return options;
}

}  // namespace detail

namespace layers {

/// The second argument of a layer that behaves otherwise while it is trained.
inline constexpr bool training = true;

/// (..., Features) -> (..., Features): `(x - mean) / sqrt(variance + epsilon) * gamma + beta`, for each feature.
template <std::size_t Features, std::floating_point T = float>
struct BatchNormalization {
  BOOST_HANA_DEFINE_STRUCT(BatchNormalization, (Variable<T, Features>, gamma), (Variable<T, Features>, beta),
                           (Variable<T, Features>, moving_mean), (Variable<T, Features>, moving_variance));

  /// Keras's defaults. PyTorch's are 1e-5, and what is 0.9 here. A call takes the values that they have then.
  double epsilon = 1e-3;
  double momentum = 0.99;

  [[gnu::cold]] BatchNormalization(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : gamma(detail::all_equal_to<T, Features>(1), part(options, "gamma"), site),
        beta(detail::all_equal_to<T, Features>(0), part(options, "beta"), site),
        moving_mean(detail::all_equal_to<T, Features>(0), detail::never_trained(part(options, "moving_mean")), site),
        moving_variance(detail::all_equal_to<T, Features>(1), detail::never_trained(part(options, "moving_variance")),
                        site) {}

  /// Normalizes by the moving averages.
  template <class X>
    requires detail::accepts<detail::TakesFeatures<T, Features>, X>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(gamma));
    return call.gives(nn::batch_normalization(x, moving_mean, moving_variance, beta, gamma, epsilon));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<detail::TakesFeatures<T, Features>, X>());

  /// If `is_training`, a bool or a scalar node, normalizes by the moments of `x` itself, and moves the averages
  /// towards them whenever the result runs. As in Keras, a layer that is not trainable never does.
  template <class X, detail::operand Flag>
    requires detail::accepts<detail::TakesBatchAndMode<T, Features>, X, Flag>
  auto operator()(const X& x, const Flag& is_training, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(gamma));
    const auto batch = detail::to_node(x);
    // An empty batch has no moments, and would turn the averages into NaN for good.
    const auto can_learn = detail::row_count<std::int64_t>(batch) > 0 && gamma.trainable();
    const auto learns = logical_and(detail::to_node(is_training), can_learn);
    const auto [batch_mean, batch_variance] =
        detail::Moments::reduce<detail::every_axis(X::shape::rank - 1), Shape<Features>>(batch);
    const auto mean = where(learns, batch_mean, moving_mean);
    const auto variance = where(learns, batch_variance, moving_variance);
    const auto mean_update = move_towards(moving_mean, mean);
    const auto variance_update = move_towards(moving_variance, variance);
    return call.gives(control_dependencies(std::tuple{mean_update, variance_update}, [&] {
      return nn::batch_normalization(batch, mean, variance, beta, gamma, epsilon);
    }));
  }
  template <class X, detail::operand Flag>
  auto operator()(const X&, const Flag&) const
      -> decltype(detail::mistake<detail::TakesBatchAndMode<T, Features>, X, Flag>());

 private:
  static VariableOptions part(const LayerOptions& options, std::string_view name) {
    return detail::part_of(options, "batch_normalization", name);
  }

  auto move_towards(const Variable<T, Features>& average, const auto& value) const {
    return assign_add(average, (value - average) * static_cast<T>(1 - momentum));
  }
};

}  // namespace layers
}  // namespace typeflow

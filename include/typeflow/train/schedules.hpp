#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <optional>
#include <string_view>
#include <type_traits>

#include <typeflow/ops/elementwise/cast.hpp>
#include <typeflow/ops/elementwise/comparison.hpp>
#include <typeflow/ops/elementwise/division.hpp>
#include <typeflow/ops/elementwise/power.hpp>
#include <typeflow/ops/elementwise/rounding.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/elementwise/transcendental.hpp>
#include <typeflow/ops/elementwise/trigonometric.hpp>
#include <typeflow/ops/indexing/gather.hpp>
#include <typeflow/ops/reductions/sum.hpp>
#include <typeflow/train/hyperparameter.hpp>

// Learning rates as functions of the step. Each gives a scalar of the rate's dtype: a node if the rate or the step is
// one, and otherwise an Array.
namespace typeflow {
namespace detail {

template <class X>
concept step_count = operand<X> && SpecAlone<X>::shape::rank == 0 && !std::same_as<typename SpecAlone<X>::dtype, bool>;

template <class T>
using FloatFor = std::conditional_t<std::floating_point<T>, T, float>;

/// `formula(rate, step / period)`, in doubles, since a float cannot count past 2^24 steps.
template <class Rate>
auto schedule(const Origin& call, const Rate& rate, const auto& step, double period, const auto& formula) {
  if (!(period > 0)) fail_at(call, {"it must decay over more than 0 steps"});
  const OnBehalfOf caller(call.site);
  return cast<FloatFor<typename SpecAlone<Rate>::dtype>>(formula(cast<double>(rate), cast<double>(step) / period));
}

TYPEFLOW_PER_TARGET auto floor_if(bool staircase, const auto& periods) {
  return where(staircase, floor(periods), periods);
}

/// From 1 down to 0, as `done` goes from 0 to 1.
TYPEFLOW_PER_TARGET auto half_cosine(const auto& done) { return 0.5 * (1 + cos(std::numbers::pi * done)); }

}  // namespace detail

namespace train {

struct DecayOptions {
  /// The rate changes only once in every `decay_steps`.
  bool staircase = false;
};

/// `learning_rate * decay_rate ^ (global_step / decay_steps)`
template <detail::hyperparameter Rate, detail::step_count Step>
auto exponential_decay(const Rate& learning_rate, const Step& global_step, double decay_steps, double decay_rate,
                       DecayOptions options = {}, detail::Site site = detail::Site::current()) {
  return detail::schedule({"exponential_decay", {}, site}, learning_rate, global_step, decay_steps,
                          [&](const auto& rate, const auto& periods) {
                            return rate * pow(decay_rate, detail::floor_if(options.staircase, periods));
                          });
}

/// `learning_rate * exp(-decay_rate * global_step / decay_steps)`
template <detail::hyperparameter Rate, detail::step_count Step>
auto natural_exp_decay(const Rate& learning_rate, const Step& global_step, double decay_steps, double decay_rate,
                       DecayOptions options = {}, detail::Site site = detail::Site::current()) {
  return detail::schedule({"natural_exp_decay", {}, site}, learning_rate, global_step, decay_steps,
                          [&](const auto& rate, const auto& periods) {
                            return rate * exp(-decay_rate * detail::floor_if(options.staircase, periods));
                          });
}

/// `learning_rate / (1 + decay_rate * global_step / decay_steps)`
template <detail::hyperparameter Rate, detail::step_count Step>
auto inverse_time_decay(const Rate& learning_rate, const Step& global_step, double decay_steps, double decay_rate,
                        DecayOptions options = {}, detail::Site site = detail::Site::current()) {
  return detail::schedule({"inverse_time_decay", {}, site}, learning_rate, global_step, decay_steps,
                          [&](const auto& rate, const auto& periods) {
                            return rate / (1 + decay_rate * detail::floor_if(options.staircase, periods));
                          });
}

struct PolynomialDecayOptions {
  double end_learning_rate = 0.0001;
  double power = 1;
  /// Rather than stay at the end, it goes on as if it were to end at the next multiple of `decay_steps`.
  bool cycle = false;
};

/// From `learning_rate` to `end_learning_rate` in `decay_steps`, by default along a straight line.
template <detail::hyperparameter Rate, detail::step_count Step>
auto polynomial_decay(const Rate& learning_rate, const Step& global_step, double decay_steps,
                      PolynomialDecayOptions options = {}, detail::Site site = detail::Site::current()) {
  return detail::schedule({"polynomial_decay", {}, site}, learning_rate, global_step, decay_steps,
                          [&](const auto& rate, const auto& periods) {
                            const auto done = periods / maximum(where(options.cycle, ceil(periods), periods), 1);
                            const double end = options.end_learning_rate;
                            return (rate - end) * pow(1 - done, options.power) + end;
                          });
}

struct CosineDecayOptions {
  /// The part of the rate that is left at the end.
  double alpha = 0;
  /// As in Keras: the rate first climbs to this along a straight line, and `decay_steps` follow `warmup_steps`.
  std::optional<double> warmup_target{};
  double warmup_steps = 0;
};

/// Down half a wave of a cosine in `decay_steps`.
template <detail::hyperparameter Rate, detail::step_count Step>
auto cosine_decay(const Rate& learning_rate, const Step& global_step, double decay_steps,
                  CosineDecayOptions options = {}, detail::Site site = detail::Site::current()) {
  const detail::Origin call{"cosine_decay", {}, site};
  const bool warms_up = options.warmup_steps > 0;
  if (options.warmup_steps < 0 || (warms_up && !options.warmup_target))
    detail::fail_at(call, {"a warm-up needs a warmup_target, and warmup_steps of 0 or more"});
  return detail::schedule(call, learning_rate, global_step, decay_steps, [&](const auto& rate, const auto& periods) {
    const double warmup = options.warmup_steps / decay_steps;
    const auto peak = where(options.warmup_target.has_value(), options.warmup_target.value_or(0), rate);
    const auto rising = rate + (peak - rate) * periods * (warms_up ? 1 / warmup : 0);
    const auto left = (1 - options.alpha) * detail::half_cosine(minimum(periods - warmup, 1)) + options.alpha;
    return where(periods < warmup, rising, peak * left);
  });
}

struct CosineRestartsOptions {
  /// Each period is `t_mul` times as long as the one before, and `m_mul` times as high.
  double t_mul = 2;
  double m_mul = 1;
  double alpha = 0;
};

/// `cosine_decay` again and again.
template <detail::hyperparameter Rate, detail::step_count Step>
auto cosine_decay_restarts(const Rate& learning_rate, const Step& global_step, double first_decay_steps,
                           CosineRestartsOptions options = {}, detail::Site site = detail::Site::current()) {
  const detail::Origin call{"cosine_decay_restarts", {}, site};
  if (!(options.t_mul >= 1)) detail::fail_at(call, {"t_mul must be 1 or more, or the periods would shrink to nothing"});
  return detail::schedule(
      call, learning_rate, global_step, first_decay_steps, [&](const auto& rate, const auto& periods) {
        // The lengths are a geometric series. The nudge keeps a logarithm that rounds down from delaying a restart.
        const bool grows = options.t_mul > 1;
        const double ratio = grows ? options.t_mul : 2;
        const auto restarts = floor(where(grows, log1p(periods * (ratio - 1)) / log1p(ratio - 1) + 1e-12, periods));
        const auto length = pow(options.t_mul, restarts);
        const auto start = where(grows, (length - 1) / (ratio - 1), restarts);
        const auto height = pow(options.m_mul, restarts) * detail::half_cosine((periods - start) / length);
        return rate * ((1 - options.alpha) * height + options.alpha);
      });
}

/// `values[0]` up to and including step `boundaries[0]`, then `values[1]`, and so on.
template <detail::step_count Step, detail::number Boundary, std::size_t Count, detail::number Value>
auto piecewise_constant(const Step& global_step, const std::array<Boundary, Count>& boundaries,
                        const std::array<Value, Count + 1>& values, detail::Site site = detail::Site::current()) {
  if (!std::is_sorted(boundaries.begin(), boundaries.end()))
    detail::fail_at({"piecewise_constant", {}, site}, {"its boundaries must be in rising order"});
  const detail::OnBehalfOf caller(site);
  const auto passed =
      cast<double>(Array<detail::NaturalDtype<Boundary>, Count>(boundaries)) < cast<double>(global_step);
  const auto rates = cast<detail::FloatFor<Value>>(Array<detail::NaturalDtype<Value>, Count + 1>(values));
  return detail::gather_unchecked<0, 1>(rates, reduce_sum(cast<std::int32_t>(passed)));
}

/// The same, for lists in braces.
template <detail::step_count Step, detail::number Boundary, std::size_t Count, detail::number Value, std::size_t Values>
auto piecewise_constant(const Step& global_step, const Boundary (&boundaries)[Count], const Value (&values)[Values],
                        detail::Site site = detail::Site::current()) {
  static_assert(Values == Count + 1, "piecewise_constant needs one more value than boundaries");
  return piecewise_constant(global_step, std::to_array(boundaries), std::to_array(values), site);
}

}  // namespace train
}  // namespace typeflow

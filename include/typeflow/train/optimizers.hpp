#pragma once

#include <string>
#include <utility>
#include <vector>

#include <typeflow/ops/effects/assign.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/elementwise/division.hpp>
#include <typeflow/ops/elementwise/power.hpp>
#include <typeflow/train/optimizer.hpp>
#include <typeflow/train/sparse_update.hpp>

// TensorFlow 1's optimizers, and Keras's AdamW. In a checkpoint, the state for a variable `w` is `w/NAME` and
// `w/NAME_1`.
namespace typeflow {
namespace detail {

// The rules below once more, for a row that has a sparse gradient. As in TensorFlow, the other rows and their slots
// stand still. Adam has no such rule, since there it moves every row whatever its gradient.

struct DescentOnRow {
  static constexpr bool is_linear = true;
  template <class P>
  void apply(P rate, P g, P& w) const {
    w = w - rate * g;
  }
};

struct MomentumOnRow {
  static constexpr bool is_linear = false;
  double momentum;
  bool use_nesterov;

  template <class P, class T = typename P::value_type>
  void apply(P rate, P g, P& w, P& m) const {
    m = m * static_cast<T>(momentum) + g;
    w = w - rate * (use_nesterov ? g + m * static_cast<T>(momentum) : m);
  }
};

struct RMSPropOnRow {
  static constexpr bool is_linear = false;
  double decay;
  double momentum;
  double epsilon;

  template <class P, class T = typename P::value_type>
  void apply(P rate, P g, P& w, P& s, P& m) const {
    s = s * static_cast<T>(decay) + g * g * static_cast<T>(1 - decay);
    m = m * static_cast<T>(momentum) + rate * g / simd::sqrt(s + static_cast<T>(epsilon));
    w = w - m;
  }
};

/// Counts one step of Adam. Gives a function from the rate, a gradient and its variable to what is to be subtracted.
auto adam_step(Slots& slots, const auto& options) {
  const auto next_power = [&](const char* name, auto beta) {
    const auto& power = slots.shared(options.name, name, decltype(beta){1});
    return assign(power, beta * power);
  };
  const auto correction =
      sqrt(1 - next_power("/beta2_power", options.beta2)) / (1 - next_power("/beta1_power", options.beta1));
  return [&slots, &options, correction]<class V>(const auto& rate, const auto& g, const V& w) {
    const auto& first = slots.of(w, options.name);
    const auto& second = slots.of(w, options.name, "_1");
    const auto m = assign(first, options.beta1 * first + (1 - options.beta1) * g);
    const auto v = assign(second, options.beta2 * second + (1 - options.beta2) * square(g));
    return rate * cast<typename V::dtype>(correction) * m / (sqrt(v) + options.epsilon);
  };
}

}  // namespace detail

namespace train {

/// `w -= learning_rate * g`
template <detail::hyperparameter Rate>
class GradientDescentOptimizer : public detail::Optimizer<GradientDescentOptimizer<Rate>, Rate> {
  using Base = detail::Optimizer<GradientDescentOptimizer, Rate>;
  friend Base;

 public:
  explicit GradientDescentOptimizer(Rate learning_rate) : Base(std::move(learning_rate)) {}

 private:
  auto updater() const {
    return [rate = this->learning_rate()](const auto& g, const auto& w) {
      const auto update_all = [&] { return assign_sub(w, rate(w) * g); };
      return detail::update_rows_or(update_all, detail::DescentOnRow{}, rate(w), g, w);
    };
  }
};

struct MomentumOptions {
  std::string name = "Momentum";
  bool use_nesterov = false;
};

/// `m = momentum * m + g`, and `w -= learning_rate * m`, or with Nesterov's look-ahead `learning_rate * (g + momentum *
/// m)`.
template <detail::hyperparameter Rate>
class MomentumOptimizer : public detail::Optimizer<MomentumOptimizer<Rate>, Rate> {
  using Base = detail::Optimizer<MomentumOptimizer, Rate>;
  friend Base;

 public:
  MomentumOptimizer(Rate learning_rate, double momentum, MomentumOptions options = {})
      : Base(std::move(learning_rate)), momentum_(momentum), options_(std::move(options)) {}

 private:
  auto updater() const {
    return [this, rate = this->learning_rate()](const auto& g, const auto& w) {
      const auto& slot = this->slots().of(w, options_.name);
      const auto update_all = [&] {
        const auto m = assign(slot, momentum_ * slot + g);
        return assign_sub(w, rate(w) * where(options_.use_nesterov, g + momentum_ * m, m));
      };
      const detail::MomentumOnRow rule{momentum_, options_.use_nesterov};
      return detail::update_rows_or(update_all, rule, rate(w), g, w, slot);
    };
  }

  double momentum_;
  MomentumOptions options_;
};

struct RMSPropOptions {
  double decay = 0.9;
  double momentum = 0;
  double epsilon = 1e-10;
  std::string name = "RMSProp";
};

/// `s = decay * s + (1 - decay) * g²` from 1, `m = momentum * m + learning_rate * g / sqrt(s + epsilon)`, and `w -= m`.
template <detail::hyperparameter Rate>
class RMSPropOptimizer : public detail::Optimizer<RMSPropOptimizer<Rate>, Rate> {
  using Base = detail::Optimizer<RMSPropOptimizer, Rate>;
  friend Base;

 public:
  explicit RMSPropOptimizer(Rate learning_rate, RMSPropOptions options = {})
      : Base(std::move(learning_rate)), options_(std::move(options)) {}

 private:
  auto updater() const {
    return [this, rate = this->learning_rate()]<class V>(const auto& g, const V& w) {
      const auto& squares = this->slots().of(w, options_.name, "", typename V::dtype{1});
      const auto& moment = this->slots().of(w, options_.name, "_1");
      const auto update_all = [&] {
        const auto s = assign(squares, options_.decay * squares + (1 - options_.decay) * square(g));
        return assign_sub(w, assign(moment, options_.momentum * moment + rate(w) * g / sqrt(s + options_.epsilon)));
      };
      const detail::RMSPropOnRow rule{options_.decay, options_.momentum, options_.epsilon};
      return detail::update_rows_or(update_all, rule, rate(w), g, w, squares, moment);
    };
  }

  RMSPropOptions options_;
};

struct AdamOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  std::string name = "Adam";
};

/// With `m` and `v` the decaying averages of `g` and `g²`, step `t` is
/// `w -= learning_rate * sqrt(1 - beta2^t) / (1 - beta1^t) * m / (sqrt(v) + epsilon)`.
template <detail::hyperparameter Rate = double>
class AdamOptimizer : public detail::Optimizer<AdamOptimizer<Rate>, Rate> {
  using Base = detail::Optimizer<AdamOptimizer, Rate>;
  friend Base;

 public:
  explicit AdamOptimizer(Rate learning_rate = static_cast<Rate>(0.001), AdamOptions options = {})
      : Base(std::move(learning_rate)), options_(std::move(options)) {}

 private:
  auto updater() const {
    return [step = detail::adam_step(this->slots(), options_), rate = this->learning_rate()](
               const auto& g, const auto& w) { return assign_sub(w, step(rate(w), g, w)); };
  }

  AdamOptions options_;
};

struct AdamWOptions {
  double weight_decay = 0.004;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-7;
  /// A variable does not decay if its name or its path contains one of these, such as "bias".
  std::vector<std::string> exclude_from_weight_decay{};
  std::string name = "AdamW";
};

/// Keras's AdamW, with its defaults: Adam's step, and beside it `w -= learning_rate * weight_decay * w`.
template <detail::hyperparameter Rate = double>
class AdamWOptimizer : public detail::Optimizer<AdamWOptimizer<Rate>, Rate> {
  using Base = detail::Optimizer<AdamWOptimizer, Rate>;
  friend Base;

 public:
  explicit AdamWOptimizer(Rate learning_rate = static_cast<Rate>(0.001), AdamWOptions options = {})
      : Base(std::move(learning_rate)), options_(std::move(options)) {}

 private:
  double decay_of(const detail::Origin& variable) const {
    const detail::Words names = detail::join({variable.name, "\n", full_name(variable)});
    for (const std::string& part : options_.exclude_from_weight_decay) {
      if (std::string_view(names).find(part) != std::string_view::npos) return 0;
    }
    return options_.weight_decay;
  }

  auto updater() const {
    return [this, step = detail::adam_step(this->slots(), options_), rate = this->learning_rate()](const auto& g,
                                                                                                   const auto& w) {
      const auto descent = step(rate(w), g, w);
      return assign_sub(w, descent + rate(w) * decay_of(own_node(w).node_->origin) * w);
    };
  }

  AdamWOptions options_;
};

}  // namespace train
}  // namespace typeflow

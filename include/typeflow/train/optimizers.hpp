#pragma once

#include <string>
#include <utility>

#include <typeflow/ops/effects/assign.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/elementwise/division.hpp>
#include <typeflow/ops/elementwise/power.hpp>
#include <typeflow/train/optimizer.hpp>
#include <typeflow/train/sparse_update.hpp>

// TensorFlow 1's optimizers. In a checkpoint, the state for a variable `w` is `w/NAME` and `w/NAME_1`.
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
  auto next_power(const char* name, double beta) const {
    const auto& power = this->slots().shared(options_.name, name, 1.0);
    return assign(power, beta * power);
  }

  auto updater() const {
    const auto correction =
        sqrt(1 - next_power("/beta2_power", options_.beta2)) / (1 - next_power("/beta1_power", options_.beta1));
    return [this, correction, rate = this->learning_rate()]<class V>(const auto& g, const V& w) {
      const auto& first = this->slots().of(w, options_.name);
      const auto& second = this->slots().of(w, options_.name, "_1");
      const auto m = assign(first, options_.beta1 * first + (1 - options_.beta1) * g);
      const auto v = assign(second, options_.beta2 * second + (1 - options_.beta2) * square(g));
      return assign_sub(w, rate(w) * cast<typename V::dtype>(correction) * m / (sqrt(v) + options_.epsilon));
    };
  }

  AdamOptions options_;
};

}  // namespace train
}  // namespace typeflow

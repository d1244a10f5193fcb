#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <typeflow/debug/probe.hpp>

namespace typeflow::detail::debugger {

/// The gradient of a named node that the backward pass takes term by term, and never adds up: see `label_terms`.
class GradientSum {
 public:
  GradientSum(const Probe& probe, const Layout& layout) : probe_(probe), layout_(layout) {}

  void restart() { total_.clear(); }

  // Kernels, whose context is the sum.

  static void add(const Arguments& arguments) {
    GradientSum& sum = *static_cast<GradientSum*>(arguments.context);
    if (!sum.probe_.is_wanted()) return;
    const Elements term{&sum.layout_, arguments.get<const void>(0)};
    sum.total_.resize(sum.layout_.size);
    for (std::size_t i = 0; i < sum.total_.size(); ++i) sum.total_[i] += term[i];
  }

  static void finish(const Arguments& arguments) {
    GradientSum& sum = *static_cast<GradientSum*>(arguments.context);
    if (!sum.probe_.is_wanted()) return;
    sum.total_.resize(sum.layout_.size);
    if (sum.layout_.dtype == Dtype::float64) {
      sum.probe_.show(sum.total_.data());
    } else {
      std::vector<float> rounded(sum.total_.size());
      std::transform(sum.total_.begin(), sum.total_.end(), rounded.begin(),
                     [](double x) { return static_cast<float>(x); });
      sum.probe_.show(rounded.data());
    }
    sum.restart();
  }

 private:
  const Probe& probe_;
  const Layout& layout_;
  std::vector<double> total_;
};

}  // namespace typeflow::detail::debugger

#pragma once

#include <tuple>

#include <typeflow/building/build.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/plan/demand.hpp>

namespace typeflow::detail {

/// Its first operand, which a special kernel computes, with the derivative of its second: a twin that gives the same
/// value by ordinary operations. The twin's kernels are compiled, and run, only where a gradient needs them.
struct WithDerivativeOf : Operation {
  static constexpr auto traits =
      Traits{.name = "identity", .role = Role::scaffolding, .chooses_inputs = true, .ends_in_twin = true};
  static constexpr auto derivative = Derivative{.operands = {1}, .ties_effects = true};
  static constexpr auto infer(auto value, auto /*twin*/) { return value; }

  static void demand(Demand& demand, Task& task) { demand.require_only_operand(task, 0); }
  static constexpr auto plan = &plan_alias;

  /// The kernel may have an effect, which a run that fetches only gradients must have too.
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& value, const auto& /*twin*/) {
    return std::tuple{NoGradient{}, build<After>(Site{}, grad, value)};
  }
};

}  // namespace typeflow::detail

#pragma once

#include <string_view>
#include <utility>

#include <typeflow/building/build.hpp>
#include <typeflow/building/define_function.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/graph/node_registry.hpp>
#include <typeflow/ops/effects/variable.hpp>
#include <typeflow/ops/effects/variable_list.hpp>

namespace typeflow {
namespace detail {

/// Its inputs are variables. Each is initialized at its own place in build order, so a chain of them just works.
struct Initialize : Operation {
  static constexpr auto traits = Traits{.name = "initializer", .is_effect = true, .chooses_inputs = true};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr NoValue infer() { return {}; }

  [[gnu::cold]] static void demand(Demand& demand, Task& task) {
    demand.require_operands(task);
    demand.initializing = true;
    for (const NodePtr& variable : task.node->inputs) demand.require(*variable->as<VariableRecord>().initial_value);
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    for (Task* variable : task.operands) {
      const Task& initial_value = *draft.task_of(*variable->node->as<VariableRecord>().initial_value);
      VariableRecord::finish_write(draft, *variable, *variable,
                                   draft.emit_copy(*variable, initial_value.value, variable->value));
    }
  }

  static auto of(Vector<NodePtr> variables, Site site) {
    auto initializer = build<Initialize>(site);
    initializer.node_->inputs = std::move(variables);
    if (initializer.node_->scope) {
      fail_at(initializer.node_->origin, {"it cannot be built inside a branch or a loop; use tf::assign there"});
    }
    return initializer;
  }
};

}  // namespace detail

/// A node that gives these variables their initial values: a tuple of them, a model, an optimizer, or a tuple of those.
template <detail::holds_variables List>
  requires(!detail::refusal<detail::ModelVerdict<List>>)
auto variables_initializer(const List& var_list, detail::Site site = detail::Site::current()) {
  detail::Vector<detail::NodePtr> nodes;
  for (const detail::KeyedVariable& variable : detail::keyed_variables(var_list)) nodes.push_back(variable.memory);
  return detail::Initialize::of(std::move(nodes), site);
}
template <class List>
TYPEFLOW_REFUSING_OVERLOAD(variables_initializer, (detail::ModelVerdict<List>{}), const List&);

/// A node that initializes every variable that is alive now, on any thread.
inline auto global_variables_initializer(detail::Site site = detail::Site::current()) {
  return detail::Initialize::of(detail::all_variables().alive(), site);
}

}  // namespace typeflow

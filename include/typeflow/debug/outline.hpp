#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <typeflow/core/allocation.hpp>
#include <typeflow/debug/nodes.hpp>
#include <typeflow/plan/planner.hpp>
#include <typeflow/session/session.hpp>

namespace typeflow::detail::debugger {

/// One task of a plan: a node, and those that its kernel computes on the way.
struct Unit {
  const Node* node;
  Nodes fused;
  /// The nodes whose memory it reads.
  Nodes inputs;
  bool has_steps;
  /// Its value is given, and it does not run.
  bool is_fed;

  static Unit of(const Task& task) {
    Unit unit{task.node, fused_into(task), {}, task.first_step != nullptr, !task.runs};
    for (const Task* operand : task.operands) unit.inputs.push_back(operand->node);
    if (task.runs && task.operands.empty()) unit.inputs = inputs_of(*task.node);
    return unit;
  }
};

/// What a `tf::Session` would do for some fetches, read from its own plan. Nothing is run.
struct Outline {
  Vector<NodePtr> fetches;
  /// In the order they run.
  std::vector<Unit> units;
  /// The nodes of all units, fused or not.
  NodeSet reached;
  std::size_t working_bytes = 0;

  /// Takes what `Session::run` takes, but needs no feed for a placeholder.
  template <run_argument... Arguments>
  static Outline of(const Arguments&... arguments) {
    using Fetched = FetchedBy<Arguments...>;
    using Fed = FedBy<Arguments...>;
    SortedArguments<Fetched::size, Fed::size> sorted;
    (sorted.add(arguments), ...);
    return of_request(sorted.request(recipes<Fetched, Fed>));
  }

 private:
  class Reader;
  static Outline of_request(const Request& request);
};

class Outline::Reader : public Inspector {
 public:
  explicit Reader(Outline& outline) : outline_(outline) {}

  void before_steps(Draft& draft) override {
    draft.tasks.for_each([&](Task& task) {
      if (!task.runs || !task.node->op->needs_feed) return;
      task.runs = false;
      task.feed = &draft.records.make<Value>(draft.external(draft.plan.records.make<Port>(), task.layout().bytes));
    });
  }

  void before_schedule(Draft& draft) override {
    draft.tasks.for_each([&](const Task& task) {
      const Unit& unit = outline_.units.emplace_back(Unit::of(task));
      outline_.reached.insert(unit.node);
      outline_.reached.insert(unit.fused.begin(), unit.fused.end());
    });
  }

 private:
  Outline& outline_;
};

inline Outline Outline::of_request(const Request& request) {
  Outline outline;
  outline.fetches.assign(request.fetches.begin(), request.fetches.end());
  State state;
  state.inspector = std::make_unique<Reader>(outline);
  Plan plan;
  // It never runs, so rows need no counts.
  make_plan(plan, state,
            {request.fetches, request.feeds, request.recipes, [](Draft&, const Demand&, const Request&) {}});
  outline.working_bytes = plan.working_bytes();
  return outline;
}

/// The marks at the two ends of a loop, which the library builds around the user's nodes.
inline bool is_loop_mark(const Node& node) {
  return node.op->role == Role::loop_entry || node.op->role == Role::loop_end;
}

inline bool is_loop_body(const Scope& scope) {
  return scope.parent && scope.parent->repeats && LoopParts::of(*scope.parent).body().get() == &scope;
}
inline bool is_branch(const Scope& scope) { return scope.guard && !is_loop_body(scope); }

/// The branches and loops around `scope`, outermost first. A loop is there once, as the scope of its variables.
inline std::vector<const Scope*> control_path(const Scope* scope) {
  std::vector<const Scope*> path;
  for (; scope != nullptr; scope = scope->parent.get()) {
    if (scope->repeats || is_branch(*scope)) path.insert(path.begin(), scope);
  }
  return path;
}

}  // namespace typeflow::detail::debugger

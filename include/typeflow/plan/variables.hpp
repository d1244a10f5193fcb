#pragma once

#include <cstddef>
#include <cstring>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/origin.hpp>
#include <typeflow/plan/draft.hpp>
#include <typeflow/plan/plan.hpp>
#include <typeflow/plan/state.hpp>

// Keeps a run from using a variable that has no value, in such a way that a run which fails for that changes nothing.
//
// Most uses are certain, and those are checked before the first step. A use in a branch or a loop is checked when it is
// reached. If variables may have been assigned by then, they are copied beforehand and put back.
namespace typeflow::detail {

class InitializationChecks;

/// A variable, as one plan uses it.
struct VariableUse {
  NodeState* state;
  const Origin* origin;
  std::size_t bytes;
  InitializationChecks* checks;
  VariableUse* next = nullptr;
  bool belongs_to_stream = false;
  bool is_assigned = false;
  /// No run can do without its value.
  bool is_required = false;
  /// At the step being looked at: it is sure to have a value, and it may have been assigned.
  bool has_value = false;
  bool may_have_value = false;
  /// As it was when the run began.
  AlignedBytes saved_value{};
  bool was_initialized = false;
};

class InitializationChecks : public Prologue {
 public:
  /// Those of the draft's plan.
  static InitializationChecks& of(Draft& draft) {
    Prologue*& checks = draft.plan.initialization_checks;
    if (checks == nullptr) checks = &draft.plan.records.make<InitializationChecks>();
    return static_cast<InitializationChecks&>(*checks);
  }

  /// Adds a variable to the plan, and gives its memory.
  [[gnu::cold]] Value add(Draft& draft, Node& variable) {
    const std::size_t bytes = variable.type->layout->bytes;
    NodeState& state = draft.state.of(variable, bytes);
    auto& use = draft.plan.records.make<VariableUse>(&state, &variable.origin, bytes, this);
    *end_ = &use;
    end_ = &use.next;
    ++count_;
    const Value memory = draft.external(state.value.cell(), bytes);
    memory.buffer->variable = &use;
    return memory;
  }

  /// Has `task` fail here unless `variable` has a value.
  static void emit_check(Draft& draft, Task& task, VariableUse& variable) { emit(draft, task, variable, &check); }

  /// Notes that `variable` has one from here on.
  static void emit_mark(Draft& draft, Task& task, VariableUse& variable) { emit(draft, task, variable, &mark); }

  /// Takes the certain checks out of the scheduled steps, and lists the variables for the plan.
  [[gnu::cold]] void settle(Plan& plan, DraftStep* first) {
    bool has_assigned = false;
    bool may_fail_here = false;
    for (DraftStep* step = first; step != nullptr; step = step->next) {
      // In a loop, a check can come after an assignment that stands below it.
      if (step->scope == nullptr) may_fail_here = false;
      if (step->step.idle_after == nullptr) continue;
      auto& variable = *static_cast<VariableUse*>(step->step.arguments.context);
      if (step->is_check) {
        variable.is_required |= step->scope == nullptr && !variable.may_have_value;
        variable.has_value |= variable.is_required;
        if (variable.has_value) step->kind = DraftStep::Kind::label;
        may_fail_here |= !variable.has_value && !variable.state->initialized;
      } else {
        has_assigned = variable.may_have_value = true;
        variable.has_value |= step->scope == nullptr;
      }
      can_undo_ |= may_fail_here && has_assigned;
    }
    list_variables(plan);
  }

  void run(Plan& plan) override {
    bool are_all_initialized = true;
    for (const VariableUse* variable = first_; variable != nullptr; variable = variable->next) {
      if (variable->state->initialized) continue;
      if (variable->is_required) refuse(*variable);
      are_all_initialized = false;
    }
    if (are_all_initialized) return drop_idle_steps(plan);
    for (VariableUse* variable = first_; can_undo_ && variable != nullptr; variable = variable->next) {
      if (!variable->is_assigned) continue;
      variable->was_initialized = variable->state->initialized;
      std::memcpy(variable->saved_value.data(), variable->state->value.data(), variable->bytes);
    }
  }

 private:
  [[gnu::cold]] static void emit(Draft& draft, Task& task, VariableUse& variable, Kernel kernel) {
    DraftStep& step = draft.emit(task, kernel);
    step.is_check = kernel == &check;
    step.step.arguments.context = &variable;
    step.step.idle_after = &variable.state->initialized;
  }

  static void mark(const Arguments& arguments) {
    static_cast<VariableUse*>(arguments.context)->state->initialized = true;
  }

  static void check(const Arguments& arguments) {
    const auto& variable = *static_cast<const VariableUse*>(arguments.context);
    if (variable.state->initialized) return;
    variable.checks->undo();
    refuse(variable);
  }

  [[noreturn]] static void refuse(const VariableUse& variable) {
    // The global initializer would start a stream too, but would also overwrite weights that were restored.
    const char* const remedy =
        variable.belongs_to_stream ? "the stream's reset()" : "tf::global_variables_initializer()";
    fail_at(*variable.origin, {"Attempting to use uninitialized value ", full_name(*variable.origin), "; run ", remedy,
                               " in this Session first"});
  }

  void undo() const {
    for (const VariableUse* variable = first_; can_undo_ && variable != nullptr; variable = variable->next) {
      if (!variable->is_assigned) continue;
      variable->state->initialized = variable->was_initialized;
      std::memcpy(variable->state->value.data(), variable->saved_value.data(), variable->bytes);
    }
  }

  [[gnu::cold]] void list_variables(Plan& plan) {
    plan.variables = plan.records.zeroed<NodeState*>(count_);
    NodeState** used = plan.variables.data();
    NodeState** const assigned = plan.records.zeroed<NodeState*>(count_).data();
    std::size_t assigned_count = 0;
    for (VariableUse* variable = first_; variable != nullptr; variable = variable->next) {
      *used++ = variable->state;
      if (!variable->is_assigned) continue;
      assigned[assigned_count++] = variable->state;
      if (can_undo_) variable->saved_value = AlignedBytes(variable->bytes);
    }
    plan.assigned_variables = {assigned, assigned_count};
  }

  /// Between runs a variable never loses its value, so once all have one the checks and marks can go for good.
  [[gnu::cold]] static void drop_idle_steps(Plan& plan) {
    plan.initialization_checks = nullptr;
    Step* kept = plan.steps.begin();
    for (Step& step : plan.steps) {
      step.moves_to = kept;
      if (step.idle_after == nullptr) ++kept;
    }
    for (Step& step : plan.steps) {
      if (step.kernel == nullptr) step.target = step.target == plan.steps.end() ? kept : step.target->moves_to;
    }
    for (const Step& step : plan.steps) {
      if (step.idle_after == nullptr) *step.moves_to = step;
    }
    plan.steps = {plan.steps.begin(), static_cast<std::size_t>(kept - plan.steps.begin())};
  }

  VariableUse* first_ = nullptr;
  VariableUse** end_ = &first_;
  std::size_t count_ = 0;
  bool can_undo_ = false;
};

}  // namespace typeflow::detail

#pragma once

#include <cstddef>
#include <utility>

#include <typeflow/autodiff/tape.hpp>
#include <typeflow/building/operation.hpp>
#include <typeflow/ops/control/loop.hpp>
#include <typeflow/plan/borrowing.hpp>

// A backward loop runs once for each iteration of its forward loop, last first. It sees that iteration's values through
// Saved nodes, so no forward effect runs again. The gradient of a Saved node travels back the same way, as another, so
// loops can be differentiated any number of times.
namespace typeflow::detail {

/// The attributes of a Saved node that crosses from one loop to another. One with none is its operand.
struct Crossing : KeptLoops {
  /// The scope in which the operand is saved, each time that it runs.
  ScopePtr from;
  /// The type of a `SavedAnything`.
  NodeType type{};

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    plan_alias(draft, task);
    if (!task.node->attributes || task.value.bytes == 0) return;
    const Scope& from = *task.node->as<Crossing>().from;
    if (stays_the_same(draft, task.value, *outermost_loop(&from, task.scope()))) return;

    // Values come back right after the loop's condition, and a branch's after its predicate, which came back earlier.
    const Scope& loop = *loop_around(task.scope());
    Tape& tape = Tape::record(draft, task.value, from, task.scope());
    task.value = draft.temporary(task.value.bytes, &loop);
    tape.pop_in(draft, *draft.task_of(*LoopParts::of(loop).condition()), task.scope(), task.value);
  }

 private:
  /// Whether one `value` serves for every iteration of `loop`, so that weights need not be copied in each.
  static bool stays_the_same(Draft& draft, Value& value, const Scope& loop) {
    if (value.buffer->is_placed()) return true;  // A constant, or a feed.
    Buffer* const variable = value.buffer->lender;
    if (variable == nullptr) return false;
    if (!encloses(&loop, value.buffer->scope)) return true;  // It was read before the loop.

    // Nothing has assigned it since the loop began, so each read gave what a read before the loop does. That one keeps
    // its value, whatever is assigned later.
    Task& entry = entry_of(draft, loop);
    if (variable->last_written > entry.node->serial) return false;
    Task read{.node = entry.node};
    value.buffer = borrow(draft, read, {variable, 0, variable->bytes}).buffer;
    read.last_step->next = std::exchange(entry.first_step, read.first_step);
    return true;
  }
};

/// The value that its operand had in the matching iteration of an earlier loop.
struct Saved : Operation {
  static constexpr auto traits = Traits{.name = "saved value", .role = Role::saved, .rows = RowRule::passed_on};
  static constexpr auto infer(auto value) { return value; }
  static constexpr auto plan = &Crossing::plan;
};

/// The same, where no type names the operand: for a predicate, and for what a user's gradient function captures.
struct SavedAnything : Operation {
  static constexpr auto traits = Traits{.name = "saved value", .role = Role::scaffolding, .rows = RowRule::passed_on};
  static constexpr auto derivative = Derivative{
      .excuse =
          "a gradient function captured in a loop, and cannot be differentiated again; define an operation with "
          "a pullback"};
  static constexpr NoValue infer() { return {}; }
  static constexpr auto plan = &Crossing::plan;
};

/// The condition of a backward loop: whether a forward iteration is left. The forward loop pushes a false, and then a
/// true for each iteration. Its one input is the forward loop's end.
struct IterationLeft : Operation {
  static constexpr auto traits = Traits{.name = "while_loop"};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr Spec<bool, Shape<>> infer() { return {}; }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    const Value none_left = constant_flag<false>(draft);
    const Scope& forward_body = *LoopParts(*task.node->inputs[0]).body();
    task.value = draft.temporary(task);
    Tape::record(draft, constant_flag<true>(draft), forward_body, task.scope(), &none_left)
        .pop_in(draft, task, task.scope(), task.value);
  }
};

/// The type of the end of every backward loop. It names only the helpers above; the gradient's manifest has the rest.
using BackwardEnd = NodeOf<LoopEnd, NodeOf<LoopEntry>, NodeOf<IterationLeft>, NodeOf<SavedAnything>>;

}  // namespace typeflow::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <typeflow/autodiff/tape.hpp>
#include <typeflow/building/operation.hpp>
#include <typeflow/ops/control/loop.hpp>
#include <typeflow/plan/borrowing.hpp>
#include <typeflow/plan/draft.hpp>

// A backward loop runs once for each iteration of its forward loop, last first, and its nodes use the forward nodes as
// ordinary operands. The planner puts each such value on a tape, so no forward effect runs again.
namespace typeflow::detail {

/// The steps that carry values from one forward scope to the backward scope that retraces it.
class Retrace {
 public:
  /// `backward` is the body of a backward loop, or a branch in one.
  Retrace(Draft& draft, const Scope& backward) : draft_(draft), backward_(backward), body_(&backward) {
    while (!body_->parent->repeats) body_ = body_->parent.get();
  }

  /// Gives each operand of `task` that belongs to a forward loop a stand-in.
  [[gnu::cold]] static void replace_operands(Draft& draft, Task& task) {
    for (Task*& operand : task.operands) {
      const Scope* scope = task.scope();
      const Scope* inner = nullptr;
      for (; scope != nullptr && (!scope->retraces || scope->retraces.get() != operand->scope());
           scope = scope->parent.get())
        inner = scope;
      if (!rewinds(scope) || operand->value.bytes == 0) continue;
      // A loop variable is taken back in the body, which the last test of the condition does not reach.
      operand = &Retrace(draft, scope->repeats ? *inner : *scope).stand_in(*operand);
    }
  }

  /// A new tape for values of `bytes`, with room for all of them if every loop around has a known length.
  [[gnu::cold]] Tape& make_tape(std::size_t bytes, std::size_t extra_each_loop = 0) const {
    auto& tape = draft_.plan.records.make<Tape>();
    std::size_t room = bytes;
    for (const Scope* scope = body_->parent.get(); scope != nullptr; scope = scope->parent.get()) {
      if (!scope->repeats || !scope->retraces) continue;
      const std::size_t iterations = scope->retraces->iterations;
      if (iterations == SIZE_MAX || __builtin_mul_overflow(room, iterations + extra_each_loop, &room)) room = 0;
    }
    tape.reserve(room);
    return tape;
  }

  /// It goes before whatever else was put at the start of the outermost forward loop.
  void clear_at_start(Tape& tape) const { on(tape, draft_.emit_first(outermost_entry(), &Tape::clear)); }

  /// At the end of each forward iteration that entered the scope, before the variables are updated.
  void push(Tape& tape, Value value) const {
    on(tape, draft_.emit_first(*draft_.task_of(forward_loop().end()), &Tape::push, {value})).scope =
        backward_.retraces.get();
  }

  LoopParts forward_loop() const { return LoopParts::of(*body_->parent->retraces); }

  static DraftStep& on(Tape& tape, DraftStep& step) {
    step.step.arguments.context = &tape;
    if (!step.operands.empty()) step.step.arguments.bytes = step.operands[0].bytes;
    return step;
  }

 private:
  /// Whether `scope` retraces a part of a loop. The values of a branch outside all loops are still there.
  static bool rewinds(const Scope* scope) {
    while (scope != nullptr && scope->retraces && !scope->repeats) scope = scope->parent.get();
    return scope != nullptr && scope->retraces;
  }

  [[gnu::cold]] Task& stand_in(Task& forward) const {
    if (forward.value.buffer->is_placed()) return forward;  // A constant or a feed is the same in every iteration.
    if (forward.replayed_in == &backward_) return *forward.replay;
    forward.replayed_in = &backward_;
    forward.replay = &(draft_.records.make<Task>() = {.node = forward.node, .value = forward.value});

    // Values come back right after the backward condition, and a branch's after its predicate, which came back earlier.
    Task& start = *draft_.task_of(*body_->guard);
    Value& value = forward.replay->value;
    Buffer* const variable = value.buffer->lender;
    if (variable != nullptr && variable->last_written < outermost_entry().node->serial) {
      // Weights that nothing has assigned since the loop began are read again instead.
      value.buffer = borrow(draft_, start, {variable, 0, variable->bytes}).buffer;
    } else {
      Tape& tape = make_tape(value.bytes);
      push(tape, value);
      clear_at_start(tape);
      value = draft_.temporary(value.bytes, body_->parent.get());
      on(tape, draft_.emit(start, &Tape::pop, {value}));
    }
    start.last_step->scope = &backward_;
    return *forward.replay;
  }

  Task& outermost_entry() const {
    const Scope* outermost = nullptr;
    for (const Scope* scope = body_; scope != nullptr; scope = scope->parent.get()) {
      if (scope->repeats && scope->retraces) outermost = scope->retraces.get();
    }
    return *draft_.task_of(*LoopParts::of(*outermost).entry());
  }

  Draft& draft_;
  const Scope& backward_;
  const Scope* body_;
};

/// The condition of a backward loop: whether a forward iteration is left. The forward loop tapes a false, and then a
/// true for each iteration. Its one input is the forward loop's end.
struct Rewind : Operation {
  static constexpr Traits traits{.name = "gradient"};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr Spec<bool, Shape<>> infer() { return {}; }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    const Retrace retrace(draft, *LoopParts::of(*task.scope()).body());
    Tape& tape = retrace.make_tape(sizeof(bool), 1);
    retrace.push(tape, constant_flag<true>(draft));
    Retrace::on(tape, draft.emit_first(*draft.task_of(*retrace.forward_loop().entry()), &Tape::push,
                                       {constant_flag<false>(draft)}));
    retrace.clear_at_start(tape);
    task.value = draft.temporary(task);
    Retrace::on(tape, draft.emit(task, &Tape::pop, {task.value}));
    draft.before_planning = &Retrace::replace_operands;
  }
};

/// The predicate of a branch in a backward loop. Its one input is the forward predicate, which comes off a tape.
struct RetracedGuard : Operation {
  static constexpr Traits traits{.name = "gradient"};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr Spec<bool, Shape<>> infer() { return {}; }
  static constexpr auto plan = &plan_alias;
};

/// The end of a backward loop. Its type names only the helpers above; `Steered` names the rest.
struct BackwardLoopEnd : LoopEnd {
  static constexpr Traits traits{.name = "gradient", .role = Role::loop_end, .is_effect = true, .chooses_inputs = true};
  static constexpr Derivative derivative{.operands = no_operands, .steers = true};
};

using BackwardEnd = NodeOf<BackwardLoopEnd, NodeOf<LoopEntry>, NodeOf<Rewind>, NodeOf<RetracedGuard>>;

}  // namespace typeflow::detail

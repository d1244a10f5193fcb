#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/ops/control/loop.hpp>
#include <typeflow/plan/draft.hpp>

namespace typeflow::detail {

/// A stack of values of one size. A loop pushes them, and a later loop that goes the other way pops them.
class Tape {
 public:
  /// Pushes `value` at the end of each iteration that entered the scope `from`, for a loop around `to` to pop. With a
  /// `marker`, each run of the loop around `from` pushes that first.
  ///
  /// If the loops' lengths are known, a run never allocates. Otherwise the tape grows, and keeps its room.
  [[gnu::cold]] static Tape& record(Draft& draft, Value value, const Scope& from, const Scope* to,
                                    const Value* marker = nullptr) {
    auto& tape = draft.plan.records.make<Tape>();
    std::size_t room = tape.whole_bytes_ = value.bytes;
    tape.live_ = value.live;
    const Scope* around_both = &from;
    for (; !encloses(around_both, to); around_both = around_both->parent.get()) {
      if (!around_both->repeats) continue;
      const std::size_t iterations = around_both->iterations;
      if (iterations == SIZE_MAX || __builtin_mul_overflow(room, iterations + (marker == nullptr ? 0 : 1), &room))
        room = 0;
    }
    tape.reserve(room);

    const Scope& loop = *loop_around(&from);
    tape.attach(draft.emit_first(*draft.task_of(LoopParts::of(loop).end()), &push, {value}), &from);
    if (marker != nullptr) tape.attach(draft.emit_first(entry_of(draft, loop), &push, {*marker}), loop.parent.get());
    tape.attach(draft.emit_first(entry_of(draft, *outermost_loop(&from, to)), &clear), around_both);
    return tape;
  }

  /// After the steps that `task` has.
  void pop_in(Draft& draft, Task& task, const Scope* scope, Value value) {
    attach(draft.emit(task, &pop, {value}), scope);
  }

 private:
  void attach(DraftStep& step, const Scope* scope) {
    step.scope = scope;
    step.step.arguments.context = this;
  }

  void reserve(std::size_t bytes) {
    AlignedBytes larger(bytes);
    std::memset(larger.data(), 0, bytes);  // So that a run finds its pages there.
    if (used_ != 0) std::memcpy(larger.data(), memory_.data(), used_);
    memory_ = std::move(larger);
    capacity_ = bytes;
  }

  // Kernels, whose context is the tape.

  /// A run that failed may have left values behind.
  static void clear(const Arguments& arguments) { of(arguments).used_ = 0; }

  static void push(const Arguments& arguments) {
    Tape& tape = of(arguments);
    if (tape.used_ + tape.value_bytes() > tape.capacity_) tape.reserve(2 * (tape.used_ + tape.value_bytes()));
    std::memcpy(tape.top(), arguments.get<const void>(0), tape.value_bytes());
    tape.used_ += tape.value_bytes();
  }

  /// A tape of gradients stays empty if its loop lies in a branch that was not taken. They are zero then.
  static void pop(const Arguments& arguments) {
    Tape& tape = of(arguments);
    if (tape.used_ == 0) {
      std::memset(arguments.get<void>(0), 0, tape.value_bytes());
    } else {
      tape.used_ -= tape.value_bytes();
      std::memcpy(arguments.get<void>(0), tape.top(), tape.value_bytes());
    }
  }

  static Tape& of(const Arguments& arguments) { return *static_cast<Tape*>(arguments.context); }
  std::size_t value_bytes() const { return live_ == nullptr ? whole_bytes_ : live_->bytes; }
  std::byte* top() const { return static_cast<std::byte*>(memory_.data()) + used_; }

  AlignedBytes memory_;
  std::size_t whole_bytes_ = 0;
  const Layout* live_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t used_ = 0;
};

}  // namespace typeflow::detail

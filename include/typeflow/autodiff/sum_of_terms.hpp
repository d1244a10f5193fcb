#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/ops/control/loop.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/plan/draft.hpp>

namespace typeflow::detail {

/// Carries a gradient into the scope where it applies. It takes no step.
struct Gate : PassThrough {
  static constexpr auto traits = Traits{.name = "identity", .role = Role::scaffolding, .cost = 0};
};

inline void zero_kernel(const Arguments& arguments) { std::memset(arguments.get<void>(0), 0, arguments.bytes); }

/// Adds up a task's operands. One that was built in a branch counts only if that branch ran, and one that was built in
/// a loop counts in every iteration.
class SumSteps {
 public:
  [[gnu::cold]] static void plan(Draft& draft, Task& task, Kernel add) {
    SumSteps sum(draft, task, add);
    for (Task* term : task.operands) {
      if (const Scope* const loop = outermost_loop(term->scope(), task.scope())) sum.add_in_loop(*term, *loop);
    }
    for (const Task* term : task.operands) {
      if (sum.always_counts(*term)) sum.add_always(*term);
    }
    for (const Task* term : task.operands) {
      if (!sum.always_counts(*term) && outermost_loop(term->scope(), task.scope()) == nullptr) sum.add_in_branch(*term);
    }
    if (task.value.buffer == nullptr) sum.start_from_zero(draft.emit(task, &zero_kernel, {sum.total_}));
  }

 private:
  SumSteps(Draft& draft, Task& task, Kernel add)
      : draft_(draft), task_(task), add_(add), total_(draft.temporary(task)) {}

  bool always_counts(const Task& term) const { return encloses(term.scope(), task_.scope()); }

  void start_from_zero(DraftStep& zero) {
    zero.step.arguments.bytes = total_.bytes;
    zero.scope = task_.scope();
    task_.value = total_;
  }

  /// Terms come in the order they were built, so the first is in the earliest loop.
  void add_in_loop(Task& term, const Scope& loop) {
    if (task_.value.buffer == nullptr) {
      start_from_zero(draft_.emit_first(entry_of(draft_, loop), &zero_kernel, {total_}));
    }
    draft_.emit(term, add_, {total_, term.value, total_});
  }

  /// A single term is the sum, with no step.
  void add_always(const Task& term) {
    if (task_.value.buffer != nullptr) draft_.emit(task_, add_, {task_.value, term.value, total_});
    task_.value = task_.value.buffer == nullptr ? term.value : total_;
  }

  void add_in_branch(const Task& term) {
    if (task_.value.buffer == nullptr) start_from_zero(draft_.emit(task_, &zero_kernel, {total_}));
    if (task_.value.buffer != total_.buffer) draft_.emit_copy(task_, task_.value, total_);
    task_.value = total_;
    draft_.emit(task_, add_, {total_, term.value, total_}).scope = term.scope();
  }

  Draft& draft_;
  Task& task_;
  Kernel add_;
  Value total_;
};

/// The gradient of a node, from those of its uses.
///
/// A type with one use can still be a node with two, so the number of terms is known only at run time. The operands of
/// this type are the kinds of term there can be, and the inputs of its node are the terms there are: any number of each
/// kind.
template <class S>
struct SumOfTerms : Operation {
  static constexpr auto traits = Traits{.name = "gradient", .role = Role::sum};
  static constexpr S infer(auto... /*kinds*/) { return {}; }

  static void plan(Draft& draft, Task& task) {
    SumSteps::plan(draft, task, kernel_of<Fused<Add, S, Leaf<S, 0>, Leaf<S, 1>>, S::shape::has_upto>().run);
  }
};

}  // namespace typeflow::detail

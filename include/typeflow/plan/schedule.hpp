#pragma once

#include <cstddef>

#include <typeflow/graph/node.hpp>
#include <typeflow/plan/draft.hpp>

namespace typeflow::detail {

/// Puts all steps in one list, in the order their nodes were built, which is an order of their dependencies too.
/// Each run of steps in a guarded scope gets a test before it that jumps over it.
class Schedule {
 public:
  [[gnu::cold]] static DraftStep* of(Draft& draft) {
    Schedule schedule(draft);
    draft.tasks.for_each([&](const Task& task) {
      for (DraftStep* step = task.first_step; step != nullptr;) {
        DraftStep* const following = step->next;
        schedule.move_to(step->scope);
        schedule.append(*step);
        step = following;
      }
    });
    schedule.move_to(nullptr);
    return schedule.first_;
  }

 private:
  /// A scope that the latest step is in, and the label that a failed test jumps to, which goes after its last step.
  struct OpenScope {
    const Scope* scope = nullptr;
    DraftStep* exit = nullptr;
    OpenScope* outer = nullptr;
  };

  explicit Schedule(Draft& draft) : draft_(draft) {}

  const Scope* current() const { return innermost_ == nullptr ? nullptr : innermost_->scope; }

  [[gnu::cold, gnu::noinline]] void move_to(const Scope* scope) {
    for (; !encloses(current(), scope); innermost_ = innermost_->outer) append(*innermost_->exit);
    if (scope == current()) return;
    move_to(scope->parent.get());
    innermost_ = &(draft_.records.make<OpenScope>() = {scope, &draft_.make_step(nullptr, {}), innermost_});
    if (!scope->guard) return;
    DraftStep& test = draft_.make_step(nullptr, {draft_.task_of(*scope->guard)->value});
    test.kind = DraftStep::Kind::test;
    test.step.when = scope->when;
    test.target = innermost_->exit;
    append(test);
  }

  void append(DraftStep& step) {
    step.position = count_++;
    step.next = nullptr;
    *end_ = &step;
    end_ = &step.next;
  }

  Draft& draft_;
  DraftStep* first_ = nullptr;
  DraftStep** end_ = &first_;
  std::size_t count_ = 0;
  OpenScope* innermost_ = nullptr;
};

}  // namespace typeflow::detail

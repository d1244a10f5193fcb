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
  /// A scope that the list is inside of, and the label that ends this stay in it.
  struct Stay {
    const Scope* scope = nullptr;
    DraftStep* exit = nullptr;
    Stay* outer = nullptr;
  };

  explicit Schedule(Draft& draft) : draft_(draft) {}

  const Scope* current() const { return stay_ == nullptr ? nullptr : stay_->scope; }

  [[gnu::cold, gnu::noinline]] void move_to(const Scope* scope) {
    for (; !encloses(current(), scope); stay_ = stay_->outer) append(*stay_->exit);
    if (scope == current()) return;
    move_to(scope->parent.get());
    stay_ = &(draft_.records.make<Stay>() = {scope, &draft_.make_step(nullptr, {}), stay_});
    if (!scope->guard) return;
    DraftStep& test = draft_.make_step(nullptr, {draft_.task_of(*scope->guard)->value});
    test.kind = DraftStep::Kind::test;
    test.step.when = scope->when;
    test.target = stay_->exit;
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
  Stay* stay_ = nullptr;
};

}  // namespace typeflow::detail

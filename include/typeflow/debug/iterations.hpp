#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <typeflow/ops/control/loop.hpp>
#include <typeflow/plan/draft.hpp>

namespace typeflow::detail::debugger {

/// Which iteration one loop of a plan is in. A backward loop counts down, through the iterations that it mirrors.
struct LoopCounter {
  const Scope* head = nullptr;
  const LoopCounter* outer = nullptr;
  std::int64_t iteration = 0;
  /// Of a forward loop: the loops that retrace it. Of those: how long each of its runs was that is still to come.
  std::vector<LoopCounter*> backward;
  std::vector<std::int64_t> lengths;

  bool is_backward() const { return head->mirrors != nullptr; }
};

/// The counters of a plan's loops, and the steps that move them.
class Iterations {
 public:
  /// The counter of the innermost loop around `scope`, or null.
  LoopCounter* counter_for(Draft& draft, const Scope* scope) {
    while (scope != nullptr && !scope->repeats) scope = scope->parent.get();
    if (scope == nullptr) return nullptr;
    const auto [place, is_new] = counters_.try_emplace(scope);
    LoopCounter& counter = place->second;
    if (!is_new) return &counter;

    counter.head = scope;
    counter.outer = counter_for(draft, scope->parent.get());
    if (counter.is_backward()) counter_for(draft, scope->mirrors.get())->backward.push_back(&counter);
    const LoopParts loop = LoopParts::of(*scope);
    Task& end = *draft.task_of(loop.end());
    draft.emit_first(*draft.task_of(*loop.entry()), &enter).step.arguments.context = &counter;
    DraftStep& step = draft.emit_first(end, &advance);
    step.scope = loop.body().get();
    step.step.arguments.context = &counter;
    draft.emit(end, &leave).step.arguments.context = &counter;
    return &counter;
  }

  /// A run that failed may have left lengths behind.
  void restart() {
    for (auto& [head, counter] : counters_) counter.lengths.clear();
  }

  /// Outermost first.
  static std::vector<std::int64_t> of(const LoopCounter* innermost) {
    std::vector<std::int64_t> iterations;
    for (const LoopCounter* loop = innermost; loop != nullptr; loop = loop->outer)
      iterations.insert(iterations.begin(), loop->iteration);
    return iterations;
  }

  /// `, in iteration 3 of the loop at model.cpp:12`, for each loop from the innermost.
  static std::string text(const LoopCounter* innermost) {
    std::string all;
    for (const LoopCounter* loop = innermost; loop != nullptr; loop = loop->outer) {
      const Site& site = LoopParts::of(*loop->head).entry()->origin.site;
      append(all, {loop->is_backward() ? ", going back through iteration " : ", in iteration ",
                   Decimal(loop->iteration), " of the loop at ", site.file_name(), ":", Decimal(site.line())});
    }
    return all;
  }

 private:
  static LoopCounter& counter_in(const Arguments& arguments) { return *static_cast<LoopCounter*>(arguments.context); }

  static void enter(const Arguments& arguments) {
    LoopCounter& counter = counter_in(arguments);
    counter.iteration = 0;
    if (counter.lengths.empty()) return;
    counter.iteration = counter.lengths.back() - 1;
    counter.lengths.pop_back();
  }

  static void advance(const Arguments& arguments) {
    LoopCounter& counter = counter_in(arguments);
    counter.iteration += counter.is_backward() ? -1 : 1;
  }

  static void leave(const Arguments& arguments) {
    const LoopCounter& counter = counter_in(arguments);
    for (LoopCounter* backward : counter.backward) backward->lengths.push_back(counter.iteration);
  }

  std::map<const Scope*, LoopCounter> counters_;
};

}  // namespace typeflow::detail::debugger

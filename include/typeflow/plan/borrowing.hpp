#pragma once

#include <utility>

#include <typeflow/plan/draft.hpp>

// A read of a variable keeps its value whatever is assigned later. It borrows the variable's own memory, and is copied
// only when an assignment falls inside its lifetime.
namespace typeflow::detail {

/// A step that writes a variable element by element may read the same elements as it goes.
inline bool survives(const Buffer& borrower, const DraftStep& write) {
  if (borrower.last_use != &write) return borrower.last_use->position < write.position;
  for (const Value& operand : write.operands) {
    if (operand.buffer == &borrower && operand.bytes != borrower.bytes) return false;
  }
  return true;
}

/// Drops the copy of each read that no assignment disturbs.
[[gnu::cold]] inline void settle_borrowing(DraftStep* first) {
  const auto borrower_made_by = [](DraftStep& step) -> Buffer* {
    Buffer* const target = step.operands.empty() ? nullptr : step.operands.back().buffer;
    return target != nullptr && target->lender != nullptr && target->first_use == &step ? target : nullptr;
  };
  for (DraftStep* step = first; step != nullptr; step = step->next) {
    if (Buffer* const borrower = borrower_made_by(*step))
      borrower->next = std::exchange(borrower->lender->borrowers, borrower);
    if (step->overwrites == nullptr) continue;
    for (Buffer* borrower = std::exchange(step->overwrites->borrowers, nullptr); borrower != nullptr;
         borrower = borrower->next) {
      if (!survives(*borrower, *step)) borrower->lender = nullptr;
    }
  }
  for (DraftStep* step = first; step != nullptr; step = step->next) {
    if (Buffer* const borrower = borrower_made_by(*step)) {
      borrower->merged_into = borrower->lender;
      step->kind = DraftStep::Kind::label;
    }
  }
}

/// The value that `variable` has at this point of `task`.
[[gnu::cold]] inline Value borrow(Draft& draft, Task& task, Value variable) {
  const Value value = draft.temporary(variable.bytes, task.scope());
  value.buffer->lender = variable.buffer;
  draft.emit_copy(task, variable, value);
  return value;
}

}  // namespace typeflow::detail

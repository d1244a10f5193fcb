#pragma once

#include <cstddef>
#include <initializer_list>

#include <typeflow/ops/effects/variable.hpp>
#include <typeflow/plan/draft.hpp>

namespace typeflow::detail {

/// Adds the step of a kernel that changes parts of variables in place. The task's first `variables` operands are their
/// memory, and the kernel takes `more` after the task's operands.
[[gnu::cold]] inline DraftStep& emit_partial_write(Draft& draft, Task& task, std::size_t variables,
                                                   std::initializer_list<Value> more = {}) {
  for (std::size_t i = 0; i != variables; ++i) VariableRecord::emit_check(draft, task, *task.operands[i]);
  DraftStep& write = draft.emit_on_operands(task, task.recipe->kernel, 0, more);

  for (std::size_t i = 0; i != variables; ++i) {
    const Task& variable = *task.operands[i];
    // An operand that is a part of the variable would change under the kernel, so just that part is copied first.
    for (Value& operand : write.operands) {
      if (operand.buffer->lender != variable.value.buffer) continue;
      const Value copy = draft.temporary(operand.bytes, task.scope());
      draft.emit_first(task, &copy_kernel, {operand, copy}).step.arguments.bytes = copy.bytes;
      operand = copy;
    }
    // A step can name one variable as written, so each of the others gets a label.
    VariableRecord::finish_write(draft, task, variable, i == 0 ? write : draft.emit(task, nullptr));
  }
  return write;
}

}  // namespace typeflow::detail

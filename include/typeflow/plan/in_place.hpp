#pragma once

#include <cstddef>

#include <typeflow/plan/draft.hpp>

// An elementwise step may write over an operand that nothing needs afterwards, which keeps less memory in the cache.
namespace typeflow::detail {

/// Whether `step` reads `buffer` only element for element with its output.
inline bool reads_in_step(const DraftStep& step, const Buffer& buffer) {
  const Task& task = *step.kernel_of;
  for (const Task* operand : task.operands) {
    if (&operand->value.buffer->resolved() != &buffer) continue;
    if (operand->value.bytes != buffer.bytes || operand->layout().size != task.layout().size) return false;
  }
  return true;
}

/// Has such operands computed in the output's memory in the first place.
[[gnu::cold]] inline void compute_in_place(DraftStep* first) {
  for (DraftStep* step = first; step != nullptr; step = step->next) {
    if (!step->may_work_in_place) continue;
    const std::size_t leaves = step->kernel_of->operands.size();
    Buffer& output = step->operands[leaves].buffer->resolved();
    for (std::size_t i = 0; i != leaves && output.first_use == step; ++i) {
      Buffer& operand = step->operands[i].buffer->resolved();
      if (operand.is_placed() || operand.last_use != step || operand.bytes != output.bytes) continue;
      if (!reads_in_step(*step, operand)) continue;
      operand.merged_into = &output;
      output.first_use = operand.first_use;
    }
  }
}

/// The plan of a large elementwise operation.
[[gnu::cold]] inline void plan_in_place(Draft& draft, Task& task) {
  plan_kernel(draft, task);
  task.last_step->may_work_in_place = true;
  draft.compute_in_place = &compute_in_place;
}

}  // namespace typeflow::detail

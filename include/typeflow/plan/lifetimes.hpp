#pragma once

#include <typeflow/plan/draft.hpp>

namespace typeflow::detail {

/// Finds each buffer's first and last use. One that a loop uses, but did not make, must last through every iteration.
[[gnu::cold]] inline void find_lifetimes(DraftStep* first) {
  DraftStep* innermost_loop = nullptr;
  for (DraftStep* step = first; step != nullptr; step = step->next) {
    if (step->loop_end != nullptr) {
      step->outer_loop = innermost_loop;
      innermost_loop = step;
    }
    for (const Value& operand : step->operands) {
      Buffer& buffer = operand.buffer->resolved();
      if (buffer.first_use == nullptr) buffer.first_use = step;
      DraftStep* last = step;
      for (const DraftStep* loop = innermost_loop; loop != nullptr && loop->position > buffer.first_use->position;
           loop = loop->outer_loop) {
        last = loop->loop_end;
      }
      if (buffer.last_use == nullptr || buffer.last_use->position < last->position) buffer.last_use = last;
    }
    if (innermost_loop != nullptr && innermost_loop->loop_end == step) innermost_loop = innermost_loop->outer_loop;
  }
}

}  // namespace typeflow::detail

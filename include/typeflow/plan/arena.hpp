#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/plan/draft.hpp>
#include <typeflow/plan/index.hpp>

namespace typeflow::detail {

/// Gives every temporary a place in the plan's arena. A buffer takes over the place of a dead one of its size, the most
/// recently used first, since that one is still in the cache.
[[gnu::cold]] inline void lay_out_arena(Plan& plan, DraftStep* first) {
  const auto size_class = [](const Buffer& buffer) { return Digest{0, round_up(buffer.bytes, buffer_alignment)}; };
  Index<Buffer> vacated;
  for (const DraftStep* step = first; step != nullptr; step = step->next) {
    for (const Value& operand : step->operands) {
      Buffer& buffer = operand.buffer->resolved();
      if (buffer.is_placed()) continue;
      if (const Buffer* const previous = vacated.find(size_class(buffer))) {
        buffer.address = previous->address;
        vacated.set(size_class(buffer), previous->next);
      } else {
        buffer.address = {plan.arena.cell(), round_up(plan.arena_bytes, alignment_for(buffer.bytes))};
        plan.arena_bytes = buffer.address.offset + size_class(buffer).low;
        if (plan.arena_bytes > PTRDIFF_MAX) {
          fail({"out of memory: this run's tensors need more bytes than can be addressed"});
        }
      }
      buffer.next = std::exchange(buffer.last_use->dying, &buffer);
    }
    for (Buffer* dying = step->dying; dying != nullptr;) {
      Buffer& buffer = *std::exchange(dying, dying->next);
      buffer.next = vacated.find(size_class(buffer));
      vacated.set(size_class(buffer), &buffer);
    }
  }
  plan.arena = AlignedBytes(plan.arena_bytes);
}

}  // namespace typeflow::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/plan/draft.hpp>
#include <typeflow/plan/packing.hpp>

namespace typeflow::detail {

/// Gives every temporary a place in the plan's arena.
[[gnu::cold]] inline void lay_out_arena(Draft& draft, DraftStep* first) {
  Plan& plan = draft.plan;
  Block** const events = draft.records.zeroed<Block*>(2 * draft.buffer_count).data();
  std::size_t count = 0;
  std::size_t live = 0;
  std::size_t most_live = 0;
  for (const DraftStep* step = first; step != nullptr; step = step->next) {
    for (const Value& operand : step->operands) {
      Buffer& buffer = operand.buffer->resolved();
      if (buffer.is_placed()) continue;
      buffer.cell = &plan.arena_port.address;
      buffer.port = &plan.arena_port;
      if (buffer.bytes == 0) continue;
      buffer.block.bytes = round_up(buffer.bytes, buffer_alignment);
      buffer.block.first = count;
      events[count++] = &buffer.block;
      buffer.next = std::exchange(buffer.last_use->dying, &buffer);
      live += buffer.block.bytes;
      if (live > PTRDIFF_MAX) fail({"out of memory: this run's tensors need more bytes than can be addressed"});
      if (live > most_live) most_live = live;
    }
    for (Buffer* buffer = step->dying; buffer != nullptr; buffer = buffer->next) {
      buffer->block.last = count;
      events[count++] = &buffer->block;
      live -= buffer->block.bytes;
    }
  }
  plan.arena_bytes = Packer::pack({events, count}, most_live);
}

}  // namespace typeflow::detail

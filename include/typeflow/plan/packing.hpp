#pragma once

#include <cstddef>
#include <cstdint>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/span.hpp>

// Finds offsets for blocks of memory whose lifetimes are known, so that no two overlap while both live.
//
// The most that is live at once is known too, so the packer starts with that much room and a wall at each end. It goes
// through time, and puts each new block in the smallest gap that holds it, against whichever side will last longer. The
// free space then stays in one piece: a chain of layers alternates between the walls, and values that wait for a
// backward pass pile up as a stack. If a block finds no gap, it tries backwards in time, and then with a little more
// room.
namespace typeflow::detail {

struct Block {
  /// A multiple of `buffer_alignment`.
  std::size_t bytes;
  std::size_t offset;
  /// The places in the list of events where it is born and where it dies.
  std::size_t first;
  std::size_t last;
  /// Its living neighbours in memory. `above` is null while it does not live.
  Block* below;
  Block* above;
  /// The blocks that may have a gap above them form a list.
  Block* next_with_gap;
  bool is_listed;
};

class Packer {
 public:
  /// `events` names each block twice, in the order of their births and deaths. Returns the bytes that they span.
  [[gnu::cold]] static std::size_t pack(Span<Block* const> events, std::size_t most_live) {
    // Starting large blocks on a page is worth an eighth more room, and no more. A caller's buffer has none to spare.
    for (std::size_t room = most_live; memory_source == nullptr && room - most_live < most_live / 8;
         room = grown(room)) {
      if (fits(events, room, page_bytes)) return room;
    }
    std::size_t room = most_live;
    while (!fits(events, room, buffer_alignment)) room = grown(room);
    return room;
  }

 private:
  /// Once a gap that fits is found, the search ends after this many. That keeps the time linear.
  static constexpr std::size_t most_gaps_compared = 32;

  Packer(std::size_t room, std::size_t large_alignment, bool is_backwards)
      : large_alignment_(large_alignment), is_backwards_(is_backwards) {
    floor_.above = &ceiling_;
    ceiling_.offset = room;
    list(floor_);
  }

  static std::size_t grown(std::size_t room) { return room + round_up(room / 32 + 1, buffer_alignment); }

  [[gnu::cold, gnu::noinline]] static bool fits(Span<Block* const> events, std::size_t room,
                                                std::size_t large_alignment) {
    return Packer(room, large_alignment, false).play(events) || Packer(room, large_alignment, true).play(events);
  }

  [[gnu::cold, gnu::noinline]] bool play(Span<Block* const> events) {
    for (Block* block : events) {
      block->above = nullptr;
      block->is_listed = false;
    }
    for (std::size_t i = 0; i < events.size(); ++i) {
      Block& block = *events[is_backwards_ ? events.size() - 1 - i : i];
      if (block.above != nullptr) {
        remove(block);
      } else if (!add(block)) {
        return false;
      }
    }
    return true;
  }

  bool add(Block& block) {
    const std::size_t alignment = block.bytes < page_bytes ? buffer_alignment : large_alignment_;
    Block** best = nullptr;
    std::size_t compared = 0;
    for (Block** link = &with_gaps_; *link != nullptr && (best == nullptr || compared < most_gaps_compared);) {
      const Block& below = **link;
      if (below.above == nullptr || gap_above(below) == 0) {
        unlist(link);
        continue;
      }
      const bool holds = round_up(below.offset + below.bytes, alignment) + block.bytes <= below.above->offset;
      if (holds && (best == nullptr || gap_above(below) < gap_above(**best))) best = link;
      link = &(*link)->next_with_gap;
      ++compared;
    }
    if (best == nullptr) return false;

    Block& below = unlist(best);
    Block& above = *below.above;
    const bool above_lasts_longer = is_backwards_ ? above.first < below.first : above.last > below.last;
    block.offset = above_lasts_longer ? (above.offset - block.bytes) / alignment * alignment
                                      : round_up(below.offset + below.bytes, alignment);
    block.below = &below;
    block.above = &above;
    below.above = above.below = &block;
    list(below);
    list(block);
    return true;
  }

  void remove(Block& block) {
    block.below->above = block.above;
    block.above->below = block.below;
    block.above = nullptr;
    list(*block.below);
  }

  static std::size_t gap_above(const Block& block) { return block.above->offset - block.offset - block.bytes; }

  void list(Block& block) {
    if (block.is_listed) return;
    block.is_listed = true;
    block.next_with_gap = with_gaps_;
    with_gaps_ = &block;
  }

  static Block& unlist(Block** link) {
    Block& block = **link;
    block.is_listed = false;
    *link = block.next_with_gap;
    return block;
  }

  Block floor_{0, 0, 0, SIZE_MAX, nullptr, nullptr, nullptr, false};
  Block ceiling_ = floor_;
  Block* with_gaps_ = nullptr;
  std::size_t large_alignment_;
  bool is_backwards_;
};

}  // namespace typeflow::detail

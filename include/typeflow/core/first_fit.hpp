#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include <typeflow/core/aligned_bytes.hpp>

namespace typeflow::detail {

/// A heap that grows from one end of a buffer, upwards or downwards. A block goes into the first hole that holds it,
/// or else on top. It does not know where the other end is, so no choice depends on how large the buffer is.
///
/// Places are offsets from the origin. Blocks have no headers, and each hole holds its own link in a sorted list. Holes
/// are poisoned for AddressSanitizer, which is why it is kept from these functions.
class FirstFit {
  struct Hole {
    std::size_t bytes;
    std::size_t next;
  };

 public:
  /// Every size is a multiple of this, so that whatever is left over can be a hole.
  static constexpr std::size_t granule = sizeof(Hole) < usual_alignment ? usual_alignment : sizeof(Hole);

  enum class Direction : bool { up, down };

  FirstFit(std::byte* origin, Direction direction) : origin_(origin), direction_(direction) {}

  /// How far from the origin its last block ends.
  std::size_t extent() const { return top_; }

  bool holds(const void* memory, std::size_t bytes) const { return offset_of(memory, bytes) < top_; }

  /// Null if no hole will do.
  [[gnu::no_sanitize_address]] void* take_from_hole(std::size_t bytes, std::size_t alignment) {
    for (std::size_t* link = &first_hole_; *link != none; link = &hole_at(*link).next) {
      const std::size_t hole = *link;
      const std::size_t start = round_up(hole, alignment);
      const std::size_t end = hole + hole_at(hole).bytes;
      if (start > end || bytes > end - start) continue;
      *link = hole_at(hole).next;
      insert(link, start + bytes, end);
      insert(link, hole, start);
      return address_of(start, bytes);
    }
    return nullptr;
  }

  /// What `take_from_top` would make the extent.
  std::size_t extent_with(std::size_t bytes, std::size_t alignment) const { return round_up(top_, alignment) + bytes; }

  void* take_from_top(std::size_t bytes, std::size_t alignment) {
    const std::size_t padding = top_;
    top_ = extent_with(bytes, alignment);
    if (top_ - bytes != padding) free(padding, top_ - bytes);
    return address_of(top_ - bytes, bytes);
  }

  void take_back(const void* memory, std::size_t bytes) {
    const std::size_t start = offset_of(memory, bytes);
    free(start, start + bytes);
  }

 private:
  static constexpr std::size_t none = SIZE_MAX;

  /// Joins the range with the holes beside it, or with the space above the top.
  [[gnu::no_sanitize_address]] void free(std::size_t start, std::size_t end) {
    std::size_t* link = &first_hole_;
    while (*link != none && *link + hole_at(*link).bytes < start) link = &hole_at(*link).next;
    for (; *link <= end; *link = hole_at(*link).next) {
      if (*link < start) start = *link;
      if (*link == end) end += hole_at(*link).bytes;
    }
    if (end == top_) {
      top_ = start;
    } else {
      insert(link, start, end);
    }
  }

  [[gnu::no_sanitize_address]] void insert(std::size_t* link, std::size_t start, std::size_t end) {
    if (start == end) return;
    Hole* const hole = ::new (address_of(start, sizeof(Hole))) Hole;
    hole->bytes = end - start;
    hole->next = *link;
    *link = start;
  }

  Hole& hole_at(std::size_t offset) const { return *static_cast<Hole*>(address_of(offset, sizeof(Hole))); }

  void* address_of(std::size_t offset, std::size_t bytes) const {
    return direction_ == Direction::up ? origin_ + offset : origin_ - offset - bytes;
  }

  /// For memory on the other side of the origin, this wraps around to more than any extent.
  std::size_t offset_of(const void* memory, std::size_t bytes) const {
    const auto address = reinterpret_cast<std::uintptr_t>(memory);
    const auto origin = reinterpret_cast<std::uintptr_t>(origin_);
    return direction_ == Direction::up ? address - origin : origin - address - bytes;
  }

  std::byte* origin_;
  Direction direction_;
  std::size_t top_ = 0;
  std::size_t first_hole_ = none;
};

}  // namespace typeflow::detail

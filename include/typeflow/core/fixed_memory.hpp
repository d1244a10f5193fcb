#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/core/decimal.hpp>
#include <typeflow/core/error.hpp>
#include <typeflow/core/first_fit.hpp>
#include <typeflow/system/mutex.hpp>
#include <typeflow/system/poison.hpp>

namespace typeflow {

/// While it lives, all of typeflow's memory comes from `buffer`, on every thread: nodes, Sessions, plans, tensors and
/// large Arrays. Make it before them, and let it outlive them. A program has one at a time.
class FixedMemory final : detail::MemorySource {
 public:
  explicit FixedMemory(std::span<std::byte> buffer)
      : buffer_(buffer),
        room_(buffer.size() < slack ? 0 : (buffer.size() - slack) / Heap::granule * Heap::granule),
        lasting_(start(), Heap::Direction::up),
        brief_(start() + room_, Heap::Direction::down) {
    if (detail::memory_source != nullptr) detail::fail({"a tf::FixedMemory was made while another is alive"});
    detail::memory_source = this;
    detail::poison(start(), room_);
  }
  FixedMemory(void* buffer, std::size_t bytes) : FixedMemory(std::span(static_cast<std::byte*>(buffer), bytes)) {}
  FixedMemory(const FixedMemory&) = delete;
  FixedMemory& operator=(const FixedMemory&) = delete;

  ~FixedMemory() {
    detail::memory_source = nullptr;
    detail::unpoison(start(), room_);
    if (used_ == 0) return;
    detail::halt({"a tf::FixedMemory died while ", detail::Decimal(used_),
                  " bytes of it were in use; make it before the graphs, Sessions and Arrays that use it"});
  }

  /// The size of the smallest buffer, at any address, in which the program would have come this far.
  std::size_t needed_bytes() const {
    const std::lock_guard lock(mutex_);
    return most_extent_ == 0 ? 0 : most_extent_ + slack;
  }

  /// How many bytes are in use now.
  std::size_t used_bytes() const {
    const std::lock_guard lock(mutex_);
    return used_;
  }

 private:
  using Heap = detail::FirstFit;

  /// The most that aligning the start can cost. It is always paid, so that the buffer's address makes no difference.
  static constexpr std::size_t slack = detail::buffer_alignment - 1;
  static_assert(detail::buffer_alignment % Heap::granule == 0);

  static std::size_t rounded(std::size_t bytes) { return detail::round_up(bytes == 0 ? 1 : bytes, Heap::granule); }

  std::byte* start() const {
    const auto address = reinterpret_cast<std::uintptr_t>(buffer_.data());
    return buffer_.data() + (room_ == 0 ? 0 : detail::round_up(address, detail::buffer_alignment) - address);
  }

  void* take(std::size_t bytes, std::size_t wish, detail::Lifetime lifetime) override {
    // Whatever asks for more, as a page, does so only for speed.
    const std::size_t alignment = wish < detail::buffer_alignment ? wish : detail::buffer_alignment;
    std::size_t extent = 0;
    void* const memory = try_to_take(rounded(bytes), alignment, lifetime, extent);
    // The lock is free by now, so the error handler may call `used_bytes`.
    if (memory == nullptr) refuse(extent + slack);
    detail::unpoison(memory, bytes);
    return memory;
  }

  /// Null if the two heaps would overlap. `extent` then says how much room they would take.
  void* try_to_take(std::size_t bytes, std::size_t alignment, detail::Lifetime lifetime, std::size_t& extent) {
    const std::lock_guard lock(mutex_);
    const bool is_brief = lifetime == detail::Lifetime::brief;
    Heap& heap = is_brief ? brief_ : lasting_;
    void* memory = heap.take_from_hole(bytes, alignment);
    if (memory == nullptr) {
      extent = heap.extent_with(bytes, alignment) + (is_brief ? lasting_ : brief_).extent();
      if (extent > room_) return nullptr;
      if (extent > most_extent_) most_extent_ = extent;
      memory = heap.take_from_top(bytes, alignment);
    }
    used_ += bytes;
    return memory;
  }

  bool take_back(void* memory, std::size_t bytes) noexcept override {
    const std::size_t whole = rounded(bytes);
    const std::lock_guard lock(mutex_);
    Heap& heap = lasting_.holds(memory, whole) ? lasting_ : brief_;
    if (!heap.holds(memory, whole)) return false;
    heap.take_back(memory, whole);
    used_ -= whole;
    detail::poison(memory, whole);
    return true;
  }

  [[noreturn, gnu::cold, gnu::noinline]] void refuse(std::size_t needed) const {
    detail::fail({"the buffer of the tf::FixedMemory is too small: it has ", detail::Decimal(buffer_.size()),
                  " bytes, and at least ", detail::Decimal(needed),
                  " are needed; with a larger one, needed_bytes() gives the exact size"});
  }

  std::span<std::byte> buffer_;
  std::size_t room_;
  /// They grow towards each other. The planner's notes then leave one free space behind, which the tensors take.
  Heap lasting_;
  Heap brief_;
  std::size_t most_extent_ = 0;
  std::size_t used_ = 0;
  mutable detail::Mutex mutex_;
};

}  // namespace typeflow

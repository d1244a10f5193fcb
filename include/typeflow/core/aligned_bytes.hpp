#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include <typeflow/core/allocation.hpp>
#include <typeflow/system/pages.hpp>

namespace typeflow::detail {

/// A cache line, which is also the widest vector. A microcontroller has neither.
inline constexpr std::size_t buffer_alignment = is_bare_metal ? usual_alignment : 64;

constexpr std::size_t round_up(std::size_t count, std::size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

/// Buffers of a page or more start on one. A processor takes a load for dependent on an earlier store whose address is
/// equal modulo a page, which slows a loop by up to a third when its output starts a few cache lines past an input.
constexpr std::size_t alignment_for(std::size_t bytes) {
  return bytes < page_bytes ? buffer_alignment : bytes < huge_page ? page_bytes : huge_page;
}

/// Uninitialized memory, aligned for its size.
class AlignedBytes {
 public:
  AlignedBytes() = default;

  [[gnu::noinline]] explicit AlignedBytes(std::size_t bytes)
      : bytes_(bytes), data_(allocate(bytes, alignment_for(bytes))) {
    if (bytes >= huge_page && memory_source == nullptr) prefer_huge_pages(data_, bytes);
  }

  AlignedBytes(const void* source, std::size_t bytes) : AlignedBytes(bytes) {
    if (bytes != 0) std::memcpy(data_, source, bytes);
  }

  /// Stands for memory that belongs to the user, and is only read.
  static AlignedBytes viewing(const void* memory) {
    AlignedBytes view;
    view.bytes_ = not_owned;
    view.data_ = const_cast<void*>(memory);
    return view;
  }

  AlignedBytes(AlignedBytes&& other) noexcept : bytes_(other.bytes_), data_(std::exchange(other.data_, nullptr)) {}
  AlignedBytes& operator=(AlignedBytes&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    std::swap(data_, other.data_);
    return *this;
  }
  [[gnu::noinline]] ~AlignedBytes() {
    if (!is_view()) deallocate(data_, bytes_, alignment_for(bytes_));
  }

  void* data() const { return data_; }
  bool is_view() const { return bytes_ == not_owned; }

  /// The system provides a page only when it is first written, which a real-time thread cannot wait for.
  const AlignedBytes& zeroed(std::size_t bytes) const {
    std::memset(data_, 0, bytes);
    return *this;
  }

  /// Where the address is kept, so that a plan can refer to memory before it is allocated.
  void* const* cell() const { return &data_; }

 private:
  static constexpr std::size_t not_owned = SIZE_MAX;

  std::size_t bytes_ = 0;
  void* data_ = nullptr;
};

}  // namespace typeflow::detail

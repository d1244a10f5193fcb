#pragma once

#include <cstddef>
#include <cstring>
#include <new>
#include <utility>

#include <typeflow/core/decimal.hpp>
#include <typeflow/core/error.hpp>

namespace typeflow::detail {

/// A cache line, which is also the widest vector.
inline constexpr std::size_t buffer_alignment = 64;

constexpr std::size_t round_up(std::size_t count, std::size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

/// Uninitialized heap memory that starts on a cache line.
class AlignedBytes {
 public:
  AlignedBytes() = default;

  [[gnu::noinline]] explicit AlignedBytes(std::size_t bytes) : data_(::operator new(bytes, alignment, std::nothrow)) {
    if (data_ == nullptr) fail({"out of memory: cannot allocate ", Decimal(bytes), " bytes for tensors"});
  }

  AlignedBytes(const void* source, std::size_t bytes) : AlignedBytes(bytes) {
    if (bytes != 0) std::memcpy(data_, source, bytes);
  }

  AlignedBytes(AlignedBytes&& other) noexcept : data_(std::exchange(other.data_, nullptr)) {}
  AlignedBytes& operator=(AlignedBytes&& other) noexcept {
    std::swap(data_, other.data_);
    return *this;
  }
  ~AlignedBytes() { ::operator delete(data_, alignment); }

  void* data() const { return data_; }

  /// Where the address is kept, which is how a step refers to memory.
  void* const* cell() const { return &data_; }

 private:
  static constexpr std::align_val_t alignment{buffer_alignment};
  void* data_ = nullptr;
};

}  // namespace typeflow::detail

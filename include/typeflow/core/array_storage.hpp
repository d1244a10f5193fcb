#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/error.hpp>

namespace typeflow::detail {

template <class T, std::size_t Size>
struct InlineStorage {
  T elements[Size == 0 ? 1 : Size];

  constexpr T* data() { return elements; }
  constexpr const T* data() const { return elements; }
};

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_moved_from_array() {
  fail({"an Array that was moved from was used; assign a value to it first, such as {}"});
}

template <class T, std::size_t Size>
class HeapStorage {
 public:
  HeapStorage() : bytes_(Size * sizeof(T)) {}
  HeapStorage(const HeapStorage& other) : bytes_(other.data(), Size * sizeof(T)) {}
  HeapStorage(HeapStorage&&) noexcept = default;
  HeapStorage& operator=(HeapStorage&&) noexcept = default;
  ~HeapStorage() = default;

  /// Reuses the memory, unless it was moved away, so that copying a result out of a prepared call does not allocate.
  HeapStorage& operator=(const HeapStorage& other) {
    if (this == &other) return *this;
    if (bytes_.data() == nullptr) bytes_ = AlignedBytes(Size * sizeof(T));
    std::memcpy(data(), other.data(), Size * sizeof(T));
    return *this;
  }

  T* data() { return elements(); }
  const T* data() const { return elements(); }

 private:
  T* elements() const {
    if (bytes_.data() == nullptr) refuse_moved_from_array();
    return static_cast<T*>(bytes_.data());
  }

  AlignedBytes bytes_;
};

/// Larger Arrays live on the heap, so that a model's worth of them fits on a small stack.
inline constexpr std::size_t largest_inline_array_bytes = 512;

template <class T, std::size_t Size>
using ArrayStorage =
    std::conditional_t<Size * sizeof(T) <= largest_inline_array_bytes, InlineStorage<T, Size>, HeapStorage<T, Size>>;

}  // namespace typeflow::detail

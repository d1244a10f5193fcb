#pragma once

#include <cstddef>
#include <type_traits>

#include <typeflow/core/aligned_bytes.hpp>

namespace typeflow::detail {

template <class T, std::size_t Size>
struct InlineStorage {
  T elements[Size == 0 ? 1 : Size];

  constexpr T* data() { return elements; }
  constexpr const T* data() const { return elements; }
};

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
    if (data() == nullptr) bytes_ = AlignedBytes(Size * sizeof(T));
    std::memcpy(data(), other.data(), Size * sizeof(T));
    return *this;
  }

  T* data() { return static_cast<T*>(bytes_.data()); }
  const T* data() const { return static_cast<const T*>(bytes_.data()); }

 private:
  AlignedBytes bytes_;
};

/// Larger Arrays live on the heap, so that a model's worth of them fits on a small stack.
inline constexpr std::size_t largest_inline_array_bytes = 512;

template <class T, std::size_t Size>
using ArrayStorage =
    std::conditional_t<Size * sizeof(T) <= largest_inline_array_bytes, InlineStorage<T, Size>, HeapStorage<T, Size>>;

}  // namespace typeflow::detail

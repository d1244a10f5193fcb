#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include <typeflow/core/decimal.hpp>
#include <typeflow/core/error.hpp>

// All the memory that building, planning and running a graph takes comes through `allocate`, so that a
// `tf::FixedMemory` can stand in for the heap. Such code therefore uses `Vector`, `String`, `Allocated` and `shared`
// where other code would use the standard containers and `new`.
namespace typeflow::detail_global {

/// Brief memory is given back before planning ends. Kept apart from the rest, it leaves no holes behind.
enum class Lifetime : bool { lasting, brief };

/// What stands in for the heap. Only a program that makes one compiles it.
class MemorySource {
 public:
  virtual void* take(std::size_t bytes, std::size_t alignment, Lifetime lifetime) = 0;
  /// False if `memory` came from elsewhere.
  virtual bool take_back(void* memory, std::size_t bytes) noexcept = 0;

 protected:
  ~MemorySource() = default;
};

[[gnu::visibility("default")]] inline MemorySource* memory_source = nullptr;

}  // namespace typeflow::detail_global

namespace typeflow::detail {

inline constexpr std::size_t usual_alignment = __STDCPP_DEFAULT_NEW_ALIGNMENT__;

[[gnu::noinline, gnu::returns_nonnull]] inline void* allocate(std::size_t bytes,
                                                              std::size_t alignment = usual_alignment,
                                                              Lifetime lifetime = Lifetime::lasting) {
  if (memory_source != nullptr) return memory_source->take(bytes, alignment, lifetime);
#if TYPEFLOW_BARE_METAL
  fail({"there is no heap; make a tf::FixedMemory before any model, graph, Session or large Array"});
#else
  void* const memory = alignment <= usual_alignment ? ::operator new(bytes, std::nothrow)
                                                    : ::operator new(bytes, std::align_val_t{alignment}, std::nothrow);
  if (memory == nullptr) fail({"out of memory: cannot allocate ", Decimal(bytes), " bytes for tensors"});
  return memory;
#endif
}

/// Takes the size and the alignment that `memory` was allocated with, so that no block needs a header.
[[gnu::noinline]] inline void deallocate(void* memory, std::size_t bytes,
                                         [[maybe_unused]] std::size_t alignment = usual_alignment) noexcept {
  if (memory == nullptr || (memory_source != nullptr && memory_source->take_back(memory, bytes))) return;
#if !TYPEFLOW_BARE_METAL
  if (alignment <= usual_alignment) return ::operator delete(memory);  // As arms of a `?:`, clang 19 runs both.
  ::operator delete(memory, std::align_val_t{alignment});
#endif
}

/// A base that makes `new` and `delete` go through `allocate`.
struct Allocated {
  static void* operator new(std::size_t bytes) { return allocate(bytes); }
  static void operator delete(void* memory, std::size_t bytes) { deallocate(memory, bytes); }

  /// These keep the size before the object. When a constructor throws, g++ calls no aligned `delete` that takes one.
  static void* operator new(std::size_t bytes, std::align_val_t alignment) {
    const auto header = static_cast<std::size_t>(alignment);
    void* const block = ::new (allocate(header + bytes, header)) std::size_t{header + bytes};
    return static_cast<std::byte*>(block) + header;
  }
  static void operator delete(void* memory, std::align_val_t alignment) {
    const auto header = static_cast<std::size_t>(alignment);
    void* const block = static_cast<std::byte*>(memory) - header;
    deallocate(block, *static_cast<std::size_t*>(block), header);
  }
};

// NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
template <class T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <class Other>
  Allocator(const Allocator<Other>&) {}

  static T* allocate(std::size_t count) { return static_cast<T*>(detail::allocate(count * sizeof(T), alignof(T))); }
  static void deallocate(T* memory, std::size_t count) {
    detail::deallocate(static_cast<void*>(memory), count * sizeof(T), alignof(T));
  }

  friend bool operator==(Allocator, Allocator) { return true; }
};
// NOLINTEND(bugprone-sizeof-expression)

template <class T>
using Vector = std::vector<T, Allocator<T>>;

/// Shares an `Allocated` object that was just made with `new`. Pass the same `T` wherever a base will do, since each
/// compiles its own control block.
template <class T, class Deleter = std::default_delete<T>>
[[gnu::noinline]] std::shared_ptr<T> shared(T* object, Deleter deleter = {}) {
  return std::shared_ptr<T>(object, deleter, Allocator<char>{});
}

}  // namespace typeflow::detail

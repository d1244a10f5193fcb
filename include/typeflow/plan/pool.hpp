#pragma once

#include <cstddef>
#include <cstring>
#include <new>
#include <type_traits>
#include <utility>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/core/span.hpp>

namespace typeflow::detail {

/// Owns records that point at each other and die together.
///
/// The planner keeps its records here, in intrusive lists, rather than in a standard container for each: every program
/// compiles the planner, and those containers were most of its compile time.
class Pool {
 public:
  Pool() = default;
  explicit Pool(Lifetime lifetime) : lifetime_(lifetime) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  [[gnu::noinline]] ~Pool() {
    for (const Cleanup* cleanup = cleanups_; cleanup != nullptr; cleanup = cleanup->older)
      cleanup->destroy(cleanup->object);
    while (newest_ != nullptr) {
      Chunk* const chunk = std::exchange(newest_, newest_->older);
      deallocate(chunk, chunk->bytes);
    }
  }

  template <class T>
  T& make(auto&&... members) {
    // Its room comes first, since nothing may fail once the object exists.
    void* const cleanup = std::is_trivially_destructible_v<T> ? nullptr : allocate(sizeof(Cleanup));
    T* const object = ::new (allocate(sizeof(T))) T{std::forward<decltype(members)>(members)...};
    if constexpr (!std::is_trivially_destructible_v<T>)
      cleanups_ = new (cleanup) Cleanup{cleanups_, object, [](void* memory) { static_cast<T*>(memory)->~T(); }};
    return *object;
  }

  /// `count` plain records with every bit zero.
  template <class T>
  Span<T> zeroed(std::size_t count) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
    return {static_cast<T*>(allocate(count * sizeof(T))), count};
  }

  std::size_t bytes() const { return bytes_; }

 private:
  /// Records follow it.
  struct alignas(usual_alignment) Chunk {
    Chunk* older;
    std::size_t bytes;
  };

  struct Cleanup {
    const Cleanup* older;
    void* object;
    void (*destroy)(void*);
  };

  /// Records share a chunk of this many bytes, unless one would take over an eighth of it.
  static constexpr std::size_t shared_bytes = 256 * sizeof(void*);

  [[gnu::noinline]] void* allocate(std::size_t wanted) {
    const std::size_t bytes = round_up(wanted, usual_alignment);
    if (bytes > shared_bytes / 8) return add_chunk(bytes);
    if (next_ == nullptr || bytes > left_) {
      next_ = add_chunk(shared_bytes);
      left_ = shared_bytes;
    }
    left_ -= bytes;
    return std::exchange(next_, next_ + bytes);
  }

  std::byte* add_chunk(std::size_t bytes) {
    const std::size_t whole = sizeof(Chunk) + bytes;
    newest_ = new (detail::allocate(whole, usual_alignment, lifetime_)) Chunk{newest_, whole};
    bytes_ += whole;
    return static_cast<std::byte*>(std::memset(static_cast<void*>(newest_ + 1), 0, bytes));
  }

  Chunk* newest_ = nullptr;
  const Cleanup* cleanups_ = nullptr;
  std::byte* next_ = nullptr;
  std::size_t left_ = 0;
  std::size_t bytes_ = 0;
  Lifetime lifetime_ = Lifetime::lasting;
};

}  // namespace typeflow::detail

#pragma once

#include <cstddef>
#include <cstring>
#include <new>
#include <type_traits>
#include <utility>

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
    while (newest_ != nullptr) {
      if (newest_->destroy != nullptr) newest_->destroy(newest_ + 1);
      Header* const header = std::exchange(newest_, newest_->older);
      deallocate(header, header->bytes);
    }
  }

  template <class T>
  T& make(auto&&... members) {
    T* const object = ::new (allocate(sizeof(T))) T{std::forward<decltype(members)>(members)...};
    if constexpr (!std::is_trivially_destructible_v<T>)
      newest_->destroy = [](void* memory) { static_cast<T*>(memory)->~T(); };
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
  struct alignas(std::max_align_t) Header {
    Header* older;
    void (*destroy)(void*);
    std::size_t bytes;
  };

  [[gnu::noinline]] void* allocate(std::size_t bytes) {
    const std::size_t whole = sizeof(Header) + bytes;
    newest_ = new (detail::allocate(whole, usual_alignment, lifetime_)) Header{newest_, nullptr, whole};
    bytes_ += whole;
    return std::memset(static_cast<void*>(newest_ + 1), 0, bytes);
  }

  Header* newest_ = nullptr;
  std::size_t bytes_ = 0;
  Lifetime lifetime_ = Lifetime::lasting;
};

}  // namespace typeflow::detail

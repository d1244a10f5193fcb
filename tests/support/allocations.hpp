// Replaces the global operator new, to count what the library allocates and what it keeps. One unit of a program may
// include it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace support {

inline std::atomic<long> allocations = 0;
inline std::atomic<long> alive = 0;

[[gnu::noinline]] inline void* allocate(std::size_t bytes, std::align_val_t alignment = std::align_val_t{16}) {
  ++allocations;
  ++alive;
  const auto unit = static_cast<std::size_t>(alignment);
  return std::aligned_alloc(unit, (bytes / unit + 1) * unit);
}

[[gnu::noinline]] inline void release(void* memory) {
  if (memory != nullptr) --alive;
  std::free(memory);
}

long allocations_in(const auto& action) {
  const long before = allocations;
  action();
  return allocations - before;
}

}  // namespace support

// NOLINTBEGIN(misc-definitions-in-headers): a replacement operator cannot be inline.
void* operator new(std::size_t bytes) { return support::allocate(bytes); }
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept { return support::allocate(bytes); }
void* operator new(std::size_t bytes, std::align_val_t alignment) { return support::allocate(bytes, alignment); }
void* operator new(std::size_t bytes, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  return support::allocate(bytes, alignment);
}
void operator delete(void* memory) noexcept { support::release(memory); }
void operator delete(void* memory, std::size_t) noexcept { support::release(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { support::release(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { support::release(memory); }
// NOLINTEND(misc-definitions-in-headers)

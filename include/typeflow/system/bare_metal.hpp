#pragma once

#include <atomic>
#include <cstdlib>
#include <utility>

#include <typeflow/system/target.hpp>

// 1 where there is no operating system, and so no heap, stream, file, clock or thread. An RTOS whose standard library
// has threads counts as a system. It may be set by hand, to the same value in every unit.
#if !defined(TYPEFLOW_BARE_METAL)
#if defined(__unix__) || defined(__APPLE__) || defined(_WIN32) || defined(__wasm__) || defined(_GLIBCXX_HAS_GTHREADS)
#define TYPEFLOW_BARE_METAL 0
#else
#define TYPEFLOW_BARE_METAL 1
#endif
#endif

#if TYPEFLOW_BARE_METAL
#define TYPEFLOW_THREAD_LOCAL
#else
#define TYPEFLOW_THREAD_LOCAL thread_local
#endif

// These stop the program, as the library's own do when it is built without exceptions. But those share an object file
// with code whose start-up links `malloc`. Where a program links that file after all, its definitions win.
#if TYPEFLOW_BARE_METAL && defined(__GLIBCXX__) && !defined(__cpp_exceptions)
namespace std {

[[gnu::weak]] void __throw_length_error(const char*) { __builtin_trap(); }
[[gnu::weak]] void __throw_out_of_range_fmt(const char*, ...) { __builtin_trap(); }

}  // namespace std
#endif

namespace typeflow::detail_global {

inline constexpr bool is_bare_metal = TYPEFLOW_BARE_METAL != 0;

/// Newlib's `abort` raises a signal, and its signals link `malloc`.
[[noreturn]] inline void stop_program() {
  if constexpr (is_bare_metal) __builtin_trap();
  std::abort();
}

#if TYPEFLOW_BARE_METAL
/// What typeflow uses of `std::atomic`, for one thread. A microcontroller has no atomic operations on 64 bits, and some
/// have none at all.
template <class T>
struct Atomic {
  operator T() const { return value; }
  T load() const { return value; }
  void operator=(T next) { value = next; }
  T exchange(T next) { return std::exchange(value, next); }
  T fetch_add(T more) { return exchange(value + more); }
  T operator++() { return ++value; }
  T operator++(int) { return value++; }
  void compare_exchange_strong(T expected, T next) { value = value == expected ? next : value; }

  T value;
};
#else
template <class T>
using Atomic = std::atomic<T>;
#endif

}  // namespace typeflow::detail_global

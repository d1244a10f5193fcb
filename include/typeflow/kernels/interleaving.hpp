#pragma once

#include <cstddef>

#include <typeflow/kernels/loops.hpp>

// A function such as tanh is one long chain of dependent instructions, and the processor cannot look far enough ahead
// to overlap one vector's chain with the next. So several vectors are computed together, and the compiler is asked to
// interleave their instructions, which on x86 g++ does not do unasked and clang does not do at all.
//
// g++ stops flattening at a function that it has cloned to pass its arguments more cheaply, and then leaves `tanh` as
// a call in the innermost loop. So neither such a kernel nor what lies between it and its loop may be cloned.
#ifdef __clang__
#define TYPEFLOW_UNCLONED
#define TYPEFLOW_INTERLEAVED [[gnu::flatten]]
#else
#define TYPEFLOW_UNCLONED [[gnu::noclone]]
#define TYPEFLOW_INTERLEAVED TYPEFLOW_UNCLONED [[gnu::flatten, gnu::optimize("schedule-insns", "sched-pressure")]]
#endif

namespace typeflow::detail {

/// What a division, or a function made of a polynomial, costs beside an addition.
inline constexpr std::size_t division_cost = 4;
inline constexpr std::size_t transcendental_cost = 16;

/// A loop whose body costs no more than this is unrolled, since counting and jumping would be much of its time.
inline constexpr std::size_t light_loop_cost = 8;

/// The kernel `Run`, compiled that way. It is for headers that come after typeflow.hpp, which undefines the macro.
template <Kernel Run>
TYPEFLOW_INTERLEAVED void interleaved(const Arguments& arguments) {
  Run(arguments);
}

/// How many vectors to compute at once, where each takes `cost` instructions. A very long computation has enough
/// independent instructions as it is.
constexpr std::size_t vectors_at_once([[maybe_unused]] std::size_t cost) {
#ifdef __clang__
  return 1;
#else
  return !unrolls_loops || cost <= light_loop_cost || cost > 64 ? 1 : cost <= 32 ? 4 : 2;
#endif
}

/// `write(i, read(i))` for each i below `Count`. All the reads come first: the compiler would not move one above a
/// write, which might change what it reads.
template <std::size_t Count>
[[gnu::always_inline]] inline void read_then_write(const auto& read, const auto& write) {
  if constexpr (Count == 1) {
    write(0, read(0));
  } else if constexpr (Count != 0) {
    decltype(read(0)) values[Count];
#pragma GCC unroll 4
    for (std::size_t i = 0; i != Count; ++i) values[i] = read(i);
#pragma GCC unroll 4
    for (std::size_t i = 0; i != Count; ++i) write(i, values[i]);
  }
}

/// `write(column, lanes, read(column, lanes))` over `Length` elements, where a read takes `Cost` instructions.
template <std::size_t Length, std::size_t Count, std::size_t Cost>
[[gnu::always_inline]] inline void map_row(auto share, auto read, auto write) {
  constexpr std::size_t group = vectors_at_once(Cost) * Count;
  for_each_vector<Length, group, (Cost <= light_loop_cost)>(
      share, [=]<std::size_t Size>(std::size_t first, Lanes<Size> lanes) __attribute__((always_inline)) {
        if constexpr (Size <= Count) {
          write(first, lanes, read(first, lanes));
        } else {
          read_then_write<Size / Count>(
              [&](std::size_t i) __attribute__((always_inline)) { return read(first + i * Count, Lanes<Count>{}); },
              [&](std::size_t i, auto value)
                  __attribute__((always_inline)) { write(first + i * Count, Lanes<Count>{}, value); });
          if constexpr (constexpr Lanes<Size % Count> rest; rest != 0) {
            write(first + Size - rest, rest, read(first + Size - rest, rest));
          }
        }
      });
}

}  // namespace typeflow::detail

#pragma once

#include <cstddef>
#include <type_traits>

#include <typeflow/kernels/arguments.hpp>
#include <typeflow/system/bare_metal.hpp>

// Loops over a length that is known at compile time, for one thread or for several.
namespace typeflow::detail {

template <std::size_t Count>
using Lanes = std::integral_constant<std::size_t, Count>;

/// How many pieces of at most `piece` make up `whole`.
constexpr std::size_t pieces_of(std::size_t whole, std::size_t piece) { return (whole + piece - 1) / piece; }

/// A microcontroller has little flash, and no instructions to overlap.
inline constexpr bool unrolls_loops = !is_bare_metal;

/// In place of a Share, where one thread does all of a loop. Its bounds then stay constants.
struct Alone {
  static constexpr std::size_t first(std::size_t /*total*/) { return 0; }
  static constexpr std::size_t last(std::size_t total) { return total; }
  static void wait_for_the_others() {}
};

/// Calls `body(column, lanes)` over `Length` elements: whole vectors, then one partial vector.
template <std::size_t Length, std::size_t Count, bool Unrolled = false>
[[gnu::always_inline]] inline void for_each_vector(Alone, auto body) {
  constexpr std::size_t whole = Length / Count * Count;
  if constexpr (whole != 0 && Unrolled && unrolls_loops) {
#pragma GCC unroll 8
    for (std::size_t column = 0; column != whole; column += Count) body(column, Lanes<Count>{});
  } else if constexpr (whole != 0) {
#pragma GCC unroll 1
    for (std::size_t column = 0; column != whole; column += Count) body(column, Lanes<Count>{});
  }
  if constexpr (whole != Length) body(whole, Lanes<Length - whole>{});
}

template <std::size_t Length, std::size_t Count, bool Unrolled = false>
[[gnu::always_inline]] inline void for_each_vector(auto body) {
  for_each_vector<Length, Count, Unrolled>(Alone{}, body);
}

/// Only the vectors that fall to `share`. They are the same vectors however many threads there are.
template <std::size_t Length, std::size_t Count, bool Unrolled = false>
[[gnu::always_inline]] inline void for_each_vector(Share share, auto body) {
  constexpr std::size_t whole = Length / Count * Count;
  const std::size_t first = share.first(pieces_of(Length, Count)) * Count;
  const std::size_t last = share.last(pieces_of(Length, Count)) * Count;
  if constexpr (whole != 0) {
    const std::size_t last_whole = last < whole ? last : whole;
    if constexpr (Unrolled) {
#pragma GCC unroll 4
      for (std::size_t column = first; column < last_whole; column += Count) body(column, Lanes<Count>{});
    } else {
#pragma GCC unroll 1
      for (std::size_t column = first; column < last_whole; column += Count) body(column, Lanes<Count>{});
    }
  }
  if constexpr (whole != Length) {
    if (last > whole) body(whole, Lanes<Length - whole>{});
  }
}

/// Of nested loops, only one is divided among threads. Each asks here for its share, and the others get the whole.
template <bool IsDivided>
[[gnu::always_inline]] inline auto share_if([[maybe_unused]] auto share) {
  if constexpr (IsDivided) {
    return share;
  } else {
    return Alone{};
  }
}

/// Fewer vector instructions take less time than waking the threads and moving the data between their caches.
constexpr bool is_worth_threads(std::size_t instructions) { return instructions >= std::size_t{1} << 17U; }

}  // namespace typeflow::detail

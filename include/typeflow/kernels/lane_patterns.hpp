#pragma once

#include <cstddef>
#include <utility>

#include <typeflow/simd/simd.hpp>

namespace typeflow::detail {

/// Lane `i` of the result is lane `First + i * Step` of `low` followed by `high`.
template <int First, int Step, class T>
[[gnu::always_inline]] inline simd::Pack<T> strided_lanes(simd::Pack<T> low, simd::Pack<T> high) {
  return [&]<int... I>(std::integer_sequence<int, I...>) __attribute__((always_inline)) {
    return simd::shuffle<(First + I * Step)...>(low, high);
  }(std::make_integer_sequence<int, simd::Pack<T>::lanes>{});
}

/// A vector's worth, from place `Offset` on, of the sequence that takes each of the first `Period` lanes `Repeats`
/// times and then starts over. With 2 repeats and a period of 3, that is 0 0 1 1 2 2 0 0 and so on. In a loop that
/// advances by only `Count` lanes, the others repeat those.
template <std::size_t Offset, std::size_t Repeats, std::size_t Period, std::size_t Count, class P>
[[gnu::always_inline]] inline P cycle_lanes(P pack) {
  return [pack]<std::size_t... I>(std::index_sequence<I...>) __attribute__((always_inline)) {
    return simd::shuffle<((Offset + I % Count) / Repeats % Period)...>(pack, pack);
  }(std::make_index_sequence<P::lanes>{});
}

/// Calls `body(0)` to `body(Count - 1)` with no loop, so that arrays indexed by the argument stay in registers.
template <std::size_t Count>
[[gnu::always_inline]] inline void for_each_register(auto body) {
  [&]<std::size_t... I>(std::index_sequence<I...>) __attribute__((always_inline)) {
    (body(std::integral_constant<std::size_t, I>{}), ...);
  }(std::make_index_sequence<Count>{});
}

}  // namespace typeflow::detail

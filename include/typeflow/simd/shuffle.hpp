// Moving numbers between lanes. xsimd 8 has no shuffle of two registers or of bytes, and folds only by addition.
#pragma once

#include <bit>
#include <cstddef>
#include <utility>

#include <typeflow/simd/as_written.hpp>
#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {

/// Lane i is lane `From[i]` of `low` followed by `high`.
template <std::size_t... From, class T>
[[gnu::always_inline]] inline Pack<T> shuffle(Pack<T> low, Pack<T> high) {
  return Pack<T>::from_raw(__builtin_shufflevector(low.raw(), high.raw(), From...));
}

/// Which of the first `count` lanes `load` repeats in `lane`. For a count of 3 they go 0 1 2 2 0 1 2 2.
constexpr std::size_t repeated_lane(std::size_t lane, std::size_t count) {
  const std::size_t piece = std::bit_floor(count);
  lane %= std::bit_ceil(count);
  return lane < piece ? lane : piece + repeated_lane(lane - piece, count - piece);
}

/// The first Count lanes, and in the others the copies of them that `load` would have left there.
template <std::size_t Count, class T>
[[gnu::always_inline]] inline Pack<T> repeat_first(Pack<T> pack) {
  return [pack]<std::size_t... Lane>(std::index_sequence<Lane...>) __attribute__((always_inline)) {
    return shuffle<repeated_lane(Lane, Count)...>(pack, pack);
  }(std::make_index_sequence<Pack<T>::lanes>{});
}

/// The first Count lanes, and zeros in the others.
template <std::size_t Count, class T>
[[gnu::always_inline]] inline Pack<T> keep_first(Pack<T> pack) {
  return [pack]<std::size_t... Lane>(std::index_sequence<Lane...>) __attribute__((always_inline)) {
    return shuffle<(Lane < Count ? Lane : sizeof...(Lane) + Lane)...>(pack, Pack<T>(0));
  }(std::make_index_sequence<Pack<T>::lanes>{});
}

/// Exchanges each lane with the one Distance away.
template <std::size_t Distance, class T, std::size_t... Lane>
[[gnu::always_inline]] inline Pack<T> swap_lanes(Pack<T> pack, std::index_sequence<Lane...>) {
  return shuffle<(Lane ^ Distance)...>(pack, pack);
}

/// Combines the lanes as a balanced tree. `combine` takes two Packs and gives one. If those from `Used` on hold its
/// identity, they may be left out.
template <std::size_t Used = register_bytes, std::size_t Distance = 1, class T, class Combine>
[[gnu::always_inline]] inline T fold_lanes(Pack<T> pack, Combine combine) {
  if constexpr (Distance == Pack<T>::lanes || Distance >= Used) {
    return with_every_lane_computed(pack.raw())[0];
  } else {
    const Pack<T> swapped = swap_lanes<Distance>(pack, std::make_index_sequence<Pack<T>::lanes>{});
    return fold_lanes<Used, 2 * Distance, T>(combine(pack, swapped), combine);
  }
}

}  // namespace typeflow::detail::simd

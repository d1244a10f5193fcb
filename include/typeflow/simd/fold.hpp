// Reduction of a Pack to one number.
#pragma once

#include <cstddef>
#include <utility>

#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {

/// Exchanges each lane with the one Distance away.
template <std::size_t Distance, class T, std::size_t... I>
[[gnu::always_inline]] inline Pack<T> swap_lanes(Pack<T> pack, std::index_sequence<I...>) {
  return Pack<T>::from_raw(__builtin_shufflevector(pack.raw(), pack.raw(), (I ^ Distance)...));
}

/// Combines the lanes as a balanced tree. `combine` takes two Packs and gives one. If those from `Used` on hold its
/// identity, they may be left out.
template <std::size_t Used = register_bytes, std::size_t Distance = 1, class T, class Combine>
[[gnu::always_inline]] inline T fold_lanes(Pack<T> pack, Combine combine) {
  if constexpr (Distance == Pack<T>::lanes || Distance >= Used) {
    return pack[0];
  } else {
    const Pack<T> swapped = swap_lanes<Distance>(pack, std::make_index_sequence<Pack<T>::lanes>{});
    return fold_lanes<Used, 2 * Distance, T>(combine(pack, swapped), combine);
  }
}

}  // namespace typeflow::detail::simd

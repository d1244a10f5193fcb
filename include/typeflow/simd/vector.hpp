// The compiler's own vector types, for what xsimd 8 lacks: parts of a register, and shuffles of two registers.
#pragma once

#include <cstddef>
#include <utility>

#include <typeflow/simd/as_written.hpp>
#include <typeflow/simd/target.hpp>

namespace typeflow::detail::simd {

/// A whole register of T, unless told otherwise.
template <class T, std::size_t Lanes = lanes_of<T>>
using Vector = typename VectorOf<T, Lanes>::type;

/// Lanes First + I... of `low` followed by `high`.
template <std::size_t First, class V, std::size_t... I>
[[gnu::always_inline]] inline auto pick_lanes(V low, V high, std::index_sequence<I...>) {
  return __builtin_shufflevector(low, high, (First + I)...);
}

template <std::size_t First, std::size_t Count, class V>
[[gnu::always_inline]] inline auto slice_lanes(V vector) {
#if (TYPEFLOW_X86 || TYPEFLOW_NEON) && !defined(__clang__) && __GNUC__ < 13
  hide(vector);  // g++ 12 can crash on a part of a vector that it saw being put together from another type.
#endif
  return pick_lanes<First>(vector, vector, std::make_index_sequence<Count>{});
}

template <class V>
[[gnu::always_inline]] inline auto join_lanes(V low, V high) {
  return pick_lanes<0>(low, high, std::make_index_sequence<2 * sizeof(V) / sizeof(low[0])>{});
}

/// Fills a register with a shorter vector, followed by copies of it or else by zeros.
template <bool WithCopies, class V>
[[gnu::always_inline]] inline auto fill_register(V vector) {
  if constexpr (sizeof(V) == register_bytes) {
    return vector;
  } else {
    return fill_register<WithCopies>(join_lanes(vector, WithCopies ? vector : V{}));
  }
}

}  // namespace typeflow::detail::simd

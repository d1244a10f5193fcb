#pragma once

#include <bit>
#include <cstddef>
#include <utility>

#include <typeflow/kernels/lane_patterns.hpp>
#include <typeflow/kernels/reduction_loops.hpp>
#include <typeflow/simd/simd.hpp>

// As many short rows as a vector has lanes fill a whole number of vectors. They are reduced as they lie, end to end.
namespace typeflow::detail {

/// Whether that takes fewer instructions than a vector for each row would.
constexpr bool are_short_rows(std::size_t width, std::size_t lanes) {
  const std::size_t odd_part = width >> std::countr_zero(width);
  return width <= 2 * lanes && width <= 16 && odd_part * (odd_part + 1) <= 4 * lanes;
}

/// Each lane from the Pack in which it holds column `Column`. An odd `Width` leaves exactly one such Pack.
template <std::size_t Column, std::size_t Width, std::size_t Last = Width - 1, class P>
[[gnu::always_inline]] inline P blend_column(const P* packs) {
  if constexpr (Last == 0) {
    return packs[0];
  } else {
    return [packs]<std::size_t... Lane>(std::index_sequence<Lane...>) __attribute__((always_inline)) {
      return simd::shuffle<((Last * P::lanes + Lane) % Width == Column ? P::lanes + Lane : Lane)...>(
          blend_column<Column, Width, Last - 1>(packs), packs[Last]);
    }(std::make_index_sequence<P::lanes>{});
  }
}

/// One column of rows of an odd `Width`. Blends move no lane, and so cost less than other shuffles of two Packs.
template <std::size_t Column, std::size_t Width, class P>
[[gnu::always_inline]] inline P column_of(const P* packs) {
  const P blended = simd::in_register(blend_column<Column, Width>(packs));
  return [blended]<std::size_t... Row>(std::index_sequence<Row...>) __attribute__((always_inline)) {
    return simd::shuffle<((Row * Width + Column) % P::lanes)...>(blended, blended);
  }(std::make_index_sequence<P::lanes>{});
}

/// Lane `i` holds the reduction of row `i`, where the rows fill `Width` Packs.
template <class R, std::size_t Width, class P>
[[gnu::always_inline]] inline P reduce_short_rows(const P* packs) {
  if constexpr (Width % 2 == 0) {
    P halved[Width / 2];
    for_each_register<Width / 2>([&](auto i) __attribute__((always_inline)) {
      halved[i] = combine_neighbours<R>(packs[2 * i], packs[2 * i + 1]);
    });
    return reduce_short_rows<R, Width / 2>(halved);
  } else {
    P total = identity_pack<R, P>();
    for_each_register<Width>([&](auto column) __attribute__((always_inline)) {
      total = R::combine(total, column_of<column, Width>(packs));
    });
    return total;
  }
}

}  // namespace typeflow::detail

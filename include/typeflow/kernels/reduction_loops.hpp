#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <utility>

#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/lane_patterns.hpp>
#include <typeflow/kernels/reducers.hpp>
#include <typeflow/kernels/region.hpp>
#include <typeflow/simd/simd.hpp>

// The loops that reductions are made of. `R` is a Reducer, `P` a Pack, and `Count` the lanes that one read fills. All
// but the skewed one read each element exactly once, so a reader may also store what it computes.
namespace typeflow::detail {

template <std::size_t Index, class Op, class S, class First, class... Rest>
auto region_operand(Fused<Op, S, First, Rest...>) {
  if constexpr (Index == 0) {
    return First{};
  } else {
    return region_operand<Index - 1>(Fused<Op, S, Rest...>{});
  }
}

/// The Leaf or Fused that is operand `Index` of the operation at the root of `Region`.
template <class Region, std::size_t Index = 0>
using RegionOperand = decltype(region_operand<Index>(Region{}));

template <class R, class P>
[[gnu::always_inline]] inline P identity_pack() {
  return R::template identity<typename P::value_type>();
}

/// `pack` with the identity in its spare lanes, those from `Count` on, so that they do not count.
template <class R, class P, std::size_t Count>
[[gnu::always_inline]] inline P without_padding(P pack, Lanes<Count>) {
  if constexpr (Count == P::lanes) {
    return pack;
  } else {
    return simd::fill_spare_lanes<Count>(pack, identity_pack<R, P>());
  }
}

/// Several running totals. With only one, each `combine` would have to wait for the one before it.
template <class R, class P, std::size_t Size>
struct Totals {
  P packs[Size];

  /// Takes `term(i)` into each total `i`.
  [[gnu::always_inline]] void take(auto term) {
    for_each_register<Size>([&](auto i) __attribute__((always_inline)) { packs[i] = R::combine(packs[i], term(i)); });
  }
  [[gnu::always_inline]] void merge(const Totals& other) {
    take([&](auto i) __attribute__((always_inline)) { return other.packs[i]; });
  }
};

/// How many floats are added one after another. Longer sums add such blocks in pairs.
inline constexpr std::size_t summation_block = 32;

/// `Size` totals of `Terms` terms each. `terms(t)` gives a function from a total's number to its term `t`.
template <class R, class P, std::size_t Size, std::size_t Terms>
[[gnu::always_inline]] inline Totals<R, P, Size> combine_terms(auto terms) {
  const auto chain = [&](std::size_t first, std::size_t last) __attribute__((always_inline)) {
    Totals<R, P, Size> totals;
    for_each_register<Size>([&](auto i) __attribute__((always_inline)) { totals.packs[i] = identity_pack<R, P>(); });
#pragma GCC unroll 1
    for (std::size_t term = first; term != last; ++term) totals.take(terms(term));
    return totals;
  };
  if constexpr (Terms <= summation_block || !R::drifts || std::integral<typename P::value_type>) {
    return chain(0, Terms);
  } else {
    // Pairwise summation without recursion. `waiting[n]` holds the total of 2^n blocks until the next 2^n are summed,
    // and the two are then merged, as a binary counter carries.
    constexpr std::size_t blocks = (Terms + summation_block - 1) / summation_block;
    Totals<R, P, Size> waiting[static_cast<std::size_t>(std::bit_width(blocks))];
    for (std::size_t block = 0;; ++block) {
      auto totals = chain(block * summation_block, std::min(Terms, (block + 1) * summation_block));
      const bool is_last = block + 1 == blocks;
      std::size_t level = 0;
      for (std::size_t carries = block; is_last ? carries != 0 : carries % 2 != 0; carries /= 2, ++level) {
        if (carries % 2 != 0) totals.merge(waiting[level]);
      }
      if (is_last) return totals;
      waiting[level] = totals;
    }
  }
}

/// A Pack whose lanes combine to the reduction of the `Length` elements of `read`.
template <class R, class P, std::size_t Length, std::size_t Count>
[[gnu::always_inline]] inline P fold_along_row(const auto& read) {
  const auto clean = [&](std::size_t column, auto lanes)
                         __attribute__((always_inline)) { return without_padding<R, P>(read(column, lanes), lanes); };
  constexpr std::size_t stride = 4 * Count;
  constexpr std::size_t bulk = Length / stride * stride;
  P total = identity_pack<R, P>();
  if constexpr (bulk != 0) {
    const auto totals = combine_terms<R, P, 4, bulk / stride>([&](std::size_t term) __attribute__((always_inline)) {
      return [&, term](std::size_t i)
                 __attribute__((always_inline)) { return clean(term * stride + i * Count, Lanes<Count>{}); };
    });
    total = R::combine(R::combine(totals.packs[0], totals.packs[1]), R::combine(totals.packs[2], totals.packs[3]));
  }
  for_each_vector<Length - bulk, Count, true>([&](std::size_t column, auto lanes) __attribute__((always_inline)) {
    total = R::combine(total, clean(bulk + column, lanes));
  });
  return total;
}

/// As `fold_along_row`, for a long row of floats that starts `skew` elements into a vector of its tensor. A load that
/// spans two lines of the cache is slow, so only the row's ends are read that way.
template <class R, class P, std::size_t Length>
[[gnu::always_inline]] inline P fold_along_skewed_row(const auto& read, std::size_t skew) {
  using T = typename P::value_type;
  constexpr Lanes<P::lanes> lanes;
  constexpr std::size_t middle = (Length - lanes + 1) / lanes * lanes;
  const P lane = []<std::size_t... Lane>(std::index_sequence<Lane...>) __attribute__((always_inline)) {
    return P::from_raw(simd::Vector<T>{static_cast<T>(Lane)...});
  }(std::make_index_sequence<lanes>{});

  const std::size_t head = (lanes - skew) % lanes;
  const P head_size = static_cast<int>(head);
  const P first = simd::select(lane < head_size, read(0, lanes), identity_pack<R, P>());
  // The last two vectors hold what is left, and some of the middle.
  const auto rest = [&](std::size_t column) __attribute__((always_inline)) {
    const int past_middle = static_cast<int>(column - middle);
    return simd::select(lane + past_middle >= head_size, read(column, lanes), identity_pack<R, P>());
  };
  const P total = fold_along_row<R, P, middle, lanes>(
      [&](std::size_t column, auto count) __attribute__((always_inline)) { return read(head + column, count); });
  return R::combine(total, R::combine(R::combine(first, rest(Length - 2 * lanes)), rest(Length - lanes)));
}

/// Every lane holds the combination of the lanes of `pack`, in which those from `Used` on hold the identity.
template <class R, std::size_t Used, class P>
[[gnu::always_inline]] inline P across_lanes(P pack) {
  return P(simd::fold_lanes<Used>(pack, [](P a, P b) __attribute__((always_inline)) { return R::combine(a, b); }));
}

/// Lane `i` holds the combination of lanes `2 * i` and `2 * i + 1` of `low` followed by `high`.
template <class R, class P>
[[gnu::always_inline]] inline P combine_neighbours(P low, P high) {
  if constexpr (simd::register_bytes != 32) {
    return R::combine(strided_lanes<0, 2>(low, high), strided_lanes<1, 2>(low, high));
  } else {
    // AVX shuffles two registers only within each half. That leaves the middle quarters exchanged.
    return [&]<std::size_t... Lane>(std::index_sequence<Lane...>) __attribute__((always_inline)) {
      constexpr auto exchanged = [](std::size_t lane) {
        constexpr std::size_t quarter = P::lanes / 4;
        return lane / quarter == 1 ? lane + quarter : lane / quarter == 2 ? lane - quarter : lane;
      };
      const P pairs = R::combine(simd::shuffle<(2 * exchanged(Lane))...>(low, high),
                                 simd::shuffle<(2 * exchanged(Lane) + 1)...>(low, high));
      return simd::shuffle<exchanged(Lane)...>(pairs, pairs);
    }(std::make_index_sequence<P::lanes>{});
  }
}

/// Lane `i` holds the combination of all the lanes of `packs[i]`, at three instructions a Pack.
template <class R, class P, std::size_t Size = P::lanes>
[[gnu::always_inline]] inline P across_lanes_of_each(const P* packs) {
  if constexpr (Size == 1) {
    return *packs;
  } else {
    const P low = across_lanes_of_each<R, P, Size / 2>(packs);
    const P high = across_lanes_of_each<R, P, Size / 2>(packs + Size / 2);
    return combine_neighbours<R>(low, high);
  }
}

/// Reduces `Rows` rows of `Width` elements to one, several vectors of columns at a time. `row(r)` gives a reader, and
/// `write(column, lanes, total)` takes the results.
template <class R, class P, std::size_t Rows, std::size_t Width, std::size_t Count, class Part = Alone>
[[gnu::always_inline]] inline void fold_down_columns(auto row, auto write, Part share = {}) {
  constexpr std::size_t band = simd::register_count / 4 * Count;
  for_each_vector<Width, band>(
      share, [&]<std::size_t Band>(std::size_t first, Lanes<Band>) __attribute__((always_inline)) {
        constexpr std::size_t size = (Band + Count - 1) / Count;
        const auto totals = combine_terms<R, P, size, Rows>([&](std::size_t r) __attribute__((always_inline)) {
          return [first, read = row(r)]<std::size_t I>(Lanes<I>) __attribute__((always_inline)) {
            return read(first + I * Count, Lanes<std::min(Count, Band - I * Count)>{});
          };
        });
        for_each_register<size>([&]<std::size_t I>(Lanes<I>) __attribute__((always_inline)) {
          write(first + I * Count, Lanes<std::min(Count, Band - I * Count)>{}, totals.packs[I]);
        });
      });
}

}  // namespace typeflow::detail

#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include <typeflow/kernels/lane_patterns.hpp>
#include <typeflow/kernels/loops.hpp>
#include <typeflow/kernels/product_tile.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow::detail {

/// What the gates of a recurrent cell are given in one step: a bias, plus rows times weights.
///
/// The gates lie end to end, as the weights' columns do, so the products leave no lane empty and need no weights
/// rearranged. A shuffle then lines the gates up. Memory would do that too, but a load that spans two recent stores has
/// to wait for both to reach the cache.
template <class P, std::size_t Gates, std::size_t Units>
class GateSums {
  using T = typename P::value_type;
  static constexpr std::size_t columns = Gates * Units;
  static constexpr std::size_t vectors = pieces_of(columns, P::lanes);
  /// How many columns are summed at once, in registers.
  static constexpr std::size_t band = even_piece(vectors, simd::register_count * 3 / 4) * P::lanes;

 public:
  [[gnu::always_inline]] explicit GateSums(const T* bias) {
    for_each_vector<columns, P::lanes, true>([&](std::size_t column, auto lanes) __attribute__((always_inline)) {
      sums_[column / P::lanes] = simd::load<lanes>(bias + column);
    });
  }

  /// Adds (Depth) x (Depth, Gates * Units).
  template <std::size_t Depth>
  [[gnu::always_inline]] void add_product(const T* row, const T* weights) {
    for_each_vector<columns, band>([&](std::size_t column, auto width) __attribute__((always_inline)) {
      add_to_band<Depth, width>(sums_ + column / P::lanes, row, weights + column);
    });
  }

  /// The sums of one gate for `Count` units, from `unit` on, which starts a vector. The spare lanes are as a load's.
  template <std::size_t Gate, std::size_t Count>
  [[gnu::always_inline]] P of(std::size_t unit, Lanes<Count>) const {
    constexpr std::size_t shift = Gate * Units % P::lanes;
    const P* const first = sums_ + Gate * Units / P::lanes + unit / P::lanes;
    return [&]<std::size_t... Lane>(std::index_sequence<Lane...>) __attribute__((always_inline)) {
      return simd::shuffle<(shift + simd::repeated_lane(Lane, Count))...>(first[0], first[shift + Count > P::lanes]);
    }(std::make_index_sequence<P::lanes>{});
  }

 private:
  template <std::size_t Depth, std::size_t Width>
  [[gnu::always_inline]] static void add_to_band(P* sums, const T* row, const T* weights) {
    constexpr std::size_t count = pieces_of(Width, P::lanes);
    // The next step waits for these sums, so copies of them take the terms in turn, to make each chain short.
    constexpr std::size_t copies = std::clamp<std::size_t>(Depth / 2, 1, pieces_of(sums_in_flight, count));
    P partial[copies][count];
    for_each_register<copies * count>(
        [&](auto i) __attribute__((always_inline)) { partial[i / count][i % count] = i < count ? sums[i] : P(0); });
    for_each_vector<Depth, copies, (Depth * count <= 64)>(
        [&](std::size_t k, auto terms) __attribute__((always_inline)) {
          for_each_register<terms * count>([&]<std::size_t I>(Lanes<I>) __attribute__((always_inline)) {
            constexpr std::size_t copy = I / count;
            constexpr std::size_t column = I % count * P::lanes;
            const P right = simd::load<std::min(P::lanes, Width - column)>(weights + (k + copy) * columns + column);
            partial[copy][I % count] = simd::fma(P(row[k + copy]), right, partial[copy][I % count]);
          });
        });
    for_each_register<count>([&](auto i) __attribute__((always_inline)) { sums[i] = total<copies>(partial, i); });
  }

  /// The sum of `Copies` rows in one column, as a balanced tree.
  template <std::size_t Copies>
  [[gnu::always_inline]] static P total(const auto* partial, std::size_t column) {
    if constexpr (Copies == 1) {
      return partial[0][column];
    } else {
      return total<Copies / 2>(partial, column) + total<Copies - Copies / 2>(partial + Copies / 2, column);
    }
  }

  P sums_[vectors];
};

}  // namespace typeflow::detail

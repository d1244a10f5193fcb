#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/matrix_transpose.hpp>
#include <typeflow/kernels/product_shape.hpp>
#include <typeflow/kernels/product_tile.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow::detail {

/// Lane i is the sum of all the lanes of `packs[i]`, for i below `Count`. The packs are overwritten.
template <std::size_t Count, class P, std::size_t Distance = 1>
[[gnu::always_inline]] inline P sum_each(P* packs) {
  if constexpr (Distance == P::lanes) {
    return packs[0];
  } else {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Count; i += 2 * Distance) {
      P other = packs[i + Distance < Count ? i + Distance : i];
      exchange_lanes<Distance>(packs[i], other, std::make_index_sequence<P::lanes>{});
      packs[i] += other;
    }
    return sum_each<Count, P, 2 * Distance>(packs);
  }
}

/// A matrix product with vectors along the depth, for a result too narrow to fill a vector, or with too few rows to pay
/// for transposing the right operand. The left operand lies along the depth.
///
/// A tile has as many results as a vector has lanes, at most, since it ends by gathering them in one.
template <class P, ProductShape S>
class ProductByDots {
  using T = typename P::value_type;
  /// A squarer tile needs fewer loads. Long rows are streams from memory, of which the cache can follow only a few.
  static constexpr std::size_t longest_side = S.depth * sizeof(T) >= 2048 ? 8 : P::lanes;
  static constexpr std::size_t square_rows = std::min<std::size_t>(S.rows, P::lanes >= 16 ? 4 : 2);
  static constexpr std::size_t tile_columns = std::min({S.columns, P::lanes / square_rows, longest_side});
  static constexpr std::size_t tile_rows = std::min(P::lanes / tile_columns, longest_side);

 public:
  static constexpr std::size_t scratch_size = S.b_lies_along_depth() ? 0 : S.depth * S.columns;

  static void pack_all(const T* b, T* packed) {
    transpose_matrix<P, S.depth, S.columns>(b, S.columns, packed, S.depth);
  }

  /// Only a result of one row takes an `epilogue`, since a tile's vector would otherwise span several rows.
  static void run(const T* a, const T* b, T* result, [[maybe_unused]] T* scratch, auto epilogue, auto share,
                  [[maybe_unused]] bool b_is_packed = false) {
    if constexpr (scratch_size != 0) {
      if (!b_is_packed) pack_all(std::exchange(b, scratch), scratch);
    }
    constexpr bool divides_rows = S.rows >= S.columns;
    for_each_vector<S.columns, tile_columns>(
        share_if<!divides_rows>(share), [=]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
          for_each_vector<S.rows, tile_rows>(share_if<divides_rows>(share),
                                             [=]<std::size_t Rows>(std::size_t row, Lanes<Rows>) {
                                               P values = dots<Rows, Columns>(a + row * S.depth, b + column * S.depth);
                                               if constexpr (!std::is_same_v<decltype(epilogue), NoEpilogue>) {
                                                 // A lone sum is in every lane already.
                                                 if constexpr (Columns != 1)
                                                   values = simd::repeat_first<Columns>(values);
                                                 values = epilogue(0, column, Lanes<Columns>{}, values);
                                               }
                                               store<Rows, Columns>(result + row * S.columns + column, values);
                                             });
        });
  }

 private:
  template <std::size_t Rows, std::size_t Columns>
  static P dots(const T* a, const T* b) {
    constexpr std::size_t count = Rows * Columns;
    // With few sums, each multiply-add would wait for the one before it. So several copies of them take the terms in
    // turn.
    constexpr std::size_t copies = std::max<std::size_t>(std::min(sums_in_flight / count, S.depth / P::lanes / 4), 1);
    P sums[copies * count];
#pragma GCC unroll 16
    for (P& sum : sums) sum = P(0);

    const auto add_terms = [&]<std::size_t Count>(std::size_t k, Lanes<Count>, std::size_t copy = 0)
                               __attribute__((always_inline)) {
#pragma GCC unroll 16
                                 for (std::size_t i = 0; i < count; ++i) {
                                   P& sum = sums[copy * count + i];
                                   sum = simd::fma(simd::load_padded<Count>(a + i / Columns * S.depth + k),
                                                   simd::load_padded<Count>(b + i % Columns * S.depth + k), sum);
                                 }
                               };
    constexpr std::size_t round = copies * P::lanes;
    constexpr std::size_t shared = S.depth / round * round;
#pragma GCC unroll 1
    for (std::size_t k = 0; k != shared; k += round) {
#pragma GCC unroll 8
      for (std::size_t copy = 0; copy < copies; ++copy) add_terms(k + copy * P::lanes, Lanes<P::lanes>{}, copy);
    }
    for_each_vector<S.depth - shared, P::lanes>([&](std::size_t k, auto lanes)
                                                    __attribute__((always_inline)) { add_terms(shared + k, lanes); });
#pragma GCC unroll 8
    for (std::size_t i = count; i < copies * count; ++i) sums[i % count] += sums[i];
    return sum_each<count>(sums);
  }

  template <std::size_t Rows, std::size_t Columns>
  [[gnu::always_inline]] static void store(T* corner, P values) {
    if constexpr (Rows == 1 || Columns == S.columns) {
      simd::store<Rows * Columns>(corner, values);
    } else {
      T tile[P::lanes];
      simd::store<P::lanes>(tile, values);
#pragma GCC unroll 16
      for (std::size_t row = 0; row < Rows; ++row)
        simd::store<Columns>(corner + row * S.columns, simd::load_padded<Columns>(tile + row * Columns));
    }
  }
};

}  // namespace typeflow::detail

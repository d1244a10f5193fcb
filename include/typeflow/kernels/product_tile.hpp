#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include <typeflow/kernels/epilogue.hpp>
#include <typeflow/kernels/lane_patterns.hpp>
#include <typeflow/kernels/loops.hpp>
#include <typeflow/simd/simd.hpp>

// The innermost loop of matrix products and convolutions: a block of the result that is summed in registers.
namespace typeflow::detail {

/// This many independent sums keep two multiply-add units busy through a latency of four cycles.
inline constexpr std::size_t sums_in_flight = 8;

/// The smallest piece that cuts `whole` into as few pieces as `largest` does, so that the last one is not a sliver.
constexpr std::size_t even_piece(std::size_t whole, std::size_t largest) {
  return whole == 0 ? 1 : pieces_of(whole, pieces_of(whole, largest));
}

/// `Size` rounded up to whole vectors.
template <class P, std::size_t Size>
inline constexpr std::size_t whole_vectors = pieces_of(Size, P::lanes) * P::lanes;

/// Each row of a tile is a stream of loads, and the first-level cache may have only this many ways for them.
inline constexpr std::size_t cache_ways = 8;

struct TileShape {
  std::size_t rows;
  std::size_t columns;
};

/// The tile that covers a result of `rows` by `columns` with the fewest loads.
template <class P>
consteval TileShape best_tile(std::size_t rows, std::size_t columns, std::size_t most_rows = cache_ways) {
  constexpr std::size_t line = 64 / sizeof(typename P::value_type);
  const std::size_t vectors = pieces_of(columns, P::lanes);
  TileShape best{1, P::lanes};
  std::size_t fewest = ~std::size_t{0};
  for (std::size_t width = 1; width <= vectors && width <= simd::register_count / 2; ++width) {
    // Beside the sums, registers hold a row of the right operand, an element of the left one, and perhaps a product.
    const std::size_t fitting =
        (simd::register_count - (simd::has_fma<typename P::value_type> ? 1 : 2) - width) / width;
    const std::size_t height = even_piece(rows, std::clamp<std::size_t>(fitting, 1, most_rows));
    std::size_t loads = pieces_of(rows, height) * vectors + pieces_of(vectors, width) * rows;
    // Where rows are whole lines of the cache, two tiles that share one both have to fetch it.
    if (width < vectors && columns % line == 0 && width * P::lanes % line != 0) loads += loads / 4;
    if (loads < fewest) {
      fewest = loads;
      best = {height, width * P::lanes};
    }
  }
  return best;
}

/// In place of a pointer, for a left operand whose rows each start anywhere. Its elements come `Fold` at a time, over
/// and over along the lanes. If a row has only `Count` left, zeros follow them.
template <class P, std::size_t Fold = 1, std::size_t Count = Fold>
struct ScatteredRows {
  const typename P::value_type* const* starts;
  std::size_t offset;

  [[gnu::always_inline]] ScatteredRows operator+(std::size_t more) const { return {starts, offset + more}; }
  [[gnu::always_inline]] P operator[](std::size_t row) const {
    if constexpr (Fold == 1) {
      return P(starts[row][offset]);
    } else if constexpr (Count == Fold) {
      return simd::load<Fold>(starts[row] + offset);
    } else {
      return cycle_lanes<0, 1, Fold, P::lanes>(simd::load_padded<Count>(starts[row] + offset));
    }
  }
};

/// The first tile to use a panel of packed weights would wait for memory, and the others would leave it idle. So each
/// of the `Tiles` that use one panel fetches a part of the next.
template <std::size_t Depth, std::size_t Columns, std::size_t Tiles, std::size_t PackedSize>
struct NextPanel {
  /// Elements for each term. Few weights are in the cache anyway.
  static constexpr std::size_t ahead = PackedSize >= (std::size_t{1} << 15U) ? pieces_of(Columns, Tiles) : 0;

  /// Where the part of one tile starts, if the panel in use starts at `panel`.
  static constexpr std::size_t part(std::size_t panel, std::size_t tile) {
    return std::min(panel + Depth * (Columns + tile * ahead), PackedSize - Depth * ahead);
  }
};

/// `Rows` by `Columns` sums. Every loop over them is unrolled, so that they are registers.
template <class P, std::size_t Rows, std::size_t Columns>
class Tile {
  using T = typename P::value_type;
  static constexpr std::size_t vectors = pieces_of(Columns, P::lanes);
  static constexpr std::size_t last = vectors - 1;
  static constexpr std::size_t last_lanes = Columns - last * P::lanes;

 public:
  [[gnu::always_inline]] Tile() {
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Rows * vectors; ++i) sums_[i] = P(0);
  }

  /// Adds (Rows,Depth) x (Depth,Columns). The left element (row, k) is `a[row * ARow + k * AStep]`, and the right
  /// element (k, column) is `b[k * BStep + column]`. A long sum meanwhile starts fetching `Ahead` elements for each
  /// term, from `upcoming` on.
  template <std::size_t Depth, std::size_t ARow, std::size_t AStep, std::size_t BStep, std::size_t Ahead = 0>
  [[gnu::always_inline]] void add_product(auto a, const T* b, [[maybe_unused]] const T* upcoming = nullptr) {
    // A small tile would wait for its own sums, so copies of it take the terms in turn.
    constexpr std::size_t copies = std::max<std::size_t>(std::min(sums_in_flight / (Rows * vectors), Depth / 4), 1);
    constexpr std::size_t shared = copies > 1 ? Depth / copies * copies : 0;
    if constexpr (shared != 0) {
      Tile partial[copies];
#pragma GCC unroll 8
      for (std::size_t k = 0; k != shared; k += copies) {
#pragma GCC unroll 8
        for (std::size_t i = 0; i < copies; ++i)
          partial[i].template add_term<ARow>(a + (k + i) * AStep, b + (k + i) * BStep);
      }
#pragma GCC unroll 8
      for (std::size_t i = 0; i < copies * Rows * vectors; ++i)
        sums_[i / copies] += partial[i % copies].sums_[i / copies];
    }
    // A short loop is written out, since its counting and its exit would show beside so few sums.
    if constexpr (Depth - shared <= 4 || (Depth - shared <= 16 && (Depth - shared) * Rows * vectors <= 256)) {
#pragma GCC unroll 16
      for (std::size_t k = shared; k != Depth; ++k) add_term<ARow>(a + k * AStep, b + k * BStep);
    } else {
#pragma GCC unroll 1
      for (std::size_t k = shared; k != Depth; ++k) {
        if constexpr (Ahead != 0) {
#pragma GCC unroll 8
          for (std::size_t i = 0; i < Ahead; i += 64 / sizeof(T)) __builtin_prefetch(upcoming + k * Ahead + i, 0, 2);
        }
        add_term<ARow>(a + k * AStep, b + k * BStep);
      }
    }
  }

  /// Starts fetching the tile's place in a matrix whose rows are `Stride` apart, so that it is there when the sums are.
  template <std::size_t Stride>
  [[gnu::always_inline]] static void prefetch(const T* corner) {
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Rows * vectors; ++i)
      __builtin_prefetch(corner + i / vectors * Stride + i % vectors * P::lanes, 1, 2);
  }

  /// Adds sums that `store` left in a matrix whose rows are `Stride` apart.
  template <std::size_t Stride>
  [[gnu::always_inline]] void add_stored(const T* source) {
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Rows * vectors; ++i) sums_[i] += load(source + i / vectors * Stride, i % vectors);
  }

  /// Writes the tile to its place in `result`, whose rows are `Stride` apart. If there is room for fewer `rows`, the
  /// others must equal the last of those, and go where it does: a branch would have g++ put off their sums, and spill.
  template <std::size_t Stride, class Epilogue>
  [[gnu::always_inline]] void store(T* result, std::size_t first_row, std::size_t first_column,
                                    const Epilogue& epilogue, std::size_t rows = Rows) const {
    T* const corner = result + first_row * Stride + first_column;
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Rows * vectors; ++i) {
      const std::size_t row = i < vectors ? 0 : std::min(i / vectors, rows - 1);
      const std::size_t column = i % vectors * P::lanes;
      T* const target = corner + row * Stride + column;
      if (last_lanes == P::lanes || i % vectors != last) {
        simd::store<P::lanes>(target, epilogue(first_row + row, first_column + column, Lanes<P::lanes>{}, sums_[i]));
      } else {
        simd::store<last_lanes>(target,
                                epilogue(first_row + row, first_column + column, Lanes<last_lanes>{}, sums_[i]));
      }
    }
  }

  /// The first `Kept` sums of `Fold` neighbouring columns each.
  template <std::size_t Kept, std::size_t Fold>
  [[gnu::always_inline]] Tile<P, Rows, Kept> unfolded() const {
    constexpr std::size_t columns = Kept * std::max<std::size_t>(Fold / 2, 1);
    using Next = Tile<P, Rows, columns>;
    Next next;
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Rows * Next::vectors; ++i) {
      if constexpr (Fold == 1) {
        next.sums_[i] = sums_[i];
      } else {
        const std::size_t vector = i % Next::vectors;
        const P* const row = sums_ + i / Next::vectors * vectors;
        const P low = row[2 * vector], high = row[2 * vector == last ? last : 2 * vector + 1];
        constexpr std::make_index_sequence<P::lanes> lanes;
        next.sums_[i] = vector == Next::last ? add_pairs<Next::last_lanes>(low, high, lanes)
                                             : add_pairs<P::lanes>(low, high, lanes);
      }
    }
    if constexpr (Fold > 2) {
      return next.template unfolded<Kept, Fold / 2>();
    } else {
      return next;
    }
  }

 private:
  template <class, std::size_t, std::size_t>
  friend class Tile;

  [[gnu::always_inline]] static P load(const T* row, std::size_t vector) {
    const T* const source = row + vector * P::lanes;
    return last_lanes == P::lanes || vector != last ? simd::load<P::lanes>(source) : simd::load<last_lanes>(source);
  }

  /// The sums of neighbouring lanes of `low` followed by `high`. The spare lanes repeat the first `Count`.
  template <std::size_t Count, std::size_t... Lane>
  [[gnu::always_inline]] static P add_pairs(P low, P high, std::index_sequence<Lane...>) {
    return simd::shuffle<2 * simd::repeated_lane(Lane, Count)...>(low, high) +
           simd::shuffle<2 * simd::repeated_lane(Lane, Count) + 1 ...>(low, high);
  }

  /// Adds the outer product of a column of the left operand and a row of the right one.
  template <std::size_t ARow>
  [[gnu::always_inline]] void add_term(auto a, const T* b) {
    P right[vectors];
#pragma GCC unroll 16
    for (std::size_t vector = 0; vector < vectors; ++vector) {
      // Or g++ might load it again for each row.
      right[vector] = Rows == 1 ? load(b, vector) : simd::in_register(load(b, vector));
    }
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Rows * vectors; ++i)
      sums_[i] = simd::fma(P(a[i / vectors * ARow]), right[i % vectors], sums_[i]);
  }

  P sums_[Rows * vectors];
};

}  // namespace typeflow::detail

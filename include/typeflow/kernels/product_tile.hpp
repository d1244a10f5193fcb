#pragma once

#include <algorithm>
#include <cstddef>

#include <typeflow/kernels/epilogue.hpp>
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

/// In place of a pointer, for a left operand whose rows each start anywhere.
template <class T>
struct ScatteredRows {
  const T* const* starts;
  std::size_t offset;

  [[gnu::always_inline]] ScatteredRows operator+(std::size_t more) const { return {starts, offset + more}; }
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
  /// element (k, column) is `b[k * BStep + column]`.
  template <std::size_t Depth, std::size_t ARow, std::size_t AStep, std::size_t BStep>
  [[gnu::always_inline]] void add_product(auto a, const T* b) {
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
      for (std::size_t k = shared; k != Depth; ++k) add_term<ARow>(a + k * AStep, b + k * BStep);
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

 private:
  [[gnu::always_inline]] static P load(const T* row, std::size_t vector) {
    const T* const source = row + vector * P::lanes;
    return last_lanes == P::lanes || vector != last ? simd::load<P::lanes>(source) : simd::load<last_lanes>(source);
  }

  template <std::size_t ARow>
  [[gnu::always_inline]] static T left(const T* a, std::size_t row) {
    return a[row * ARow];
  }
  template <std::size_t>
  [[gnu::always_inline]] static T left(ScatteredRows<T> a, std::size_t row) {
    return a.starts[row][a.offset];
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
      sums_[i] = simd::fma(P(left<ARow>(a, i / vectors)), right[i % vectors], sums_[i]);
  }

  P sums_[Rows * vectors];
};

}  // namespace typeflow::detail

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

/// What a product may expect to keep in the first and second levels of the cache.
inline constexpr std::size_t first_cache_bytes = std::size_t{32} << 10U;
inline constexpr std::size_t second_cache_bytes = std::size_t{512} << 10U;

/// Processors without AVX-512 tend to have half the second cache, and keep track of fewer pages.
inline constexpr bool has_small_caches = simd::register_bytes < 64;
inline constexpr std::size_t block_bytes = has_small_caches ? second_cache_bytes / 2 : second_cache_bytes;

/// Copies (Rows,Columns) between matrices whose rows are the given strides apart.
template <class P, std::size_t Rows, std::size_t Columns, class T>
void copy_matrix(const T* source, std::size_t source_stride, T* target, std::size_t target_stride) {
  for (std::size_t row = 0; row != Rows; ++row) {
    for_each_vector<Columns, P::lanes, true>(
        [from = source + row * source_stride, to = target + row * target_stride]<std::size_t Count>(std::size_t column,
                                                                                                    Lanes<Count>) {
          simd::store<Count>(to + column, simd::load_padded<Count>(from + column));
        });
  }
}

/// The general matrix product, with vectors along the rows of the result.
///
/// The right operand is taken a block at a time, which stays in the second-level cache while every row of the left one
/// passes over it. A small operand is one block, and is read where it lies. Otherwise each block is first packed into
/// panels as wide as a tile, so that a tile reads consecutive, aligned memory.
template <class P, ProductShape S>
class ProductByTiles {
  using T = typename P::value_type;
  /// A left operand that fits in a page takes only one way of the cache, however tall the tile is.
  static constexpr bool has_small_a = S.rows * S.depth * sizeof(T) <= 4096;
  static constexpr TileShape tile = best_tile<P>(S.rows, S.columns, has_small_a ? 2 * cache_ways : cache_ways);
  static constexpr std::size_t panels = pieces_of(S.columns, tile.columns);
  static constexpr std::size_t b_bytes = S.depth * S.columns * sizeof(T);

  /// Packing costs about as much as a few rows of the result, and pays only where a tile would skip through memory.
  static constexpr bool packs_b = !S.b_lies_along_columns() || (panels > 1 && b_bytes > first_cache_bytes &&
                                                                S.rows >= (b_bytes > second_cache_bytes ? 32 : 128));

  static constexpr std::size_t deepest_block() {
    // Few rows of a large operand at a time, since the processor can only prefetch a few streams.
    if (!packs_b && panels > 1 && b_bytes > second_cache_bytes) return 16;
    if (S.rows <= tile.rows && !packs_b) return S.depth;
    if (has_small_caches && !packs_b && panels > 1 && b_bytes > block_bytes / 2) return 128;
    return (S.a_lies_along_depth() && b_bytes <= second_cache_bytes ? 4096 : 1024) / sizeof(T);
  }
  static constexpr std::size_t block_depth = even_piece(S.depth, deepest_block());
  static constexpr std::size_t panel_size = block_depth * tile.columns;
  static constexpr std::size_t block_panels =
      even_piece(panels, std::max<std::size_t>(block_bytes / sizeof(T) / panel_size, 1));

  /// The rows of a transposed left operand may be so far apart that they share a few sets of the cache.
  static constexpr bool packs_a = block_panels > 2 && block_depth > 64 && S.a_step() * sizeof(T) % 512 == 0;
  static constexpr std::size_t packed_b_size = packs_b ? block_panels * panel_size : 0;

  /// If threads divide the rows, each has to pack the whole block for itself. With few rows that does not pay, and they
  /// divide the panels instead.
  static constexpr bool divides_rows = S.rows >= 256 || pieces_of(S.rows, tile.rows) >= 2 * block_panels;

 public:
  static constexpr std::size_t scratch_size = packed_b_size + (packs_a ? block_depth * tile.rows : 0);

  /// The elements of all the packed blocks of the right operand, one after another.
  static constexpr std::size_t packed_size = packs_b ? panels * tile.columns * S.depth : 0;

  static void pack_all(const T* b, T* packed) {
    for_each_block([&]<std::size_t Depth, std::size_t Width>(std::size_t k, std::size_t column, Lanes<Depth>,
                                                             Lanes<Width>) {
      pack<Depth, Width>(b + k * S.b_step() + column * S.b_column(), packed + packed_place<Width>(k, column), Alone{});
    });
  }

  template <class Epilogue>
  static void run(const T* a, const T* b, T* result, T* scratch, Epilogue epilogue, auto share,
                  bool b_is_packed = false) {
    for_each_block(
        [&]<std::size_t Depth, std::size_t Width>(std::size_t k, std::size_t column, Lanes<Depth>, Lanes<Width>) {
          const T* block =
              b + (packs_b && b_is_packed ? packed_place<Width>(k, column) : k * S.b_step() + column * S.b_column());
          if constexpr (packs_b) {
            if (!b_is_packed)
              pack<Depth, Width>(std::exchange(block, scratch), scratch, share_if<!divides_rows>(share));
          }
          add_block<Depth, Width>(a + k * S.a_step(), block, result, scratch, k, column, epilogue, share);
        });
  }

 private:
  [[gnu::always_inline]] static void for_each_block(const auto& visit) {
    for_each_vector<S.columns, block_panels * tile.columns>([&](std::size_t column, auto width) {
      for_each_vector<S.depth, block_depth>([&](std::size_t k, auto depth) { visit(k, column, depth, width); });
    });
  }

  template <std::size_t Width>
  static std::size_t packed_place(std::size_t k, std::size_t column) {
    return column * S.depth + k * pieces_of(Width, tile.columns) * tile.columns;
  }

  template <std::size_t Depth, std::size_t Width>
  static void pack(const T* block, T* packed, auto share) {
    for_each_vector<Width, tile.columns>(share, [=]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
      if constexpr (S.b_lies_along_columns()) {
        copy_matrix<P, Depth, Columns>(block + column, S.columns, packed + column * Depth, tile.columns);
      } else {
        transpose_matrix<P, Columns, Depth>(block + column * S.depth, S.depth, packed + column * Depth, tile.columns);
      }
    });
  }

  /// Adds the terms from `k` on to the columns from `first_column` on.
  template <std::size_t Depth, std::size_t Width, class Epilogue>
  [[gnu::always_inline]] static void add_block(const T* a, const T* block, T* result, T* scratch, std::size_t k,
                                               std::size_t first_column, const Epilogue& epilogue, auto share) {
    for_each_vector<S.rows, tile.rows>(
        share_if<divides_rows>(share), [&]<std::size_t Rows>(std::size_t row, Lanes<Rows>) {
          const T* left = a + row * S.a_row();
          if constexpr (packs_a) {
            copy_matrix<P, Depth, Rows>(left, S.a_step(), scratch + packed_b_size, tile.rows);
            left = scratch + packed_b_size;
          }
          for_each_vector<Width, tile.columns>(
              share_if<!divides_rows>(share), [&]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
                const T* const right = block + column * (packs_b ? Depth : 1);
                add_tile<Rows, Depth, Columns>(left, right, result, k, row, first_column + column, epilogue);
              });
        });
  }

  template <std::size_t Rows, std::size_t Depth, std::size_t Columns, class Epilogue>
  TYPEFLOW_UNCLONED [[gnu::flatten]] static void add_tile(const T* left, const T* right, T* result,
                                                          [[maybe_unused]] std::size_t k, std::size_t row,
                                                          std::size_t column, Epilogue epilogue) {
    Tile<P, Rows, Columns> sums;
    if constexpr (S.rows * S.columns * sizeof(T) > second_cache_bytes && Depth >= 32)
      sums.template prefetch<S.columns>(result + row * S.columns + column);
    sums.template add_product<Depth, S.a_row(), (packs_a ? tile.rows : S.a_step()),
                              (packs_b ? tile.columns : S.b_step())>(left, right);
    if constexpr (Depth != S.depth) {
      if (k != 0) sums.template add_stored<S.columns>(result + row * S.columns + column);
      if constexpr (!std::is_same_v<Epilogue, NoEpilogue>) {
        if (k + Depth != S.depth) return sums.template store<S.columns>(result, row, column, NoEpilogue{});
      }
    }
    sums.template store<S.columns>(result, row, column, epilogue);
  }
};

}  // namespace typeflow::detail

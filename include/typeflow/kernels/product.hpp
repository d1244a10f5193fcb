#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/matrix_transpose.hpp>
#include <typeflow/kernels/product_by_dots.hpp>
#include <typeflow/kernels/product_by_runs.hpp>
#include <typeflow/kernels/product_by_tiles.hpp>
#include <typeflow/kernels/product_shape.hpp>
#include <typeflow/kernels/product_tile.hpp>
#include <typeflow/simd/simd.hpp>

// One matrix product, by whichever method wastes the fewest lanes and shuffles on its shape.
namespace typeflow::detail {

/// Which way vectors run.
enum class ProductMethod : std::uint8_t { nothing_to_sum, along_columns, along_rows, along_depth, across_rows };

template <class P>
consteval ProductMethod best_method(ProductShape shape) {
  if (shape.rows == 0 || shape.depth == 0 || shape.columns == 0) return ProductMethod::nothing_to_sum;

  // Costs are rough counts of vector instructions.
  const auto vectors = [](std::size_t length) { return pieces_of(length, P::lanes); };
  const auto transposing = [&](std::size_t rows, std::size_t columns) {
    return rows == 1 || columns == 1 ? 0 : std::min(rows * columns, vectors(rows) * vectors(columns) * 6 * P::lanes);
  };
  const auto by_tiles = [&](ProductShape s) {
    return s.rows * (s.depth + 1) * vectors(s.columns) + (s.b_transposed ? transposing(s.depth, s.columns) : 0);
  };
  const std::size_t along_columns = by_tiles(shape);
  const std::size_t along_rows = by_tiles(shape.mirrored()) + transposing(shape.rows, shape.columns);
  const std::size_t along_depth = shape.rows * shape.columns * (vectors(shape.depth) * 5 / 4 + 3) +
                                  (shape.b_transposed ? 0 : transposing(shape.depth, shape.columns));

  const bool can_take_dots = shape.a_lies_along_depth() && sizeof(typename P::value_type) > 1;
  const bool can_take_runs = can_take_dots && !shape.b_transposed && shape.columns > 1 && shape.columns < P::lanes;
  const std::size_t across_rows = shape.rows * (vectors(shape.depth * shape.columns) * 3 / 2 + 2 * shape.columns + 4);
  if (can_take_runs && across_rows < std::min({along_columns, along_rows, along_depth}))
    return ProductMethod::across_rows;
  if (can_take_dots && along_depth < std::min(along_columns, along_rows)) return ProductMethod::along_depth;
  // Of these two only the first applies an epilogue in registers, so it wins when the difference is small.
  return along_rows + along_rows / 4 < along_columns ? ProductMethod::along_rows : ProductMethod::along_columns;
}

/// `result` = `epilogue`(`a` x `b`). The scratch is aligned to a vector and holds `scratch_size` elements.
template <class P, ProductShape S>
class MatrixProduct {
  using T = typename P::value_type;
  static constexpr std::size_t result_size = S.rows * S.columns;

  /// Room for the transposed result, unless it is a vector and so needs no transposing.
  static constexpr std::size_t mirror_size =
      S.rows == 1 || S.columns == 1 ? 0 : pieces_of(result_size, P::lanes) * P::lanes;

 public:
  static constexpr ProductMethod method = best_method<P>(S);

  static constexpr std::size_t scratch_size = [] {
    if constexpr (method == ProductMethod::along_columns) {
      return ProductByTiles<P, S>::scratch_size;
    } else if constexpr (method == ProductMethod::along_rows) {
      return mirror_size + ProductByTiles<P, S.mirrored()>::scratch_size;
    } else if constexpr (method == ProductMethod::along_depth) {
      return ProductByDots<P, S>::scratch_size;
    } else {
      return std::size_t{0};
    }
  }();

  /// The elements that `pack_all` makes of `b`, or zero if `run` reads `b` where it lies.
  static constexpr std::size_t packed_size = [] {
    if constexpr (method == ProductMethod::along_columns) {
      return ProductByTiles<P, S>::packed_size;
    } else {
      return method == ProductMethod::along_depth ? scratch_size : 0;
    }
  }();

  static void pack_all(const T* b, T* packed) {
    std::conditional_t<method == ProductMethod::along_columns, ProductByTiles<P, S>, ProductByDots<P, S>>::pack_all(
        b, packed);
  }

  static constexpr bool finishes_in_registers = method == ProductMethod::along_columns ||
                                                method == ProductMethod::across_rows ||
                                                (method == ProductMethod::along_depth && S.rows == 1);

  template <class Epilogue = NoEpilogue, class Part = Alone>
    requires finishes_in_registers || std::is_same_v<Epilogue, NoEpilogue>
  [[gnu::always_inline]] static void run(const T* a, const T* b, T* result, T* scratch, Epilogue epilogue = {},
                                         Part share = {}, [[maybe_unused]] bool b_is_packed = false) {
    if constexpr (method == ProductMethod::along_columns) {
      ProductByTiles<P, S>::run(a, b, result, scratch, epilogue, share, b_is_packed);
    } else if constexpr (method == ProductMethod::along_depth) {
      ProductByDots<P, S>::run(a, b, result, scratch, epilogue, share, b_is_packed);
    } else if constexpr (method == ProductMethod::across_rows) {
      ProductByRuns<P, S>::run(a, b, result, epilogue, share);
    } else if constexpr (method == ProductMethod::nothing_to_sum) {
      std::fill_n(result, result_size, T{0});
    } else if constexpr (mirror_size == 0) {
      ProductByTiles<P, S.mirrored()>::run(b, a, result, scratch, epilogue, share);
    } else {
      // The whole result passes through one thread's scratch.
      for_each_vector<1, 1>(share, [=](std::size_t, auto) {
        ProductByTiles<P, S.mirrored()>::run(b, a, scratch, scratch + mirror_size, epilogue, Alone{});
        transpose_matrix<P, S.columns, S.rows>(scratch, S.rows, result, S.columns);
      });
    }
  }
};

/// `epilogue` for a part of the result that starts at `first_row`.
template <class Epilogue>
[[gnu::always_inline]] inline auto from_row([[maybe_unused]] std::size_t first_row, Epilogue epilogue) {
  if constexpr (std::is_same_v<Epilogue, NoEpilogue>) {
    return epilogue;
  } else {
    return [first_row, epilogue](std::size_t row, std::size_t column, auto lanes, auto values)
               __attribute__((always_inline)) { return epilogue(first_row + row, column, lanes, values); };
  }
}

}  // namespace typeflow::detail

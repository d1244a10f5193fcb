#pragma once

#include <cstddef>

#include <typeflow/system/target.hpp>

namespace typeflow::detail {

/// (rows,depth) x (depth,columns) -> (rows,columns). A transposed operand lies in memory with its axes exchanged.
struct ProductShape {
  std::size_t rows;
  std::size_t depth;
  std::size_t columns;
  bool a_transposed = false;
  bool b_transposed = false;

  /// How many elements apart the neighbours in each operand lie, along each axis.
  constexpr std::size_t a_row() const { return a_transposed ? 1 : depth; }
  constexpr std::size_t a_step() const { return a_transposed ? rows : 1; }
  constexpr std::size_t b_step() const { return b_transposed ? 1 : columns; }
  constexpr std::size_t b_column() const { return b_transposed ? depth : 1; }

  /// A vector lies the same way in memory whether it is transposed or not.
  constexpr bool a_lies_along_depth() const { return a_step() == 1 || depth == 1; }
  constexpr bool a_lies_along_rows() const { return a_row() == 1 || rows == 1; }
  constexpr bool b_lies_along_depth() const { return b_step() == 1 || depth == 1; }
  constexpr bool b_lies_along_columns() const { return b_column() == 1 || columns == 1; }

  /// The product of the same operands in the other order that gives the transposed result.
  constexpr ProductShape mirrored() const { return {columns, depth, rows, !b_transposed, !a_transposed}; }
};

}  // namespace typeflow::detail

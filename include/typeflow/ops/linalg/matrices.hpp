#pragma once

#include <cstddef>

#include <typeflow/core/shape.hpp>

// A tensor as a batch of matrices: its last two axes are their rows and columns.
namespace typeflow::detail {

struct Matrices {
  Dims batch;
  std::size_t rows = 0;
  std::size_t columns = 0;

  /// Below rank two there are no matrices, which shape rules refuse.
  constexpr explicit Matrices(const Dims& dims, bool transposed = false) {
    if (dims.rank < 2) return;
    for (std::size_t axis = 0; axis + 2 < dims.rank; ++axis) batch.push_back(dims[axis]);
    rows = dims[dims.rank - (transposed ? 1 : 2)];
    columns = dims[dims.rank - (transposed ? 2 : 1)];
  }
};

constexpr Dims batch_of_matrices(Dims batch, std::size_t rows, std::size_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

}  // namespace typeflow::detail

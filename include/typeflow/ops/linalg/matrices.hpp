#pragma once

#include <cstddef>

#include <typeflow/core/shape.hpp>
#include <typeflow/kernels/region.hpp>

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

/// The offset of the matrix in a tensor of shape `From` that is broadcast to matrix number `index` of `To`.
template <class From, class To>
[[gnu::always_inline]] inline std::size_t matrix_for(std::size_t index) {
  constexpr Matrices from(dims_of<From>);
  constexpr Matrices to(dims_of<To>);
  constexpr std::size_t size = from.rows * from.columns;
  return broadcast_source<decltype(to_shape<from.batch>()), decltype(to_shape<to.batch>())>(index) * size;
}

}  // namespace typeflow::detail

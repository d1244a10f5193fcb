#pragma once

// Larger packing buffers would come from the heap, and Eigen would pay for their page faults in every call.
#define EIGEN_STACK_ALLOCATION_LIMIT 4194304

#include <Eigen/Core>
#include <cstddef>

#include "../bench.hpp"
#include "../sweep.hpp"

template <int Rows, int Columns>
using Matrix = Eigen::Matrix<float, Rows, Columns, Columns == 1 && Rows != 1 ? Eigen::ColMajor : Eigen::RowMajor>;
template <int Rows, int Columns>
using View = Eigen::Map<Matrix<Rows, Columns>, Eigen::Aligned64>;
template <int Rows, int Columns>
using ConstView = Eigen::Map<const Matrix<Rows, Columns>, Eigen::Aligned64>;

/// Eigen is faster on short rows if their length is in their type, and on long ones if it is not.
template <int Length, int InType = (Length <= 64 ? Length : Eigen::Dynamic)>
auto row_at(const float* first) {
  return Eigen::Map<const Eigen::Array<float, InType, 1>>(first, Length);
}
template <int Length, int InType = (Length <= 64 ? Length : Eigen::Dynamic)>
auto row_at(float* first) {
  return Eigen::Map<Eigen::Array<float, InType, 1>>(first, Length);
}

/// The blocked product, which is OpenBLAS's in the module built on it. It is fastest with sizes known at run time.
inline void blocked_product(const float* a, const float* b, float* result, int rows, int depth, int columns) {
  using Any = ConstView<Eigen::Dynamic, Eigen::Dynamic>;
  View<Eigen::Dynamic, Eigen::Dynamic>(result, rows, columns).noalias() = Any(a, rows, depth) * Any(b, depth, columns);
}

/// Whichever of Eigen's products is fastest on the shape.
template <int Rows, int Depth, int Columns>
void multiply(const float* a, const float* b, float* result) {
  if constexpr (Depth <= 33) {
    View<Rows, Columns>(result).noalias() = ConstView<Rows, Depth>(a).lazyProduct(ConstView<Depth, Columns>(b));
  } else if constexpr (Rows == 1 || Columns == 1) {
    View<Rows, Columns>(result).noalias() = ConstView<Rows, Depth>(a) * ConstView<Depth, Columns>(b);
  } else {
    blocked_product(a, b, result, Rows, Depth, Columns);
  }
}

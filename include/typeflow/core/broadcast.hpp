#pragma once

#include <cstddef>
#include <initializer_list>

#include <typeflow/core/shape.hpp>

namespace typeflow::detail {

/// `dims` with leading ones, up to `rank`: NumPy aligns shapes on their last axis.
constexpr Dims padded_to(std::size_t rank, const Dims& dims) {
  Dims padded;
  while (padded.rank + dims.rank < rank) padded.push_back(1);
  for (const std::size_t extent : dims) padded.push_back(extent);
  return padded;
}

/// Whether repeating `from` along its missing and unit axes gives `to`.
constexpr bool stretches_to(const Dims& from, const Dims& to) {
  if (from.rank > to.rank) return false;
  for (std::size_t axis = 0; axis < from.rank; ++axis) {
    if (from[axis] != 1 && from[axis] != to[to.rank - from.rank + axis]) return false;
  }
  return true;
}

/// The shape that all of `shapes` stretch to, if there is one.
constexpr Dims broadcast(std::initializer_list<Dims> shapes) {
  Dims result;
  for (const Dims& dims : shapes) {
    result = padded_to(dims.rank, result);
    for (std::size_t axis = 0; axis < dims.rank; ++axis) {
      if (dims[axis] != 1) result[result.rank - dims.rank + axis] = dims[axis];
    }
  }
  return result;
}

template <class... Shapes>
concept broadcastable = (stretches_to(dims_of<Shapes>, broadcast({dims_of<Shapes>...})) && ...);

}  // namespace typeflow::detail

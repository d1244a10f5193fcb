#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include <typeflow/core/shape.hpp>

namespace typeflow::detail {

/// Bit `n` stands for axis `n`.
using AxisSet = std::uint64_t;

constexpr bool has_axis(AxisSet axes, std::size_t axis) { return (axes >> axis) % 2 != 0; }

constexpr AxisSet every_axis(std::size_t rank) { return (AxisSet{1} << rank) - 1; }

/// A negative axis counts from the end. One that is out of range gives `rank` or more.
constexpr std::size_t axis_index(int axis, std::size_t rank) {
  return static_cast<std::size_t>(axis) + (axis < 0 ? rank : 0);
}

/// Those of `axes` that are in range.
constexpr AxisSet axis_set(std::initializer_list<int> axes, std::size_t rank) {
  AxisSet set = 0;
  for (const int axis : axes) set |= axis_index(axis, rank) < rank ? AxisSet{1} << axis_index(axis, rank) : 0;
  return set;
}

/// The extents of `axes` alone.
constexpr Dims only_axes(const Dims& dims, AxisSet axes) {
  Dims chosen;
  for (std::size_t axis = 0; axis < dims.rank; ++axis) {
    if (has_axis(axes, axis)) chosen.push_back(dims[axis]);
  }
  return chosen;
}

/// `dims` with `extent` along each of `axes`.
constexpr Dims with_extent(Dims dims, AxisSet axes, std::size_t extent) {
  for (std::size_t axis = 0; axis < dims.rank; ++axis) dims[axis] = has_axis(axes, axis) ? extent : dims[axis];
  return dims;
}

/// `dims` with `middle` in place of the axes `[first, last)`.
constexpr Dims spliced(const Dims& dims, std::size_t first, std::size_t last, const Dims& middle) {
  Dims result = only_axes(dims, every_axis(first));
  for (const std::size_t extent : middle) result.push_back(extent);
  for (std::size_t axis = last; axis < dims.rank; ++axis) result.push_back(dims[axis]);
  return result;
}

}  // namespace typeflow::detail

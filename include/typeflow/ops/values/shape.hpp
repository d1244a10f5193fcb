#pragma once

#include <cstdint>

#include <typeflow/building/operand.hpp>
#include <typeflow/core/array.hpp>
#include <typeflow/ops/values/constant.hpp>

// Shapes are static, so these are constants, and their operand does not run.
namespace typeflow {

/// The extents of `x`, as a vector. It is an Array if `x` is.
template <dtype T = std::int32_t, detail::tensor_like X>
auto shape(const X&, detail::Site site = detail::Site::current()) {
  Array<T, X::shape::rank> extents;
  T* next = extents.data();
  for (const std::size_t extent : X::shape::extents) *next++ = detail::convert_number<T>(extent);
  if constexpr (detail::array<X>) {
    return extents;
  } else {
    return constant(extents, site);
  }
}

template <dtype T = std::int32_t, detail::node_like X>
auto size(const X&, detail::Site site = detail::Site::current()) {
  return constant<T>(X::shape::size, site);
}

template <detail::node_like X>
auto rank(const X&, detail::Site site = detail::Site::current()) {
  return constant<std::int32_t>(X::shape::rank, site);
}

}  // namespace typeflow

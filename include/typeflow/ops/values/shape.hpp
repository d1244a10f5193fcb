#pragma once

#include <cstdint>

#include <typeflow/building/operand.hpp>
#include <typeflow/core/array.hpp>
#include <typeflow/ops/values/constant.hpp>

// Shapes are static, so these are constants, and their operand does not run. Each is an Array if its operand is.
namespace typeflow {
namespace detail {

template <class X>
auto fact_about(const array auto& fact, Site site) {
  if constexpr (array<X>) {
    return fact;
  } else {
    return constant(fact, site);
  }
}

}  // namespace detail

/// The extents of `x`, as a vector.
template <dtype T = std::int32_t, detail::tensor_like X>
auto shape(const X&, detail::Site site = detail::Site::current()) {
  Array<T, X::shape::rank> extents;
  T* next = extents.data();
  for (const std::size_t extent : X::shape::extents) *next++ = detail::convert_number<T>(extent);
  return detail::fact_about<X>(extents, site);
}

template <dtype T = std::int32_t, detail::tensor_like X>
auto size(const X&, detail::Site site = detail::Site::current()) {
  return detail::fact_about<X>(Array<T>(X::shape::size), site);
}

template <detail::tensor_like X>
auto rank(const X&, detail::Site site = detail::Site::current()) {
  return detail::fact_about<X>(Array<std::int32_t>(X::shape::rank), site);
}

}  // namespace typeflow

#pragma once

#include <cstdint>

#include <typeflow/building/operand.hpp>
#include <typeflow/core/array.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/values/constant.hpp>
#include <typeflow/ops/values/row_count.hpp>

// Their operand does not run, and they are constants unless it has an `upto` axis. Each is an Array if its operand is.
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
auto shape([[maybe_unused]] const X& x, detail::Site site = detail::Site::current()) {
  Array<T, X::shape::rank> extents;
  T* next = extents.data();
  for (const std::size_t extent : X::shape::extents) *next++ = detail::convert_number<T>(extent);
  if constexpr (X::shape::has_upto) {
    const detail::OnBehalfOf caller(site);
    Array<bool, X::shape::rank> is_first;
    is_first[0] = true;
    return where(is_first, detail::row_count<T>(x), extents);
  } else {
    return detail::fact_about<X>(extents, site);
  }
}

template <dtype T = std::int32_t, detail::tensor_like X>
auto size([[maybe_unused]] const X& x, detail::Site site = detail::Site::current()) {
  if constexpr (X::shape::has_upto) {
    const detail::OnBehalfOf caller(site);
    static_cast<void>(detail::convert_number<T>(X::shape::size));  // Fails if the most that it can be does not fit.
    return detail::row_count<T, detail::every_axis(X::shape::rank)>(x);
  } else {
    return detail::fact_about<X>(Array<T>(X::shape::size), site);
  }
}

template <detail::tensor_like X>
auto rank(const X&, detail::Site site = detail::Site::current()) {
  return detail::fact_about<X>(Array<std::int32_t>(X::shape::rank), site);
}

}  // namespace typeflow

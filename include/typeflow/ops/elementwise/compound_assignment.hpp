#pragma once

#include <concepts>

#include <typeflow/building/operand.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/elementwise/division.hpp>

// `x += y` is `x = x + y`, on a Tensor or an Array. A variable changes only through `tf::assign`.
namespace typeflow {
namespace detail {

template <class X>
concept reassignable = expression<X> || array<X>;

}  // namespace detail

template <detail::reassignable X>
TYPEFLOW_PER_TARGET auto operator+=(X& x, const auto& y) -> decltype(x = x + y) {
  return x = x + y;
}
template <detail::reassignable X>
TYPEFLOW_PER_TARGET auto operator-=(X& x, const auto& y) -> decltype(x = x - y) {
  return x = x - y;
}
template <detail::reassignable X>
TYPEFLOW_PER_TARGET auto operator*=(X& x, const auto& y) -> decltype(x = x * y) {
  return x = x * y;
}
template <detail::reassignable X>
TYPEFLOW_PER_TARGET auto operator/=(X& x, const auto& y) -> decltype(x = x / y) {
  return x = x / y;
}

}  // namespace typeflow

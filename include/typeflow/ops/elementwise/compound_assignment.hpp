#pragma once

#include <concepts>

#include <typeflow/building/operand.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/elementwise/division.hpp>

// `x += y` is `x = x + y`, on a Tensor or an Array. A variable changes only through `tf::assign`.
namespace typeflow {
namespace detail {

/// Of expressions, only a Tensor can be empty, and only a Tensor can hold another graph.
template <class X>
concept reassignable = array<X> || (expression<X> && std::default_initializable<X>);

template <class X>
concept fixed_graph = expression<X> && !reassignable<X>;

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

auto operator+=(detail::fixed_graph auto&, const auto&)
    -> each_graph_has_its_own_type_so_use_tf_sequential_or_tf_repeat<>;
auto operator-=(detail::fixed_graph auto&, const auto&)
    -> each_graph_has_its_own_type_so_use_tf_sequential_or_tf_repeat<>;
auto operator*=(detail::fixed_graph auto&, const auto&)
    -> each_graph_has_its_own_type_so_use_tf_sequential_or_tf_repeat<>;
auto operator/=(detail::fixed_graph auto&, const auto&)
    -> each_graph_has_its_own_type_so_use_tf_sequential_or_tf_repeat<>;

}  // namespace typeflow

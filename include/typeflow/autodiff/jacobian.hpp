#pragma once

#include <cstddef>
#include <utility>

#include <typeflow/autodiff/gradients.hpp>
#include <typeflow/core/array.hpp>
#include <typeflow/ops/shapes/concat.hpp>
#include <typeflow/ops/shapes/reshape.hpp>

// One backward pass for each element of the result, all of one type, so these suit small sizes.
namespace typeflow {

template <class Given>
struct a_jacobian_takes_from_1_to_256_elements_not;
template <class Given>
struct hessian_needs_a_scalar_not;
template <class...>
struct jacobian_and_hessian_cannot_take_upto_rows;

namespace detail {

inline constexpr std::size_t most_jacobian_rows = 256;

template <class Y, class X>
using FixedShapes = Require<!any_upto(TypeList<Y, X>{}), jacobian_and_hessian_cannot_take_upto_rows<>>;

template <class S>
using FewRows =
    Require<(S::size >= 1 && S::size <= most_jacobian_rows), a_jacobian_takes_from_1_to_256_elements_not<S>>;

template <node_like Y, node_like X>
using JacobianVerdict =
    decltype(first_refusal(GradientsVerdict<Y, X>{}, FixedShapes<Y, X>{}, FewRows<typename Y::shape>{}));

template <node_like Y, node_like X>
using HessianVerdict = decltype(first_refusal(
    GradientsVerdict<Y, X>{}, FixedShapes<Y, X>{},
    Require<Y::shape::rank == 0, hessian_needs_a_scalar_not<typename Y::shape>>{}, FewRows<typename X::shape>{}));

template <std::size_t... Outer, std::size_t... Inner>
Shape<Outer..., Inner...> nested_shape(Shape<Outer...>, Shape<Inner...>);

}  // namespace detail

/// (Y), (X) -> (Y, X): the derivative of each element of `y` with respect to each element of `x`.
template <class Y, class X>
  requires(!detail::refusal<detail::JacobianVerdict<Y, X>>)
auto jacobian(const Y& y, const X& x, GradientOptions options = {}, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  const auto row = [&](std::size_t element) {
    detail::ArrayOf<detail::SpecOf<Y>> unit;
    unit[element] = 1;
    return gradients(y, x, unit, options);
  };
  const auto rows = [&]<std::size_t... I>(std::index_sequence<I...>) {
    return stack<0>(row(I)...);
  }(std::make_index_sequence<Y::shape::size>{});
  return detail::reshape_to<decltype(detail::nested_shape(typename Y::shape{}, typename X::shape{}))>(rows);
}
template <class Y, class X>
auto jacobian(const Y&, const X&, GradientOptions = {}) -> decltype(message_of(detail::JacobianVerdict<Y, X>{}));

/// (), (X) -> (X, X): the second derivatives of the scalar `y`. They are zero where `y` is linear.
template <class Y, class X>
  requires(!detail::refusal<detail::HessianVerdict<Y, X>>)
auto hessian(const Y& y, const X& x, GradientOptions options = {}, detail::Site site = detail::Site::current()) {
  return jacobian(gradients(y, x, options, site), x, {.unconnected_gradients = UnconnectedGradients::ZERO}, site);
}
template <class Y, class X>
auto hessian(const Y&, const X&, GradientOptions = {}) -> decltype(message_of(detail::HessianVerdict<Y, X>{}));

}  // namespace typeflow

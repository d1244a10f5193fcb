#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include <typeflow/building/literal.hpp>
#include <typeflow/core/array.hpp>
#include <typeflow/core/number.hpp>

// A constant holds a copy of its numbers. Its dtype is theirs, unless one is given: `tf::constant<float>({1, 2})`.
namespace typeflow {
namespace detail {

template <class T, std::size_t... Extents>
auto constant_of(const void* data, Site site) {
  return make_constant<Spec<T, Shape<Extents...>>>(data, site);
}

template <class Given, class N>
using DtypeOr = std::conditional_t<std::is_void_v<Given>, NaturalDtype<N>, Given>;

}  // namespace detail

template <class T = void, detail::number N>
  requires detail::number_for<N, detail::DtypeOr<T, N>>
auto constant(N value, detail::Site site = detail::Site::current()) {
  return detail::constant_of<detail::DtypeOr<T, N>>(Array<detail::DtypeOr<T, N>>(value).data(), site);
}

template <dtype T, std::size_t... Extents>
auto constant(const Array<T, Extents...>& value, detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, Extents...>(value.data(), site);
}

template <dtype T, std::size_t A>
auto constant(const std::array<T, A>& value, detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A>(value.data(), site);
}

// Nested braces. C++ deduces one rank at a time, so higher ranks come from an Array.
template <dtype T, std::size_t A>
auto constant(const T (&value)[A], detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A>(value, site);
}

template <dtype T, std::size_t A, std::size_t B>
auto constant(const T (&value)[A][B], detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A, B>(value, site);
}

template <dtype T, std::size_t A, std::size_t B, std::size_t C>
auto constant(const T (&value)[A][B][C], detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A, B, C>(value, site);
}

template <dtype T, std::size_t A, std::size_t B, std::size_t C, std::size_t D>
auto constant(const T (&value)[A][B][C][D], detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A, B, C, D>(value, site);
}

template <dtype T, std::size_t A, std::size_t B, std::size_t C, std::size_t D, std::size_t E>
auto constant(const T (&value)[A][B][C][D][E], detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A, B, C, D, E>(value, site);
}

}  // namespace typeflow

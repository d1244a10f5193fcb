#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <type_traits>

#include <typeflow/building/operand.hpp>
#include <typeflow/core/shape.hpp>

namespace typeflow::onnx {

/// In place of an extent that the caller chooses: the batch size.
inline constexpr std::ptrdiff_t any = -1;

}  // namespace typeflow::onnx

namespace typeflow::detail {

template <std::ptrdiff_t... Wanted, std::size_t... Given>
constexpr bool has_extents(Shape<Given...>) {
  if constexpr (sizeof...(Wanted) == sizeof...(Given)) {
    return ((Wanted == onnx::any || static_cast<std::size_t>(Wanted) == Given) && ...);
  } else {
    return false;
  }
}

template <std::size_t Axis, std::size_t... Extents>
constexpr std::size_t extent_as_written(Shape<Extents...>) {
  return std::array{Extents...}[Axis];
}

}  // namespace typeflow::detail

namespace typeflow::onnx {

/// A node, a variable or an Array of this dtype and shape. An imported graph has its shapes built in, so without this
/// check a `reshape` could accept the wrong input and scramble it.
template <class X, class T, std::ptrdiff_t... Extents>
concept tensor = detail::tensor_like<X> && std::same_as<typename X::dtype, T> &&
                 detail::has_extents<Extents...>(typename X::shape{});

template <class X, std::size_t Axis>
inline constexpr std::size_t extent_of = detail::extent_as_written<Axis>(typename std::remove_cvref_t<X>::shape{});

}  // namespace typeflow::onnx

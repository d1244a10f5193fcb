// Generated from include/ by tools/amalgamate.py. Do not edit.
#pragma once

#include <typeflow/typeflow.hpp>
#include <typeflow/layers.hpp>
// ---- typeflow/onnx.hpp

// What the structs that tools/import-onnx writes are made of. Other programs have no need of it.

// ---- typeflow/core/hide_macros.hpp
// Sets aside other libraries' macros that take names which we, Hana, xsimd or nlohmann/json use. Each public header
// starts with this one and ends with restore_macros.hpp, so neither has `#pragma once`.

// Of <windows.h>.
#pragma push_macro("min")
#undef min
#pragma push_macro("max")
#undef max
#pragma push_macro("near")
#undef near
#pragma push_macro("far")
#undef far
#pragma push_macro("small")
#undef small

// Of Xlib.
#pragma push_macro("Bool")
#undef Bool
#pragma push_macro("None")
#undef None
#pragma push_macro("NoValue")
#undef NoValue
#pragma push_macro("TileShape")
#undef TileShape

// Of Qt.
#pragma push_macro("emit")
#undef emit
#pragma push_macro("signals")
#undef signals
#pragma push_macro("slots")
#undef slots

// Of <complex.h>.
#pragma push_macro("I")
#undef I

// Of Arduino.
#pragma push_macro("abs")
#undef abs
#pragma push_macro("round")
#undef round
#pragma push_macro("bit")
#undef bit
#pragma push_macro("word")
#undef word
#pragma push_macro("F")
#undef F

// Of Apple's <AssertMacros.h> and Unreal Engine.
#pragma push_macro("check")
#undef check
#pragma push_macro("require")
#undef require
#pragma push_macro("verify")
#undef verify

#include <array>
#include <cstdint>
#include <limits>
#include <tuple>


// ---- typeflow/onnx/inputs.hpp

#include <array>
#include <concepts>
#include <cstddef>
#include <type_traits>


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
// ---- typeflow/onnx/named.hpp

#include <array>
#include <cstddef>
#include <string_view>
#include <tuple>


namespace typeflow::onnx {

/// `tf::named` for each result of a step that has several. An empty name leaves that one as it is.
template <class... Xs>
auto named(const std::tuple<Xs...>& results, const std::array<std::string_view, sizeof...(Xs)>& names,
           detail::Site site = detail::Site::current()) {
  std::size_t index = 0;
  const auto name_next = [&](const auto& x) {
    if (const std::string_view name = names[index++]; !name.empty()) static_cast<void>(typeflow::named(x, name, site));
  };
  std::apply([&](const auto&... xs) { (name_next(xs), ...); }, results);
  return results;
}

}  // namespace typeflow::onnx
// ---- typeflow/onnx/quantization.hpp

#include <concepts>
#include <limits>


// An integer q stands for the real number (q - zero) * scale. `scale` and `zero` are floats, which broadcast.
namespace typeflow::onnx {

/// Halves go to the even side, and what is out of range saturates.
template <std::integral Q>
auto quantize(const auto& x, const auto& scale, const auto& zero, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  using Limits = std::numeric_limits<Q>;
  return cast<Q>(clip_by_value(typeflow::round(x / scale) + zero, Limits::min(), Limits::max()));
}

auto dequantize(const auto& q, const auto& scale, const auto& zero, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  return (cast<float>(q) - zero) * scale;
}

}  // namespace typeflow::onnx
// ---- typeflow/onnx/weights.hpp

#include <concepts>
#include <cstddef>


// Variables that can be members of a struct with no constructor. They start as zeros, and are meant to be restored.
namespace typeflow::onnx {

/// A parameter that belongs to no layer.
template <std::floating_point T, std::size_t... Extents>
struct Weight : Variable<T, Extents...> {
  [[gnu::cold]] Weight(detail::Site site = detail::Site::current())
      : Variable<T, Extents...>(detail::all_equal_to<T, Extents...>(T{}), {.name = "weight"}, site) {}
};

/// Numbers that training leaves alone: indices, masks, windows or quantized weights.
template <dtype T, std::size_t... Extents>
struct Table : Variable<T, Extents...> {
  [[gnu::cold]] Table(detail::Site site = detail::Site::current())
      : Variable<T, Extents...>(detail::all_equal_to<T, Extents...>(T{}), {.trainable = false, .name = "table"}, site) {
  }
};

}  // namespace typeflow::onnx

// ---- typeflow/core/restore_macros.hpp
// Gives back what hide_macros.hpp set aside.
#pragma pop_macro("min")
#pragma pop_macro("max")
#pragma pop_macro("near")
#pragma pop_macro("far")
#pragma pop_macro("small")
#pragma pop_macro("Bool")
#pragma pop_macro("None")
#pragma pop_macro("NoValue")
#pragma pop_macro("TileShape")
#pragma pop_macro("emit")
#pragma pop_macro("signals")
#pragma pop_macro("slots")
#pragma pop_macro("I")
#pragma pop_macro("abs")
#pragma pop_macro("round")
#pragma pop_macro("bit")
#pragma pop_macro("word")
#pragma pop_macro("F")
#pragma pop_macro("check")
#pragma pop_macro("require")
#pragma pop_macro("verify")

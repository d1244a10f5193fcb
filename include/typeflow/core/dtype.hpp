#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <typeflow/system/target.hpp>

namespace typeflow {

/// The element types of tensors.
template <class T>
concept dtype = std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::int32_t> ||
                std::same_as<T, std::int64_t> || std::same_as<T, std::int8_t> || std::same_as<T, std::uint8_t> ||
                std::same_as<T, bool>;

namespace detail {

/// A dtype as a value. `none` belongs to nodes that yield nothing, whose C++ dtype is `void`.
enum class Dtype : std::uint8_t { none, float32, float64, int32, int64, int8, uint8, boolean };

template <class T>
inline constexpr Dtype dtype_code = Dtype::none;
template <>
inline constexpr Dtype dtype_code<float> = Dtype::float32;
template <>
inline constexpr Dtype dtype_code<double> = Dtype::float64;
template <>
inline constexpr Dtype dtype_code<std::int32_t> = Dtype::int32;
template <>
inline constexpr Dtype dtype_code<std::int64_t> = Dtype::int64;
template <>
inline constexpr Dtype dtype_code<std::int8_t> = Dtype::int8;
template <>
inline constexpr Dtype dtype_code<std::uint8_t> = Dtype::uint8;
template <>
inline constexpr Dtype dtype_code<bool> = Dtype::boolean;

template <class T>
inline constexpr std::size_t element_bytes = sizeof(T);
template <>
inline constexpr std::size_t element_bytes<void> = 0;

/// TensorFlow's name for a dtype.
constexpr std::string_view name_of(Dtype code) {
  constexpr const char* names[] = {"none", "float32", "float64", "int32", "int64", "int8", "uint8", "bool"};
  return names[static_cast<std::size_t>(code)];
}

/// Calls `visitor(T{})` for the C++ type of `code`, which is not `none`.
template <class Visitor>
constexpr decltype(auto) visit_dtype(Dtype code, Visitor&& visitor) {
  switch (code) {
    case Dtype::float32:
      return visitor(float{});
    case Dtype::float64:
      return visitor(double{});
    case Dtype::int32:
      return visitor(std::int32_t{});
    case Dtype::int64:
      return visitor(std::int64_t{});
    case Dtype::int8:
      return visitor(std::int8_t{});
    case Dtype::uint8:
      return visitor(std::uint8_t{});
    default:
      return visitor(bool{});
  }
}

}  // namespace detail
}  // namespace typeflow

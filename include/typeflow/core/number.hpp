#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include <typeflow/core/decimal.hpp>
#include <typeflow/core/dtype.hpp>
#include <typeflow/core/error.hpp>

namespace typeflow::detail {

/// A plain C++ number. It has no dtype of its own, and takes that of the tensor it meets.
template <class N>
concept number = std::is_arithmetic_v<N>;

/// Whether a number of type `N` can stand for a `T`: no fraction becomes an integer, and bools keep to themselves.
template <class N, class T>
concept number_for = number<N> && dtype<T> && (std::same_as<N, bool> == std::same_as<T, bool>) &&
                     (std::integral<N> || std::floating_point<T>);

/// The dtype of a number that meets no tensor. An `int` gets int32 also where `std::int32_t` is `long`.
template <number N>
using NaturalDtype = std::conditional_t<
    dtype<N>, N,
    std::conditional_t<std::floating_point<N>, double,
                       std::conditional_t<(std::numeric_limits<N>::digits < 32), std::int32_t, std::int64_t>>>;

/// Throws rather than wrap, since `bytes < 300` would otherwise mean `bytes < 44`.
template <class T, number_for<T> N>
constexpr T convert_number(N value) {
  if constexpr (std::integral<T> && !std::same_as<T, N>) {
    if (!std::in_range<T>(+value)) {
      fail({"the number ", Decimal(value), " does not fit in ", name_of(dtype_code<T>),
            "; tf::cast the tensor to a wider dtype"});
    }
  }
  return static_cast<T>(value);
}

}  // namespace typeflow::detail

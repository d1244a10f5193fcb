// How a generated test spells a recorded tensor, and compares a result with it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <limits>
#include <span>
#include <tuple>
#include <type_traits>
#include <typeflow/typeflow.hpp>
#include <utility>

#include "support/catch.hpp"

namespace recorded {

template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();
template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();

/// One spelling for every rank, scalars and empty tensors included.
template <class T, std::size_t... Extents>
typeflow::Array<T, Extents...> array(std::initializer_list<T> values) {
  typeflow::Array<T, Extents...> result{};
  if (values.size() != result.size()) typeflow::detail::fail({"a recorded tensor does not fill its shape"});
  std::ranges::copy(values, result.data());
  return result;
}

template <class T>
bool matches(T actual, T expected) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(expected)) return std::isnan(actual);
    if (std::isfinite(expected)) return std::abs(actual - expected) <= T(1e-5) * (1 + std::abs(expected));
  }
  return actual == expected;
}

/// Takes spans, so that Catch2's macros are instantiated once for each dtype and not for each shape.
template <class T>
void check_elements(const char* mode, std::span<const T> actual, std::span<const T> expected) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    CAPTURE(mode, i, +actual[i], +expected[i]);
    CHECK(matches(actual[i], expected[i]));
  }
}

template <class Actual, class T, auto... Extents>
void check_array(const char* mode, const Actual& actual, const typeflow::Array<T, Extents...>& expected) {
  static_assert(std::is_same_v<Actual, typeflow::Array<T, Extents...>>, "the dtype or shape is not TensorFlow's");
  check_elements<T>(mode, {actual.data(), actual.size()}, {expected.data(), expected.size()});
}

template <class... Actual, class... Expected>
void check_array([[maybe_unused]] const char* mode, const std::tuple<Actual...>& actual,
                 const std::tuple<Expected...>& expected) {
  static_assert(sizeof...(Actual) == sizeof...(Expected));
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    (check_array(mode, std::get<I>(actual), std::get<I>(expected)), ...);
  }(std::index_sequence_for<Expected...>{});
}

}  // namespace recorded

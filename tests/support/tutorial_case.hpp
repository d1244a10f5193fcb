// What TensorFlow did in a case of recorded/tutorial_cases.json:
//
//   const auto expected = recorded::tutorial_case("print_returns_input");
//   CHECK(output.err == expected.printed);
//   recorded::check_fetched(expected, value);
#pragma once

#include <cstddef>
#include <string>
#include <type_traits>
#include <typeflow/typeflow.hpp>
#include <vector>

#include "catch.hpp"
#include "recorded_array.hpp"
#include "tutorial_data.hpp"

namespace recorded {

template <class T>
std::string dtype_name() {
  if (std::is_same_v<T, bool>) return "bool";
  const std::string kind = std::is_floating_point_v<T> ? "float" : std::is_signed_v<T> ? "int" : "uint";
  return kind + std::to_string(8 * sizeof(T));
}

template <class T, auto... Extents>
void check_tensor(const typeflow::Array<T, Extents...>& actual, const Tensor& expected) {
  CHECK(dtype_name<T>() == expected.dtype);
  REQUIRE(std::vector<std::size_t>{static_cast<std::size_t>(Extents)...} == expected.shape);
  for (std::size_t i = 0; i < expected.values.size(); ++i) {
    CAPTURE(i, +actual.data()[i], expected.values[i]);
    CHECK(matches(actual.data()[i], static_cast<T>(expected.values[i])));
  }
}

/// Compares the dtype, shape and values of each fetched Array, in order.
template <class... Arrays>
void check_fetched(const TutorialCase& expected, const Arrays&... fetched) {
  REQUIRE(sizeof...(fetched) == expected.fetched.size());
  [[maybe_unused]] std::size_t index = 0;
  (check_tensor(fetched, expected.fetched[index++]), ...);
}

}  // namespace recorded

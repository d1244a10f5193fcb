// Inputs, and plain loops over run-time shapes, for checking kernels.
#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <vector>

#include <typeflow/core/array.hpp>

#include "catch.hpp"

namespace naive {

using Place = std::vector<std::size_t>;

/// Small whole numbers in no order, so that sums are exact and extremes tie.
template <class T, std::size_t... Extents>
typeflow::Array<T, Extents...> scrambled() {
  typeflow::Array<T, Extents...> values;
  unsigned state = 1;
  for (T& value : values) {
    state = state * 1664525U + 1013904223U;
    value = static_cast<T>(static_cast<int>((state >> 16U) % 23) - 11);
  }
  return values;
}

/// Any Array, with its shape known only at run time.
struct Tensor {
  Place shape;
  std::vector<double> values;

  template <class T, std::size_t... Extents>
  Tensor(const typeflow::Array<T, Extents...>& array) : shape{Extents...}, values(array.begin(), array.end()) {}

  double at(const Place& place) const {
    std::size_t flat = 0;
    for (std::size_t axis = 0; axis != shape.size(); ++axis) flat = flat * shape[axis] + place.at(axis);
    return values.at(flat);
  }

  Place place_of(std::size_t flat) const {
    Place place(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0; flat /= shape[axis]) place[axis] = flat % shape[axis];
    return place;
  }
};

/// Checks that `actual` has `shape`, and `expected(place)` at each place.
inline void check_each(const Tensor& actual, const Place& shape, const std::function<double(const Place&)>& expected,
                       double tolerance = 0) {
  REQUIRE(actual.shape == shape);
  for (std::size_t flat = 0; flat != actual.values.size(); ++flat) {
    const double got = actual.values[flat];
    const double wanted = expected(actual.place_of(flat));
    if (got == wanted || std::abs(got - wanted) <= tolerance * (1 + std::abs(wanted))) continue;
    CAPTURE(shape, flat, got, wanted);
    FAIL("an element differs");
  }
}

}  // namespace naive

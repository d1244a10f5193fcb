// What the tests of products and of convolutions give their kernels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <typeflow/simd/simd.hpp>

/// Small integers, so that every order of summation gives the same result.
template <class T>
std::vector<T> numbers(std::size_t size, std::uint32_t state) {
  std::vector<T> values(size);
  for (T& value : values) {
    state = state * 1664525U + 1013904223U;
    value = static_cast<T>(static_cast<int>(state >> 29U) - 3);
  }
  return values;
}

/// An epilogue that depends on the place, and would show if it were applied twice or to a partial sum.
struct Marking {
  template <class P>
  P operator()(std::size_t row, std::size_t column, auto /*lanes*/, P values) const {
    typename P::value_type places[P::lanes];
    for (std::size_t lane = 0; lane < P::lanes; ++lane)
      places[lane] = static_cast<typename P::value_type>(3 * row + column + lane);
    return values + values + typeflow::detail::simd::load<P::lanes>(places);
  }
};

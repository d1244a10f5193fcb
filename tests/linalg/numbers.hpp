#pragma once

#include <cstdint>

/// Fills an Array with small integers, so that every order of summation gives the same result.
template <class Array>
Array small_integers(std::uint32_t state) {
  Array values;
  for (auto& value : values) {
    state = state * 1664525U + 1013904223U;
    value = static_cast<typename Array::dtype>(static_cast<int>(state >> 29U) - 3);
  }
  return values;
}

/// The sum of the products of two Arrays' elements.
double inner_product(const auto& a, const auto& b) {
  double sum = 0;
  auto other = b.begin();
  for (const double value : a) sum += value * *other++;
  return sum;
}

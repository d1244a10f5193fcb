// Square matrices and plain loops over them: the arithmetic of the interpreter in assembled_graph.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <typeflow/core/array.hpp>

#ifndef ASSEMBLED_SIDE
#define ASSEMBLED_SIDE 5
#endif

namespace assembled {

inline constexpr int side = ASSEMBLED_SIDE;
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Every element is a whole number, an infinity or NaN, so any order of sums gives the same result.
using Matrix = typeflow::Array<double, side, side>;

Matrix tabulate(const auto& element) {
  Matrix made;
  for (int i = 0; i != side; ++i) {
    for (int j = 0; j != side; ++j) made(i, j) = element(i, j);
  }
  return made;
}

Matrix each(const auto& function, const auto&... operands) {
  return tabulate([&](int i, int j) { return function(operands(i, j)...); });
}

double sum_below(int count, const auto& term) {
  double sum = 0;
  for (int k = 0; k != count; ++k) sum += term(k);
  return sum;
}

inline double total(const Matrix& x) {
  return sum_below(side * side, [&](int k) { return x[k]; });
}

inline Matrix transposed(const Matrix& x) {
  return tabulate([&](int i, int j) { return x(j, i); });
}

inline Matrix product(const Matrix& x, const Matrix& y) {
  return tabulate([&](int i, int j) { return sum_below(side, [&](int k) { return x(i, k) * y(k, j); }); });
}

inline double larger(double x, double y) { return std::isnan(x) || std::isnan(y) ? not_a_number : std::max(x, y); }

/// A finite number goes to one from -3 to 3.
inline double wrapped(double x) { return std::isfinite(x) ? x - 7 * std::floor(x / 7) - 3 : x; }

inline bool is_inside(int i, int j) { return i >= 0 && i < side && j >= 0 && j < side; }

/// By the first nine elements of `filter`, with `same` padding. A `direction` of -1 gives the input's gradient.
inline Matrix convolved(const Matrix& x, const Matrix& filter, int direction = 1) {
  return tabulate([&](int i, int j) {
    return sum_below(9, [&](int tap) {
      const int row = i + direction * (tap / 3 - 1);
      const int column = j + direction * (tap % 3 - 1);
      return is_inside(row, column) ? x(row, column) * filter[tap] : 0;
    });
  });
}

inline bool same(const Matrix& x, const Matrix& y) {
  return std::ranges::equal(x, y, [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); });
}

}  // namespace assembled

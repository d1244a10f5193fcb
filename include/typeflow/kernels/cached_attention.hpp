#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include <typeflow/kernels/loops.hpp>
#include <typeflow/kernels/reducers.hpp>
#include <typeflow/kernels/reduction_loops.hpp>
#include <typeflow/kernels/strided_copy.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow::detail {

/// One head's attention to the first rows of a cache, each of `Size` elements. It costs what those rows cost.
template <class P, std::size_t Size>
class AttendToRows {
  using T = typename P::value_type;

 public:
  /// `weights` is scratch memory for `rows` elements, rounded up to whole vectors.
  [[gnu::flatten]] static void run(const T* query, const T* keys, const T* values, std::size_t rows, T* weights,
                                   T* output) {
    const T scale = static_cast<T>(1 / std::sqrt(double{Size}));
    T largest = weights[0] = dot(query, keys);
    for (std::size_t row = 1; row < rows; ++row) {
      weights[row] = dot(query, keys + row * Size);
      largest = std::max(largest, weights[row]);
    }
    for (std::size_t spare = rows; spare % P::lanes != 0; ++spare) weights[spare] = largest;
    for (std::size_t row = 0; row < rows; row += P::lanes) {
      simd::store<P::lanes>(weights + row, simd::exp((simd::load<P::lanes>(weights + row) - largest) * scale));
    }

    T total = 0;
    P sums[pieces_of(Size, P::lanes)];
    for (P& sum : sums) sum = P(0);
    for (std::size_t row = 0; row != rows; ++row) {
      total += weights[row];
      for_each_vector<Size, P::lanes, true>([&]<std::size_t Count>(std::size_t column, Lanes<Count>) {
        P& sum = sums[column / P::lanes];
        sum = simd::fma(simd::load<Count>(values + row * Size + column), P(weights[row]), sum);
      });
    }
    for_each_vector<Size, P::lanes, true>([&]<std::size_t Count>(std::size_t column, Lanes<Count>) {
      simd::store<Count>(output + column, sums[column / P::lanes] / total);
    });
  }

 private:
  static T dot(const T* left, const T* right) {
    P sum(0);
    for_each_vector<Size, P::lanes, true>([&]<std::size_t Count>(std::size_t column, Lanes<Count>) {
      sum = simd::fma(simd::load_padded<Count>(left + column), simd::load_padded<Count>(right + column), sum);
    });
    return simd::fold_lanes(sum, [](P a, P b) { return a + b; });
  }
};

}  // namespace typeflow::detail

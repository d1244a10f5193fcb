#pragma once

#include <cmath>
#include <cstddef>
#include <utility>

#include <typeflow/core/non_finite.hpp>
#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/simd/simd.hpp>

// Dense solvers for small matrices. They are not blocked for the cache.
namespace typeflow::detail {

/// -ffast-math takes std::isnan for false.
template <class T>
bool is_nan_by_bits(T value) {
  return find_non_finite(&value, 1).nan;
}

/// `target` -= `factor` * `source`, over `Length` elements.
template <class P, std::size_t Length, class T>
[[gnu::always_inline]] inline void subtract_multiple(T* target, T factor, const T* source) {
  for_each_vector<Length, P::lanes>([=]<std::size_t Count>(std::size_t i, Lanes<Count>) {
    simd::store<Count>(target + i, simd::fma(P(-factor), simd::load<Count>(source + i), simd::load<Count>(target + i)));
  });
}

/// Replaces `b` (N,K) with the x of `a` x = `b`, by Gaussian elimination with partial pivoting, which spoils `a` (N,N).
/// Returns false if a pivot is zero.
template <class P, std::size_t N, std::size_t K, class T>
bool solve_in_place(T* a, T* b) {
  for (std::size_t step = 0; step != N; ++step) {
    std::size_t pivot = step;
    for (std::size_t row = step + 1; row < N; ++row) {
      const T candidate = a[row * N + step];
      if (std::abs(candidate) > std::abs(a[pivot * N + step]) || is_nan_by_bits(candidate)) pivot = row;
    }
    if (a[pivot * N + step] == 0 && !is_nan_by_bits(a[pivot * N + step])) return false;
    if (pivot != step) {
      for (std::size_t i = 0; i != N; ++i) std::swap(a[pivot * N + i], a[step * N + i]);
      for (std::size_t i = 0; i != K; ++i) std::swap(b[pivot * K + i], b[step * K + i]);
    }
    for (std::size_t row = step + 1; row < N; ++row) {
      const T factor = a[row * N + step] / a[step * N + step];
      // Whole rows keep the length static. What this leaves below the diagonal is never read.
      subtract_multiple<P, N>(a + row * N, factor, a + step * N);
      subtract_multiple<P, K>(b + row * K, factor, b + step * K);
    }
  }
  for (std::size_t step = N; step-- != 0;) {
    for_each_vector<K, P::lanes>(
        [row = b + step * K, diagonal = P(a[step * N + step])]<std::size_t Count>(std::size_t i, Lanes<Count>) {
          simd::store<Count>(row + i, simd::load<Count>(row + i) / diagonal);
        });
    for (std::size_t row = 0; row != step; ++row) subtract_multiple<P, K>(b + row * K, a[row * N + step], b + step * K);
  }
  return true;
}

/// Writes the lower triangular `l` (N,N) with l l^T = `a`, reading only the lower triangle of `a`.
/// Returns false if `a` is not positive definite.
template <class P, std::size_t N, class T>
bool factor_cholesky(const T* a, T* l) {
  for (std::size_t row = 0; row != N; ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      T rest = a[row * N + column];
      for (std::size_t k = 0; k != column; ++k) rest -= l[row * N + k] * l[column * N + k];
      if (column == row && (rest <= 0 || is_nan_by_bits(rest))) return false;
      l[row * N + column] = column == row ? std::sqrt(rest) : rest / l[column * N + column];
    }
    for (std::size_t column = row + 1; column < N; ++column) l[row * N + column] = 0;
  }
  return true;
}

}  // namespace typeflow::detail

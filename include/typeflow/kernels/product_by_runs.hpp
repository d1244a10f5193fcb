#pragma once

#include <algorithm>
#include <cstddef>

#include <typeflow/kernels/lane_patterns.hpp>
#include <typeflow/kernels/loops.hpp>
#include <typeflow/kernels/product_shape.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow::detail {

/// The product of a few rows and a narrow matrix, as in a network's last layer. The right operand is read as it lies,
/// in runs of as many rows as a vector has lanes, and the left one is shuffled to match. So no lane is left empty.
template <class P, ProductShape S>
class ProductByRuns {
  using T = typename P::value_type;

 public:
  [[gnu::always_inline]] static void run(const T* a, const T* b, T* result, const auto& epilogue, auto share) {
    for_each_vector<S.rows, 1>(share, [&](std::size_t row, auto) __attribute__((always_inline)) {
      P sums[S.columns];
      for_each_register<S.columns>([&](auto i) { sums[i] = P(0); });
      for_each_vector<S.depth, P::lanes, (S.depth <= 4 * P::lanes)>(
          [&](std::size_t k, auto rows) { add_run<rows>(a + row * S.depth + k, b + k * S.columns, sums); });
      add_rows<P::lanes>(sums);
      const P totals = simd::repeat_first<S.columns>(sums[0]);
      simd::store<S.columns>(result + row * S.columns, epilogue(row, 0, Lanes<S.columns>{}, totals));
    });
  }

 private:
  template <std::size_t Rows>
  [[gnu::always_inline]] static void add_run(const T* a, const T* b, P* sums) {
    const P left = simd::load_padded<Rows>(a);
    for_each_register<pieces_of(Rows * S.columns, P::lanes)>([&]<std::size_t I>(Lanes<I>) {
      constexpr std::size_t offset = I * P::lanes;
      const P right = simd::load_padded<std::min(P::lanes, Rows * S.columns - offset)>(b + offset);
      sums[I] = simd::fma(cycle_lanes<offset, S.columns, P::lanes, P::lanes>(left), right, sums[I]);
    });
  }

  /// `sums` hold `Rows` rows end to end. The second half is added to the first, until one row is left.
  template <std::size_t Rows>
  [[gnu::always_inline]] static void add_rows([[maybe_unused]] P* sums) {
    if constexpr (Rows != 1) {
      constexpr std::size_t half = Rows / 2 * S.columns;
      for_each_register<pieces_of(half, P::lanes)>([&]<std::size_t I>(Lanes<I>) {
        constexpr std::size_t twin = I + half / P::lanes;
        const P second = strided_lanes<half % P::lanes, 1>(sums[twin], sums[std::min(twin + 1, S.columns - 1)]);
        // Lanes past the half would add up unrelated sums, and might raise a flag.
        sums[I] += simd::keep_first<std::min(P::lanes, half - I * P::lanes)>(second);
      });
      add_rows<Rows / 2>(sums);
    }
  }
};

}  // namespace typeflow::detail

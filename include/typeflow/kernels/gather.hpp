#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>

#include <typeflow/core/upto.hpp>
#include <typeflow/kernels/reduction_loops.hpp>
#include <typeflow/kernels/strided_copy.hpp>

namespace typeflow::detail {

/// A tensor seen as (Outer,Rows,Width), of whose rows some are picked. The second operand holds their checked
/// positions. With `Batches`, it and the table are each cut into that many parts, which go together.
template <std::size_t Outer, std::size_t Rows, std::size_t Width, std::size_t Batches = 1>
struct RowTable {
  /// (Outer,Rows,Width), (N) -> (Outer,N,Width)
  template <class Region, class T = Moved<typename Region::dtype>>
  [[gnu::flatten]] static void gather(const Arguments& arguments) {
    const T* const table = arguments.get<const T>(0);
    T* const picked = arguments.get<T>(2);
    for_each_pick<Region>(arguments, [=](std::size_t row, std::size_t pick) {
      copy_elements<simd::Pack<T>, Width>(table + row, picked + pick);
    });
  }

  /// (Outer,N,Width), (N) -> (Outer,Rows,Width). Rows that meet are added, or for bools joined by `or`.
  template <class Region, class T = Moved<typename Region::dtype>>
  [[gnu::flatten]] static void scatter(const Arguments& arguments) {
    const T* const picked = arguments.get<const T>(0);
    T* const table = arguments.get<T>(2);
    if constexpr (Region::shape::has_upto) {
      std::memset(table, 0, live_size<typename Region::shape>(arguments) * sizeof(T));
    } else {
      fill_elements<simd::Pack<T>, Outer * Rows * Width>(table, T{});
    }
    for_each_pick<Region>(arguments, [=](std::size_t row, std::size_t pick) {
      for_each_vector<Width, simd::Pack<T>::lanes>([=]<std::size_t Count>(std::size_t column, Lanes<Count>) {
        const auto sum = simd::load<Count>(table + row + column) + simd::load<Count>(picked + pick + column);
        simd::store<Count>(table + row + column,
                           std::same_as<typename Region::dtype, bool> ? simd::at_most(sum, 1) : sum);
      });
    });
  }

 private:
  /// Calls `body` with where each picked row starts in the table, and where among the picked rows.
  template <class Region, class Positions = RegionOperand<Region, 1>>
  static void for_each_pick(const Arguments& arguments, auto body) {
    using S = typename Region::shape;
    constexpr bool is_batched = Batches > 1 && Outer != 0;
    std::size_t picks = live_size<typename Positions::shape>(arguments);
    if constexpr (is_batched) picks = Positions::shape::size / Batches;
    std::size_t outers = Outer;
    if constexpr (S::has_upto && Outer >= upto_bound<S> && (is_batched || !Positions::shape::has_upto))
      outers = Outer / S::extents[0] * live_rows<S>(arguments);
    for (std::size_t outer = 0; outer != outers; ++outer) {
      const auto* positions = Positions::data(arguments);
      if constexpr (is_batched) positions += outer / (Outer / Batches) * picks;
      for (std::size_t pick = 0; pick != picks; ++pick) {
        body((outer * Rows + static_cast<std::size_t>(positions[pick])) * Width, (outer * picks + pick) * Width);
      }
    }
  }
};

}  // namespace typeflow::detail

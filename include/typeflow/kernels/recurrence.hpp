#pragma once

#include <cstddef>
#include <cstdint>

#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/cumulative.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow::detail {

/// Factors, terms, mode -> r along `Axis`, where r[0] = 0 and r[i + 1] = r[i] * factors[i] + terms[i]. It runs in the
/// direction that a running total of that mode would, or against it if `Flipped`. A zero r stays zero at any factor.
template <std::size_t Axis, bool Flipped, class Region>
[[gnu::flatten]] void recurrence_kernel([[maybe_unused]] const Arguments& arguments) {
  using S = typename Region::shape;
  using T = typename Region::dtype;
  using P = simd::Pack<T>;
  if constexpr (S::size != 0) {
    constexpr std::size_t length = S::extents[Axis];
    constexpr std::size_t width = dims_of<S>.stride(Axis);
    const T* const factors = arguments.get<const T>(0);
    const T* const terms = arguments.get<const T>(1);
    const bool is_reversed = ((*arguments.get<const std::int32_t>(2) & cumulate_reverse) != 0) != Flipped;
    T* const output = arguments.get<T>(3);

    for (std::size_t start = 0; start != S::size; start += length * width) {
      for_each_vector<width, P::lanes>([=]<std::size_t Count>(std::size_t column, Lanes<Count>) {
        P total = 0;
        for (std::size_t step = 0; step != length; ++step) {
          const std::size_t at = start + (is_reversed ? length - 1 - step : step) * width + column;
          simd::store<Count>(output + at, total);
          const P factor = simd::select(total != 0, simd::load<Count>(factors + at), 0);
          total = simd::fma(total, factor, simd::load<Count>(terms + at));
        }
      });
    }
  }
}

}  // namespace typeflow::detail

#pragma once

#include <cstddef>
#include <cstdint>

#include <typeflow/kernels/accumulate.hpp>
#include <typeflow/kernels/arguments.hpp>

namespace typeflow::detail {

/// The bits of a running total's second operand.
inline constexpr std::int32_t cumulate_exclusive = 1;
inline constexpr std::int32_t cumulate_reverse = 2;

/// Running totals along `Axis`, taken in order, as TensorFlow's are. `Flipped` reverses the direction asked for.
template <class R, std::size_t Axis, bool Flipped, class Region>
[[gnu::flatten]] void cumulative_kernel([[maybe_unused]] const Arguments& arguments) {
  using S = typename Region::shape;
  using T = typename Region::dtype;
  using P = simd::Pack<T>;
  if constexpr (S::size != 0) {
    constexpr std::size_t length = S::extents[Axis];
    constexpr std::size_t width = dims_of<S>.stride(Axis);
    const T* const input = arguments.get<const T>(0);
    const std::int32_t mode = *arguments.get<const std::int32_t>(1);
    const bool is_exclusive = (mode & cumulate_exclusive) != 0;
    const bool is_reversed = ((mode & cumulate_reverse) != 0) != Flipped;
    T* const output = arguments.get<T>(2);

    for (std::size_t start = 0; start != S::size; start += length * width) {
      for_each_vector<width, P::lanes>([=]<std::size_t Count>(std::size_t column, Lanes<Count>) {
        P total = identity_pack<R, P>();
        for (std::size_t step = 0; step != length; ++step) {
          const std::size_t at = start + (is_reversed ? length - 1 - step : step) * width + column;
          const P next = R::combine(total, simd::load<Count>(input + at));
          simd::store<Count>(output + at, is_exclusive ? total : next);
          total = next;
        }
      });
    }
  }
}

}  // namespace typeflow::detail

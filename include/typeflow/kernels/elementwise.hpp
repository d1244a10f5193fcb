#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/region.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow::detail {

/// Up to this cost a loop's own bookkeeping shows, so it is unrolled.
inline constexpr std::size_t light_loop_cost = 8;

/// An output this large leaves the last cache before anything reads it, so it is written past the caches.
inline constexpr std::size_t streaming_bytes = std::size_t{16} << 20U;

/// Calls `body(column, lanes)` over `Length` elements: whole vectors, then one partial vector.
template <std::size_t Length, std::size_t Count, bool Unrolled = false>
[[gnu::always_inline]] inline void for_each_vector(auto body) {
  constexpr std::size_t whole = Length / Count * Count;
  if constexpr (whole != 0 && Unrolled) {
#pragma GCC unroll 8
    for (std::size_t column = 0; column != whole; column += Count) body(column, Lanes<Count>{});
  } else if constexpr (whole != 0) {
#pragma GCC unroll 1
    for (std::size_t column = 0; column != whole; column += Count) body(column, Lanes<Count>{});
  }
  if constexpr (whole != Length) body(whole, Lanes<Length - whole>{});
}

/// Writes every element of `Region` to `output`, which may be one of its leaves of the same size.
template <class Region, bool Streamed = false>
[[gnu::always_inline]] inline void evaluate(const Arguments& arguments, typename Region::dtype* output) {
  using Shape = typename Region::shape;
  constexpr std::size_t row = Region::template row<Shape>;
  constexpr std::size_t count = simd::register_bytes / Region::widest;
  for (std::size_t start = 0; start != Shape::size; start += row) {
    for_each_vector<row, count, (Region::cost <= light_loop_cost)>(
        [target = output + start, read = Region::template reader<Shape, Region::widest>(
                                      arguments, start)]<std::size_t Count>(std::size_t column, Lanes<Count> lanes)
            __attribute__((always_inline)) {
              if constexpr (Streamed && Count == count) {
                simd::stream(target + column, read(column, lanes));
              } else {
                simd::store<Count>(target + column, read(column, lanes));
              }
            });
  }
}

/// Streaming needs whole registers at aligned addresses in every row.
template <class Region, class T = typename Region::dtype, class Shape = typename Region::shape,
          std::size_t Row = Region::template row<Shape>>
concept streamable = Shape::size * sizeof(T) >= streaming_bytes && !std::same_as<T, bool> &&
                     Region::widest == sizeof(T) && (Row == Shape::size || Row * sizeof(T) % simd::register_bytes == 0);

/// The one loop of a fused region.
template <class Region>
[[gnu::flatten]] void elementwise_kernel([[maybe_unused]] const Arguments& arguments) {
  if constexpr (Region::shape::size != 0) {
    auto* const output = arguments.get<typename Region::dtype>(Region::leaves);
    if constexpr (streamable<Region>) {
      if (reinterpret_cast<std::uintptr_t>(output) % simd::register_bytes == 0) {
        evaluate<Region, true>(arguments, output);
        return simd::stream_fence();
      }
    }
    evaluate<Region>(arguments, output);
  }
}

}  // namespace typeflow::detail

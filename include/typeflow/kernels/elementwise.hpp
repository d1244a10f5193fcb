#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/interleaving.hpp>
#include <typeflow/kernels/joined_rows.hpp>
#include <typeflow/kernels/region.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow::detail {

/// An output this large leaves the last cache before anything reads it, so it is written past the caches.
inline constexpr std::size_t streaming_bytes = std::size_t{16} << 20U;

/// Writes to a row that starts at `target`.
template <bool Streamed = false, class T>
[[gnu::always_inline]] inline auto memory_writer(T* target) {
  return [target]<std::size_t Count>(std::size_t column, Lanes<Count>, auto value) __attribute__((always_inline)) {
    if constexpr (Streamed && Count * sizeof(T) == simd::register_bytes) {
      simd::stream(target + column, value);
    } else {
      simd::store<Count>(target + column, value);
    }
  };
}

/// Writes every element of `Region` to `output`, which may be one of its leaves of the same size.
template <class Region, bool Streamed = false>
[[gnu::always_inline]] inline void evaluate(auto arguments, typename Region::dtype* output, auto share) {
  using Shape = typename Region::shape;
  constexpr std::size_t length = Region::template row<Shape>;
  constexpr std::size_t count = simd::register_bytes / Region::widest;
  constexpr std::size_t rows = Shape::size / length;
  constexpr std::size_t together = vectors_at_once(Region::cost);
  // The compiler must assume that a store changes anything but a local, and would load the addresses again for each
  // row.
  void* addresses[Region::leaves + 1];
  if constexpr (rows > 1) {
    std::memcpy(static_cast<void*>(addresses), static_cast<const void*>(arguments.addresses),
                Region::leaves * sizeof(void*));
    arguments.addresses = addresses;
  }
  const auto map_one_row = [&](std::size_t row, auto part) __attribute__((always_inline)) {
    map_row<length, count, Region::cost>(part, Region::template reader<Shape, Region::widest>(arguments, row * length),
                                         memory_writer<Streamed>(output + row * length));
  };
  if constexpr (has_joinable_rows<Region, count>) {
    const auto map_run =
        joined_rows_mapper<Region, count>(arguments, memory_writer(output), std::make_index_sequence<length>{});
    for_each_vector<rows, count>(
        share, [&]<std::size_t Rows>(std::size_t first, Lanes<Rows>) __attribute__((always_inline)) {
          if constexpr (Rows == count) {
            map_run(first * length);
          } else {
            for_each_vector<Rows, 1>([&](std::size_t row, auto)
                                         __attribute__((always_inline)) { map_one_row(first + row, Alone{}); });
          }
        });
  } else if constexpr (rows >= together && length < together * count && together != 1) {
    // A row is too short for a group of vectors to be interleaved, so a group takes one vector from each of several
    // rows.
    for_each_vector<rows, together>(share, [&]<std::size_t Rows>(std::size_t first,
                                                                 Lanes<Rows>) __attribute__((always_inline)) {
      for_each_vector<length, count>([&](std::size_t column, auto lanes) __attribute__((always_inline)) {
        read_then_write<Rows>(
            [&](std::size_t i) __attribute__((always_inline)) {
              return Region::template reader<Shape, Region::widest>(arguments, (first + i) * length)(column, lanes);
            },
            [&](std::size_t i, auto value)
                __attribute__((always_inline)) { memory_writer(output + (first + i) * length)(column, lanes, value); });
      });
    });
  } else {
    constexpr bool divides_rows = rows >= length / count;
    const std::size_t last = share_if<divides_rows>(share).last(rows);
    for (std::size_t row = share_if<divides_rows>(share).first(rows); row < last && row < rows; ++row)
      map_one_row(row, share_if<!divides_rows>(share));
  }
}

/// Streaming needs whole registers at aligned addresses in every row.
template <class Region, class T = typename Region::dtype, class Shape = typename Region::shape,
          std::size_t Row = Region::template row<Shape>>
concept streamable = Shape::size * sizeof(T) >= streaming_bytes && !std::same_as<T, bool> &&
                     Region::widest == sizeof(T) && (Row == Shape::size || Row * sizeof(T) % simd::register_bytes == 0);

/// An error must not be thrown on another thread.
template <class Region>
inline constexpr bool elementwise_is_divisible =
    !fallible<typename Region::op> && is_worth_threads(Region::shape::size / (simd::register_bytes / Region::widest) *
                                                       (Region::cost + Region::leaves + 1));

/// The one loop of a fused region.
template <class Region>
struct ElementwiseKernel {
  static constexpr std::size_t scratch_bytes = 0;
  static constexpr bool is_divisible = elementwise_is_divisible<Region>;

  TYPEFLOW_INTERLEAVED static void run([[maybe_unused]] const Arguments& arguments) {
    if constexpr (Region::shape::size != 0) {
      auto* const output = arguments.get<typename Region::dtype>(Region::leaves);
      const auto share = share_if<is_divisible>(arguments.share);
      if constexpr (streamable<Region>) {
        if (reinterpret_cast<std::uintptr_t>(output) % simd::register_bytes == 0) {
          evaluate<Region, true>(arguments, output, share);
          return simd::stream_fence();
        }
      }
      evaluate<Region>(arguments, output, share);
    }
  }

  static constexpr Kernel kernel = &run;
};

}  // namespace typeflow::detail

#pragma once

#include <cstddef>
#include <utility>

#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/lane_patterns.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow::detail {

/// One stage of a transposition in registers: the lanes of `low` whose index has the bit `Distance` change places with
/// the lanes of `high` whose index lacks it.
template <std::size_t Distance, class P, std::size_t... I>
[[gnu::always_inline]] inline void exchange_lanes(P& low, P& high, std::index_sequence<I...>) {
  const P a = low;
  const P b = high;
  low = simd::shuffle<((I & Distance) == 0 ? I : P::lanes + I - Distance)...>(a, b);
  high = simd::shuffle<((I & Distance) == 0 ? I + Distance : P::lanes + I)...>(a, b);
}

/// Transposes a square of registers.
template <class P, std::size_t Distance = 1>
[[gnu::always_inline]] inline void transpose_registers(P (&rows)[P::lanes]) {
  if constexpr (Distance < P::lanes) {
#pragma GCC unroll 16
    for (std::size_t pair = 0; pair < P::lanes / 2; ++pair) {
      const std::size_t row = pair / Distance * 2 * Distance + pair % Distance;
      exchange_lanes<Distance>(rows[row], rows[row + Distance], std::make_index_sequence<P::lanes>{});
    }
    transpose_registers<P, 2 * Distance>(rows);
  }
}

/// Transposes at most a square of registers. The strides are not static, so that most matrices share one function.
template <class P, std::size_t Rows, std::size_t Columns, class T>
[[gnu::noinline]] void transpose_block(const T* source, std::size_t source_stride, T* target,
                                       std::size_t target_stride) {
  // Bytes would take more registers than there are, and a few elements are not worth the shuffles.
  if constexpr (sizeof(T) == 1 || Rows * Columns <= 2 * P::lanes) {
    for (std::size_t row = 0; row != Rows; ++row) {
      for (std::size_t column = 0; column != Columns; ++column)
        target[column * target_stride + row] = source[row * source_stride + column];
    }
  } else {
    P rows[P::lanes];
#pragma GCC unroll 16
    for (std::size_t row = 0; row < P::lanes; ++row)
      rows[row] = row < Rows ? simd::load_padded<Columns>(source + row * source_stride) : P(0);
    transpose_registers(rows);
#pragma GCC unroll 16
    for (std::size_t column = 0; column < Columns; ++column)
      simd::store<Rows>(target + column * target_stride, rows[column]);
  }
}

/// (Rows,Columns) -> (Columns,Rows). Each stride is the distance from one row of its matrix to the next.
template <class P, std::size_t Rows, std::size_t Columns, class T>
void transpose_matrix(const T* source, std::size_t source_stride, T* target, std::size_t target_stride) {
  // A band of rows is finished column by column, so that whole cache lines are written while it stays in the cache.
  constexpr std::size_t band = 256 / sizeof(T);
  for_each_vector<Rows, band>([=]<std::size_t Band>(std::size_t first, Lanes<Band>) {
    for_each_vector<Columns, P::lanes>([=]<std::size_t Width>(std::size_t column, Lanes<Width>) {
      for_each_vector<Band, P::lanes>([=]<std::size_t Height>(std::size_t row, Lanes<Height>) {
        transpose_block<P, Height, Width>(source + (first + row) * source_stride + column, source_stride,
                                          target + column * target_stride + first + row, target_stride);
      });
    });
  });
}

/// Vector number `Index` of the sequence that takes a lane from each of `Count` packs in turn.
template <std::size_t Index, std::size_t Count, std::size_t Last = Count - 1, class P>
[[gnu::always_inline]] inline P interleaved(const P* packs) {
  return [packs]<std::size_t... I>(std::index_sequence<I...>) __attribute__((always_inline)) {
    constexpr std::size_t first = Index * P::lanes;
    if constexpr (Last == 1) {
      return simd::shuffle<((first + I) % Count % 2 * P::lanes + (first + I) / Count)...>(packs[0], packs[1]);
    } else {
      return simd::shuffle<((first + I) % Count == Last ? P::lanes + (first + I) / Count : I)...>(
          interleaved<Index, Count, Last - 1>(packs), packs[Last]);
    }
  }(std::make_index_sequence<P::lanes>{});
}

/// (Rows,Columns) -> (Columns,Rows) with no gaps, for a few rows, such as an image's planes of colour.
template <class P, std::size_t Rows, std::size_t Columns, class T>
void interleave_rows(const T* source, std::size_t source_stride, T* target) {
  constexpr std::size_t whole = Columns / P::lanes * P::lanes;
  for (std::size_t column = 0; column != whole; column += P::lanes) {
    P rows[Rows];
    for_each_register<Rows>(
        [&](std::size_t row) { rows[row] = simd::load<P::lanes>(source + row * source_stride + column); });
    for_each_register<Rows>(
        [&](auto i) { simd::store<P::lanes>(target + column * Rows + i * P::lanes, interleaved<i, Rows>(rows)); });
  }
  if constexpr (whole != Columns)
    transpose_block<P, Rows, Columns - whole>(source + whole, source_stride, target + whole * Rows, Rows);
}

}  // namespace typeflow::detail

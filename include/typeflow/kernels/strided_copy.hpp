#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/index_map.hpp>
#include <typeflow/kernels/lane_patterns.hpp>
#include <typeflow/kernels/matrix_transpose.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow::detail {

/// What elements of dtype `T` are moved as.
template <class T>
using Moved = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;

/// One loop of a copy: `Extent` turns, each `From` elements further in the source and `To` further in the target.
template <std::size_t Extent, std::ptrdiff_t From, std::ptrdiff_t To>
struct Sweep {
  static constexpr std::size_t extent = Extent;
  static constexpr std::ptrdiff_t from = From;
  static constexpr std::ptrdiff_t to = To;
  using Back = Sweep<Extent, To, From>;
};

template <class P, std::size_t Size, class T>
[[gnu::always_inline]] inline void fill_elements(T* target, T value) {
  for_each_vector<Size, P::lanes, true>(
      [=]<std::size_t Count>(std::size_t i, Lanes<Count>) { simd::store<Count>(target + i, P(value)); });
}

template <class P, std::size_t Size, class T>
[[gnu::always_inline]] inline void copy_elements(const T* source, T* target) {
  for_each_vector<Size, P::lanes, true>([=]<std::size_t Count>(std::size_t i, Lanes<Count>) {
    simd::store<Count>(target + i, simd::load_padded<Count>(source + i));
  });
}

template <class P, std::size_t Size, class T>
[[gnu::always_inline]] inline void copy_elements_backwards(const T* source, T* target) {
  for_each_vector<Size, P::lanes>([=]<std::size_t Count>(std::size_t i, Lanes<Count>) {
    const P pack = simd::load_padded<Count>(source + (Size - Count - i));
    simd::store<Count>(target + i, strided_lanes<P::lanes + Count - 1, -1>(pack, pack));
  });
}

/// Copies by nested loops, which are given outermost first. With none left, that is one element.
template <class P, class T>
void copy_sweeps(const T* source, T* target) {
  *target = *source;
}

template <class P, class T, class Outer, class... Inner>
void copy_sweeps(const T* source, T* target, Outer, Inner... inner) {
  constexpr std::size_t extent = Outer::extent;
  constexpr std::size_t depth = sizeof...(Inner);
  // One side is contiguous along this loop and the other along the innermost, which makes a matrix transposition.
  using Last = decltype((Outer{}, ..., Inner{}));
  constexpr bool reads_rows = depth != 0 && Outer::from == 1 && Last::to == 1 && Outer::to > 0 && Last::from > 1;
  constexpr bool writes_rows = depth != 0 && Outer::to == 1 && Last::from == 1 && Outer::from > 0 && Last::to > 1;

  if constexpr (depth == 0 && Outer::from == 1 && Outer::to == 1) {
    copy_elements<P, extent>(source, target);
  } else if constexpr (depth == 0 && Outer::from * Outer::to == -1) {
    copy_elements_backwards<P, extent>(source - (Outer::from < 0 ? extent - 1 : 0),
                                       target - (Outer::to < 0 ? extent - 1 : 0));
  } else if constexpr (depth == 1 && reads_rows && Outer::to == Last::extent && Outer::to > 1 && Outer::to <= 4) {
    interleave_rows<P, Last::extent, extent>(source, Last::from, target);
  } else if constexpr (depth == 1 && reads_rows) {
    transpose_matrix<P, Last::extent, extent>(source, Last::from, target, Outer::to);
  } else if constexpr (depth == 1 && writes_rows) {
    transpose_matrix<P, extent, Last::extent>(source, Outer::from, target, Last::to);
  } else if constexpr (reads_rows || writes_rows) {
    [=](auto next, auto... rest) { copy_sweeps<P>(source, target, next, Outer{}, rest...); }(inner...);
  } else {
    for (std::ptrdiff_t i = 0; i != static_cast<std::ptrdiff_t>(extent); ++i) {
      copy_sweeps<P>(source + i * Outer::from, target + i * Outer::to, inner...);
    }
  }
}

/// Evenly spaced elements of a tensor, none of them twice: those that the nested loops `Sweeps` visit, starting at
/// element `First`. Columns 2 to 4 of a (5,8) matrix are `Lattice<2, Sweep<5, 8, 3>, Sweep<3, 1, 1>>`. A sweep's `to`
/// is its step in a dense tensor of just those elements.
template <std::size_t First, class... Sweeps>
struct Lattice {
  static constexpr std::size_t size = (std::size_t{1} * ... * Sweeps::extent);

  static constexpr IndexMap map = [] {
    using Innermost = decltype((Sweep<1, 1, 1>{}, ..., Sweeps{}));
    const std::size_t run = Innermost::from == 1 ? Innermost::extent : 1;
    std::size_t alignment = common_divisor(run, First);
    for (const std::ptrdiff_t step : {std::ptrdiff_t{0}, (std::same_as<Sweeps, Innermost> ? 0 : Sweeps::from)...})
      alignment = common_divisor(alignment, static_cast<std::size_t>(step < 0 ? -step : step));
    return IndexMap{run, alignment};
  }();

  /// Where the element with this number lies. A backward sweep wraps around, which comes out right.
  [[gnu::always_inline]] static constexpr std::size_t place_of([[maybe_unused]] std::size_t index) {
    return (First + ... +
            (index / static_cast<std::size_t>(Sweeps::to) % Sweeps::extent * static_cast<std::size_t>(Sweeps::from)));
  }

  template <class Region>
  static void extract([[maybe_unused]] const Arguments& arguments) {
    using T = Moved<typename Region::dtype>;
    if constexpr (size != 0)
      copy_sweeps<simd::Pack<T>>(arguments.get<const T>(0) + First, arguments.get<T>(1), Sweeps{}...);
  }
};

}  // namespace typeflow::detail

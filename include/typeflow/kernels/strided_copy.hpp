#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/matrix_transpose.hpp>
#include <typeflow/kernels/shuffle.hpp>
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

/// Nested loops, outermost first, with no more left to run.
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

/// Some elements of a tensor, none of them twice: those that the `Sweeps` reach from element `First`. The other side
/// of the sweeps is a tensor that holds just these.
template <std::size_t First, class... Sweeps>
struct Lattice {
  static constexpr std::size_t size = (std::size_t{1} * ... * Sweeps::extent);

  template <class Region>
  static void extract([[maybe_unused]] const Arguments& arguments) {
    using T = Moved<typename Region::dtype>;
    if constexpr (size != 0)
      copy_sweeps<simd::Pack<T>>(arguments.get<const T>(0) + First, arguments.get<T>(1), Sweeps{}...);
  }

  /// The other elements are a second, scalar operand, or else zero.
  template <class Region>
  static void embed([[maybe_unused]] const Arguments& arguments) {
    using T = Moved<typename Region::dtype>;
    [[maybe_unused]] T* const output = arguments.get<T>(Region::leaves);
    if constexpr (size != Region::shape::size) {
      fill_elements<simd::Pack<T>, Region::shape::size>(output, Region::leaves == 2 ? *arguments.get<const T>(1) : T{});
    }
    if constexpr (size != 0)
      copy_sweeps<simd::Pack<T>>(arguments.get<const T>(0), output + First, typename Sweeps::Back{}...);
  }
};

/// Joins the operands, each of which is `Rows` rows of its own length, side by side.
template <std::size_t Rows, class Region>
struct ConcatKernel;

template <std::size_t Rows, class Op, class S, class... Parts>
struct ConcatKernel<Rows, Fused<Op, S, Parts...>> {
  using T = Moved<typename S::dtype>;

  static void run([[maybe_unused]] const Arguments& arguments) {
    if constexpr (S::shape::size != 0) {
      T* target = arguments.get<T>(sizeof...(Parts));
      std::size_t part = 0;
      ((target = place<Parts::shape::size / Rows>(arguments.get<const T>(part++), target)), ...);
    }
  }

 private:
  template <std::size_t Length>
  static T* place(const T* source, T* target) {
    using EachRow =
        Sweep<Rows, static_cast<std::ptrdiff_t>(Length), static_cast<std::ptrdiff_t>(S::shape::size / Rows)>;
    copy_sweeps<simd::Pack<T>>(source, target, EachRow{}, Sweep<Length, 1, 1>{});
    return target + Length;
  }
};

}  // namespace typeflow::detail

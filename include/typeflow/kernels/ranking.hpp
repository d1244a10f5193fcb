#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/reduction_loops.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow::detail {

/// The positions of the `K` greatest elements of a row, greatest first. The first of a tie comes first, and NaN comes
/// before any number.
///
/// The best so far are kept as a heap with the weakest at its root, in the memory of the result. Most elements cost one
/// comparison with that root.
template <class P, std::size_t K>
class Ranking {
  using T = typename P::value_type;

 public:
  static void rank(const T* row, std::size_t length, std::int32_t* best) {
    const Ranking heap(row, best);
    for (std::size_t i = 0; i != K; ++i) best[i] = static_cast<std::int32_t>(i);
    for (std::size_t i = K / 2; i-- != 0;) heap.sink(best[i], i, K);
    for (std::size_t i = K; i != length; ++i) {
      if (exceeds(row[i], row[best[0]])) heap.sink(static_cast<std::int32_t>(i), 0, K);
    }
    for (std::size_t size = K - 1; size != 0; --size) {
      const std::int32_t moved = best[size];
      best[size] = best[0];
      heap.sink(moved, 0, size);
    }
  }

 private:
  Ranking(const T* row, std::int32_t* heap) : row_(row), heap_(heap) {}

  static bool exceeds(T a, T b) {
    if constexpr (std::floating_point<T>) {
      if (is_nan_value(a) || is_nan_value(b)) return !is_nan_value(b);
    }
    return a > b;
  }

  /// By its bits, so that -ffast-math cannot assume the answer.
  static bool is_nan_value(T x) {
    using Format = simd::Format<T>;
    return (std::bit_cast<typename Format::Bits>(x) & ~Format::sign_bit) > Format::infinity_bits;
  }

  bool comes_before(std::int32_t a, std::int32_t b) const {
    return a < b ? !exceeds(row_[b], row_[a]) : exceeds(row_[a], row_[b]);
  }

  /// Puts `position` at `place` in a heap of `size`, and lets it sink below all that are weaker.
  void sink(std::int32_t position, std::size_t place, std::size_t size) const {
    for (std::size_t child = 2 * place + 1; child < size; place = child, child = 2 * place + 1) {
      if (child + 1 < size && comes_before(heap_[child], heap_[child + 1])) ++child;
      if (!comes_before(position, heap_[child])) break;
      heap_[place] = heap_[child];
    }
    heap_[place] = position;
  }

  const T* row_;
  std::int32_t* heap_;
};

/// (..., N) -> the values and the indices, both (..., K). Either may be unwanted, and so null.
template <std::size_t K, class Input>
void ranking_kernel([[maybe_unused]] const Arguments& arguments) {
  if constexpr (K != 0 && Input::shape::size != 0) {
    using T = typename Input::dtype;
    constexpr std::size_t length = Input::shape::extents.back();
    T* const values = arguments.get<T>(1);
    auto* const indices = arguments.get<std::int32_t>(2);
    const std::size_t rows = live_size<typename Input::shape>(arguments) / length;
    for (std::size_t row = 0; row != rows; ++row) {
      const T* const elements = Input::data(arguments) + row * length;
      std::int32_t* const best = indices == nullptr ? arguments.get<std::int32_t>(3) : indices + row * K;
      Ranking<simd::Pack<T>, K>::rank(elements, length, best);
      for (std::size_t i = 0; values != nullptr && i != K; ++i) values[row * K + i] = elements[best[i]];
    }
  }
}

}  // namespace typeflow::detail

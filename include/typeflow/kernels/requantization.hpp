#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <typeflow/kernels/loops.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow::detail {

/// How the int32 sums of a quantized product become its results:
///
///   int32   sum
///   float   (sum + bias) * scale
///   bytes   round(clamp((sum + bias) * scale, least, most)) + zero
///
/// No product is followed by a sum, which a compiler might fuse on one processor and not on another. So all give the
/// same bytes.
template <class Result>
struct Requantization {
  /// One for each filter.
  const float* bias = nullptr;
  const float* scale = nullptr;
  float least = 0;
  float most = 0;
  std::int32_t zero = 0;

  /// A function that is given the sums of `Count` filters from `filter` on, and stores their results.
  template <std::size_t Count>
  [[gnu::always_inline]] auto writer([[maybe_unused]] std::size_t filter, Lanes<Count>) const {
    if constexpr (std::same_as<Result, std::int32_t>) {
      return [](Result* target, simd::Words sums) __attribute__((always_inline)) { simd::store<Count>(target, sums); };
    } else {
      return [*this, biases = simd::load<Count>(bias + filter), scales = simd::load<Count>(scale + filter)](
                 Result* target, simd::Words sums) __attribute__((always_inline)) {
        simd::store<Count>(target, finish((simd::convert<float>(sums) + biases) * scales));
      };
    }
  }

 private:
  [[gnu::always_inline]] auto finish(simd::Pack<float> real) const {
    if constexpr (std::same_as<Result, float>) {
      return real;
    } else {
      // This sum has no room for a fraction, so it rounds to even, and its last byte is that of the whole number.
      const simd::Pack<float> shifted = simd::at_most(simd::at_least(real, least), most) + 0x1.8p23F;
      return simd::convert<Result>(simd::bit_cast<std::int32_t>(shifted) + zero);
    }
  }
};

}  // namespace typeflow::detail

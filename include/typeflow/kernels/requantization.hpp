#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <typeflow/kernels/loops.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow::detail {

/// How the sums of a quantized product become its results:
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
      return [](Result* target, auto sums)
                 __attribute__((always_inline)) { simd::store<Count>(target, simd::convert<Result>(sums)); };
    } else {
      return Writer<Count>{simd::load<Count>(bias + filter), simd::load<Count>(scale + filter), least, most, zero};
    }
  }

 private:
  /// It holds copies, since a store of bytes might change anything that it only pointed to.
  template <std::size_t Count>
  struct Writer {
    simd::Pack<float> bias, scale, least, most;
    simd::Words zero;

    [[gnu::always_inline]] void operator()(Result* target, auto sums) const {
      const simd::Pack<float> real = (simd::convert<float>(sums) + bias) * scale;
      if constexpr (std::same_as<Result, float>) {
        simd::store<Count>(target, real);
      } else {
        // This sum has no room for a fraction, so it rounds to even, and its last byte is that of the whole number.
        const simd::Pack<float> shifted = simd::at_most(simd::at_least(real, least), most) + 0x1.8p23F;
        simd::store_narrowed<Count>(target, simd::bit_cast<std::int32_t>(shifted) + zero);
      }
    }
  };
};

}  // namespace typeflow::detail

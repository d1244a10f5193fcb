#pragma once

#include <cstddef>

#include <typeflow/kernels/loops.hpp>
#include <typeflow/simd/simd.hpp>

// A matrix product cannot afford to test each of its terms for zero times infinity. So it runs as always, and in the
// rare case that this leaves NaN, those sums are taken again term by term.
namespace typeflow::detail {

/// Looks at the part of `Size` numbers that falls to `share`. Infinity and NaN have the greatest bits.
template <std::size_t Size, class T>
[[gnu::always_inline]] inline bool all_finite(const T* numbers, auto share) {
  using P = simd::Pack<T>;
  simd::Pack<simd::SignedOf<T>> greatest = 0;
  for_each_vector<Size, P::lanes, true>(share, [&]<std::size_t Count>(std::size_t i, Lanes<Count>) {
    greatest = simd::at_least(greatest, simd::magnitude_bits(simd::load<Count>(numbers + i)));
  });
  return !simd::any<P::lanes>(greatest >= simd::Format<T>::infinity_bits);
}

template <std::size_t Size, class T>
[[gnu::cold, gnu::noinline]] void replace_nans(T* sums, auto share, auto sum_again) {
  using P = simd::Pack<T>;
  for_each_vector<Size, P::lanes>(share, [&](std::size_t first, std::size_t count) {
    for (std::size_t i = first; i != first + count; ++i) {
      if (simd::any<1>(simd::is_nan(P(sums[i])))) sums[i] = sum_again(i);
    }
  });
}

/// Replaces each NaN among `Size` sums by `sum_again(index)`. Only non-finite `slopes` can have made one that would
/// change, so if there are fewer of those than of the sums, it looks at them first.
template <std::size_t Size, std::size_t Slopes, class T>
[[gnu::always_inline]] inline void mend_sums(T* sums, [[maybe_unused]] const T* slopes, auto share, auto sum_again) {
  if constexpr (Slopes < Size) {
    if (all_finite<Slopes>(slopes, Alone{})) return;
  }
  share.wait_for_the_others();
  if (Slopes < Size || !all_finite<Size>(sums, share)) replace_nans<Size>(sums, share, sum_again);
}

}  // namespace typeflow::detail

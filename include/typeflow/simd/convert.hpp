// Conversion and selection between Packs and Masks of any element types.
//
// A loop that mixes types advances by the lane count of its widest one, so lane i always goes to lane i.
#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

#include <typeflow/simd/as_written.hpp>
#include <typeflow/simd/mask.hpp>
#include <typeflow/simd/pack.hpp>
#include <typeflow/simd/resize.hpp>

namespace typeflow::detail::simd {

template <class To, class From>
  requires(sizeof(To) == sizeof(From))
[[gnu::always_inline]] inline Pack<To> bit_cast(Pack<From> pack) {
  return Pack<To>::from_raw(pack.raw());
}

template <class U, class T>
[[gnu::always_inline]] inline Pack<T> select(Mask<U> condition, Pack<T> yes, Operand<T> no) {
  const auto chosen = Mask<T>(condition).batch();
#if TYPEFLOW_X86 && defined(__AVX512BW__) && !defined(__OPTIMIZE__)
  // With no optimization g++'s blends are macros, which cannot take the batches of integers that xsimd 8 gives them.
  if constexpr (std::integral<T>) {
    const __m512i first = no.batch();
    const __m512i second = yes.batch();
    const auto bits = chosen.data;
    return Pack<T>::from_raw(sizeof(T) == 1   ? _mm512_mask_blend_epi8(bits, first, second)
                             : sizeof(T) == 4 ? _mm512_mask_blend_epi32(static_cast<__mmask16>(bits), first, second)
                                              : _mm512_mask_blend_epi64(static_cast<__mmask8>(bits), first, second));
  } else
#endif
  {
    return batches::select(chosen, yes.batch(), no.batch());
  }
}

template <class U, class A, class B>
[[gnu::always_inline]] inline Mask<A> select(Mask<U> condition, Mask<A> yes, Mask<B> no) {
  const Mask<A> chosen(condition);
  return (chosen & yes) | ((!chosen) & no);
}

/// True in the first Count lanes only.
template <class T, std::size_t Count>
  requires(Count <= lanes_of<T>)
[[gnu::always_inline]] inline Mask<T> first_lanes() {
  return []<std::size_t... Lane>(std::index_sequence<Lane...>) __attribute__((always_inline)) {
    using Integer = SignedOf<T>;
    return Mask<T>(Pack<Integer>::from_raw(Vector<Integer>{Lane...}) < Count);
  }(std::make_index_sequence<lanes_of<T>>{});
}

/// The first Count lanes of `pack`, and those of `filler` after them.
template <std::size_t Count, class T>
[[gnu::always_inline]] inline Pack<T> fill_spare_lanes(Pack<T> pack, Operand<T> filler) {
  return select(first_lanes<T, Count>(), Pack<T>::from_raw(with_every_lane_computed(pack.raw())), filler);
}

/// Whether any of the first Count lanes is true.
template <std::size_t Count, class T>
[[gnu::always_inline]] inline bool any(Mask<T> mask) {
  if constexpr (Count != lanes_of<T>) mask = mask & first_lanes<T, Count>();
  return batches::any(mask.batch());
}

/// Floats truncate toward zero and integers wrap. A NaN, or a float too large for the integer, gives some value.
template <class To, class From>
[[gnu::always_inline]] inline Pack<To> convert(Pack<From> pack) {
  if constexpr (std::floating_point<From> && std::integral<To>) {
    // Compilers assume that the value fits, so make sure it does. Bytes are converted by way of int32.
    constexpr From limit = sizeof(To) == 8 ? From{0x1p63} : From{0x1p31};
    pack = select((pack > -limit) & (pack < limit), pack, -limit);
  }
  // xsimd 8 converts int64 by a sum that -ffast-math regroups, and to int64 through memory.
  if constexpr (sizeof(To) == 4 && sizeof(From) == 4 && !std::same_as<To, From>) {
    return batches::batch_cast<To>(pack.batch());
  } else {
    return Pack<To>::from_raw(convert_vector<To, From>(pack.raw()));
  }
}

}  // namespace typeflow::detail::simd

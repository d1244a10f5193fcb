// Conversion and selection between Packs and Masks of any element types.
//
// A loop that mixes types advances by the lane count of its widest one, so lane i always goes to lane i. Lanes that the
// source does not have hold harmless values.
#pragma once

#include <concepts>

#include <typeflow/simd/mask.hpp>
#include <typeflow/simd/pack.hpp>
#include <typeflow/simd/vector_convert.hpp>

namespace typeflow::detail::simd {

template <class To, class From>
  requires(sizeof(To) == sizeof(From))
[[gnu::always_inline]] inline Pack<To> bit_cast(Pack<From> pack) {
  return Pack<To>::from_raw(pack.raw());
}

template <class To, class From>
[[gnu::always_inline]] inline Mask<To> convert(Mask<From> mask) {
  return Mask<To>::from_raw(MaskRegister<To>::template from<From>(mask.raw()));
}

template <class U, class T>
[[gnu::always_inline]] inline Pack<T> select(Mask<U> condition, Pack<T> yes, Operand<T> no) {
  return Pack<T>::from_raw(MaskRegister<T>::blend(convert<T>(condition).raw(), yes.raw(), no.raw()));
}

template <class U, class A, class B>
[[gnu::always_inline]] inline Mask<A> select(Mask<U> condition, Mask<A> yes, Mask<B> no) {
  const Mask<A> chosen = convert<A>(condition);
  return (chosen & yes) | ((!chosen) & no);
}

/// Floats truncate toward zero and integers wrap. A NaN, or a float too large for the integer, gives some value.
template <class To, class From>
[[gnu::always_inline]] inline Pack<To> convert(Pack<From> pack) {
  if constexpr (std::floating_point<From> && std::integral<To>) {
    // Compilers assume that the value fits, so make sure it does. Bytes are converted by way of int32.
    constexpr From limit = sizeof(To) == 8 ? From{0x1p63} : From{0x1p31};
    pack = select((pack > -limit) & (pack < limit), pack, -limit);
  }
  return Pack<To>::from_raw(convert_vector<To, From>(pack.raw()));
}

}  // namespace typeflow::detail::simd

// The way to and from xsimd's batches, for the functions that come from there.
#pragma once

#include <concepts>

#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {

template <std::floating_point T>
using Batch = xsimd::batch<T, Architecture>;

template <class T>
[[gnu::always_inline]] inline Batch<T> to_batch(Pack<T> pack) {
  return Batch<T>(reinterpret<typename Batch<T>::register_type>(pack.raw()));
}

template <class T>
[[gnu::always_inline]] inline Pack<T> to_pack(xsimd::batch<T, Architecture> batch) {
  return Pack<T>::from_raw(static_cast<typename Batch<T>::register_type>(batch));
}

}  // namespace typeflow::detail::simd

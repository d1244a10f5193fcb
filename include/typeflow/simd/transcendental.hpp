// Transcendental functions.
#pragma once

#include <concepts>

#include <typeflow/simd/batch.hpp>
#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

template <std::floating_point T>
inline Pack<T> exp(Pack<T> x) {
  return to_pack(xsimd::exp(to_batch(x)));
}

template <std::floating_point T>
inline Pack<T> expm1(Pack<T> x) {
  return to_pack(xsimd::expm1(to_batch(x)));
}

template <std::floating_point T>
inline Pack<T> log(Pack<T> x) {
  return to_pack(xsimd::log(to_batch(x)));
}

template <std::floating_point T>
inline Pack<T> log1p(Pack<T> x) {
  return to_pack(xsimd::log1p(to_batch(x)));
}

template <std::floating_point T>
inline Pack<T> sin(Pack<T> x) {
  return to_pack(xsimd::sin(to_batch(x)));
}

template <std::floating_point T>
inline Pack<T> cos(Pack<T> x) {
  return to_pack(xsimd::cos(to_batch(x)));
}

template <std::floating_point T>
inline Pack<T> tan(Pack<T> x) {
  return to_pack(xsimd::tan(to_batch(x)));
}

template <std::floating_point T>
inline Pack<T> atan(Pack<T> x) {
  return to_pack(xsimd::atan(to_batch(x)));
}

template <std::floating_point T>
inline Pack<T> tanh(Pack<T> x) {
  return to_pack(xsimd::tanh(to_batch(x)));
}

template <std::floating_point T>
inline Pack<T> erf(Pack<T> x) {
  return to_pack(xsimd::erf(to_batch(x)));
}

template <std::floating_point T>
inline Pack<T> sigmoid(Pack<T> x) {
  return 1 / (1 + exp(-x));
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd

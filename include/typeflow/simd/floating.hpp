// The sign and class of floating-point lanes. All read the bits, so -ffast-math cannot assume the answer.
#pragma once

#include <concepts>
#include <limits>

#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {

template <std::floating_point T>
struct Format {
  using Bits = SignedOf<T>;
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr Bits exponent_bias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr Bits sign_bit = std::numeric_limits<Bits>::min();
  static constexpr Bits infinity_bits = (2 * exponent_bias + 1) << fraction_bits;
  /// From here on, every number is an integer.
  static constexpr T integer_threshold = static_cast<T>(Bits{1} << fraction_bits);
  /// Adding this rounds a much smaller number to an integer, and leaves that integer in the low bits of the sum.
  static constexpr T shifter = integer_threshold + integer_threshold / 2;
};

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<SignedOf<T>> bits_of(Pack<T> x) {
  return bit_cast<SignedOf<T>>(x);
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<SignedOf<T>> magnitude_bits(Pack<T> x) {
  return bits_of(x) & ~Format<T>::sign_bit;
}

// These three are made of bits, since under -ffast-math clang drops code that names an infinity or a NaN.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> not_a_number() {
  return bit_cast<T>(Pack<SignedOf<T>>(Format<T>::infinity_bits | Format<T>::infinity_bits >> 1));
}

/// Infinity, or the largest integer.
template <class T>
[[gnu::always_inline]] inline Pack<T> highest() {
  if constexpr (std::floating_point<T>) return bit_cast<T>(Pack<SignedOf<T>>(Format<T>::infinity_bits));
  return std::numeric_limits<T>::max();
}

template <class T>
[[gnu::always_inline]] inline Pack<T> lowest() {
  if constexpr (std::floating_point<T>) return bit_cast<T>(bits_of(highest<T>()) | Format<T>::sign_bit);
  return std::numeric_limits<T>::lowest();
}

/// Negates the lanes of x where `signs` has its top bit set.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> flip_sign(Pack<T> x, Pack<SignedOf<T>> signs) {
  return bit_cast<T>(bits_of(x) ^ (signs & Format<T>::sign_bit));
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> copysign(Pack<T> magnitude, Operand<T> sign) {
  return flip_sign(bit_cast<T>(magnitude_bits(magnitude)), bits_of(sign));
}

template <std::floating_point T>
[[gnu::always_inline]] inline Mask<T> is_nan(Pack<T> x) {
  return Mask<T>(magnitude_bits(x) > Format<T>::infinity_bits);
}

template <std::floating_point T>
[[gnu::always_inline]] inline Mask<T> is_inf(Pack<T> x) {
  return Mask<T>(magnitude_bits(x) == Format<T>::infinity_bits);
}

template <std::floating_point T>
[[gnu::always_inline]] inline Mask<T> is_finite(Pack<T> x) {
  return Mask<T>(magnitude_bits(x) < Format<T>::infinity_bits);
}

/// Keeps the compiler from contracting a product with the sum that follows it. Clang does not, across statements.
template <class T>
[[gnu::always_inline]] inline Pack<T> rounded(Pack<T> product) {
#if defined(__clang__)
  return product;
#else
  Batch<T> batch = product.batch();
  if constexpr (has_fma<T>) hide(batch.data);
  return batch;
#endif
}

/// Has g++ put the value in a register, rather than fold what makes it into the instruction that uses it.
template <class T>
[[gnu::always_inline]] inline Pack<T> in_register(Pack<T> pack) {
  return TYPEFLOW_X86 || TYPEFLOW_NEON != 0 ? rounded(pack) : pack;
}

}  // namespace typeflow::detail::simd

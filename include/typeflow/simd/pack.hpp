// One register of numbers, with the arithmetic operators.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <typeflow/simd/as_written.hpp>
#include <typeflow/simd/mask.hpp>
#include <typeflow/simd/target.hpp>
#include <typeflow/simd/vector.hpp>

namespace typeflow::detail::simd {

/// An xsimd::batch that mixes with plain numbers of any type, and whose operators mean the same on every target and
/// under -ffast-math. It holds float, double, int32_t, int64_t, int8_t or uint8_t. Integers wrap on overflow.
template <class T>
class TYPEFLOW_PER_TARGET Pack {
 public:
  using value_type = T;
  static constexpr std::size_t lanes = lanes_of<T>;

  Pack() = default;

  Pack(Batch<T> batch) : raw_(batch.data) {
    if constexpr (has_fast_math) hide(raw_);
  }

  /// The number in every lane.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Pack(Number number) : Pack(Batch<T>(static_cast<T>(number))) {}

  /// The bits of any vector that fills a register.
  template <class V>
  static Pack from_raw(V raw) {
    return Batch<T>(reinterpret<Register>(raw));
  }

  Batch<T> batch() const { return raw_; }
  Vector<T> raw() const { return reinterpret<Vector<T>>(raw_); }
  T operator[](std::size_t lane) const { return raw()[lane]; }

  friend Pack operator+(Pack a, Pack b) { return a.batch() + b.batch(); }
  friend Pack operator-(Pack a, Pack b) { return a.batch() - b.batch(); }
  friend Pack operator*(Pack a, Pack b) {
    if constexpr (std::floating_point<T>) {
      return a.batch() * b.batch();
    } else {
      return from_raw(a.wrapping() * b.wrapping());
    }
  }
  friend Pack operator/(Pack a, Pack b)
    requires std::floating_point<T>
  {
    return divide_as_written<T>(a.batch(), b.batch());
  }

  /// That of xsimd 8 gives 0 for -0 on AVX-512.
  friend Pack operator-(Pack a) { return from_raw(-a.wrapping()); }

  // The rest are for integers.
  friend Pack operator~(Pack a) { return ~a.batch(); }
  friend Pack operator&(Pack a, Pack b) { return a.batch() & b.batch(); }
  friend Pack operator|(Pack a, Pack b) { return a.batch() | b.batch(); }
  friend Pack operator^(Pack a, Pack b) { return a.batch() ^ b.batch(); }

  /// Shifts are by less than the width of T. A signed lane keeps its sign when shifted right.
  friend Pack operator<<(Pack a, int bits) { return from_raw(a.wrapping() << static_cast<Wrapping>(bits)); }
  friend Pack operator>>(Pack a, int bits) { return from_raw(a.raw() >> static_cast<T>(bits)); }

  Pack& operator+=(Pack other) { return *this = *this + other; }
  Pack& operator-=(Pack other) { return *this = *this - other; }
  Pack& operator*=(Pack other) { return *this = *this * other; }
  Pack& operator/=(Pack other) { return *this = *this / other; }
  Pack& operator&=(Pack other) { return *this = *this & other; }
  Pack& operator|=(Pack other) { return *this = *this | other; }
  Pack& operator^=(Pack other) { return *this = *this ^ other; }
  Pack& operator<<=(int bits) { return *this = *this << bits; }
  Pack& operator>>=(int bits) { return *this = *this >> bits; }

  friend Mask<T> operator==(Pack a, Pack b) {
    if constexpr (has_fast_math) hide(b.raw_);  // Or a Pack would be taken to equal itself.
    return compared(a.batch() == b.batch());
  }
  /// That of xsimd 8 is false for a NaN on AVX.
  friend Mask<T> operator!=(Pack a, Pack b) { return !(a == b); }
  friend Mask<T> operator<(Pack a, Pack b) {
    if constexpr (std::same_as<T, std::uint8_t>) {
      // On AVX2, xsimd would compare unsigned lanes in two halves.
      return Mask<T>(Pack<std::int8_t>::from_raw((a ^ 0x80).raw()) < Pack<std::int8_t>::from_raw((b ^ 0x80).raw()));
    } else {
      return compared(a.batch() < b.batch());
    }
  }
  friend Mask<T> operator<=(Pack a, Pack b) {
    if constexpr (std::floating_point<T>) {
      return compared(a.batch() <= b.batch());
    } else {
      return !(b < a);
    }
  }
  friend Mask<T> operator>(Pack a, Pack b) { return b < a; }
  friend Mask<T> operator>=(Pack a, Pack b) { return b <= a; }

 private:
  using Register = typename Batch<T>::register_type;
  using Wrapping = std::conditional_t<std::integral<T>, UnsignedOf<T>, T>;

  /// For integer products and shifts. xsimd 8 multiplies with signed overflow on SSE2, shifts bytes wrongly, and on
  /// AVX2 does both in two halves for some widths.
  Vector<Wrapping> wrapping() const { return reinterpret<Vector<Wrapping>>(raw_); }

  /// -ffast-math would turn `!(a < b)` into `a >= b`, and a choice by it into a minimum. Neither is right for a NaN.
  static Mask<T> compared(BatchBool<T> result) {
    if constexpr (has_fast_math && std::floating_point<T>) hide(result.data);
    return result;
  }

  Register raw_;
};

/// A parameter that takes its type from an earlier one, and so accepts a plain number too: `maximum(x, 0)`.
template <class T>
using Operand = std::type_identity_t<Pack<T>>;

/// Applies a scalar function to each lane, for the few operations that have no exact vector form.
template <class Function, class T, class... Packs>
inline Pack<T> map_lanes(Function function, Pack<T> first, Packs... others) {
  Vector<T> result{};
  for (std::size_t lane = 0; lane < Pack<T>::lanes; ++lane) result[lane] = function(first[lane], others[lane]...);
  return Pack<T>::from_raw(result);
}

}  // namespace typeflow::detail::simd

// One register of numbers, with the arithmetic operators.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include <typeflow/simd/as_written.hpp>
#include <typeflow/simd/mask.hpp>
#include <typeflow/simd/vector.hpp>

namespace typeflow::detail::simd {

/// Holds float, double, int32_t, int64_t, int8_t or uint8_t. Integers wrap on overflow.
template <class T>
class TYPEFLOW_PER_TARGET Pack {
 public:
  using value_type = T;
  static constexpr std::size_t lanes = lanes_of<T>;

  Pack() = default;

  /// The number in every lane. Subtracting zero is how a vector is filled; adding it would lose the sign of -0.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  [[gnu::always_inline]] Pack(Number number) : raw_(static_cast<T>(number) - Vector<T>{}) {
    if constexpr (has_fast_math) keep_as_written<T>(raw_);
  }

  /// The bits of any vector or intrinsic type that fills a register.
  template <class Register>
  [[gnu::always_inline]] static Pack from_raw(Register raw) {
    Pack pack;
    pack.raw_ = reinterpret<Vector<T>>(raw);
    if constexpr (has_fast_math) keep_as_written<T>(pack.raw_);
    return pack;
  }

  [[gnu::always_inline]] Vector<T> raw() const { return raw_; }
  [[gnu::always_inline]] T operator[](std::size_t lane) const { return raw_[lane]; }

  [[gnu::always_inline]] friend Pack operator-(Pack a) { return from_raw(-a.wrapping()); }
  [[gnu::always_inline]] friend Pack operator+(Pack a, Pack b) { return from_raw(a.wrapping() + b.wrapping()); }
  [[gnu::always_inline]] friend Pack operator-(Pack a, Pack b) { return from_raw(a.wrapping() - b.wrapping()); }
  [[gnu::always_inline]] friend Pack operator*(Pack a, Pack b) { return from_raw(a.wrapping() * b.wrapping()); }
  [[gnu::always_inline]] friend Pack operator/(Pack a, Pack b)
    requires std::floating_point<T>
  {
    divide_as_written<T>(a.raw_, b.raw_);
    return from_raw(a.raw_);
  }

  [[gnu::always_inline]] friend Pack operator~(Pack a)
    requires std::integral<T>
  {
    return from_raw(~a.raw_);
  }
  [[gnu::always_inline]] friend Pack operator&(Pack a, Pack b)
    requires std::integral<T>
  {
    return from_raw(a.raw_ & b.raw_);
  }
  [[gnu::always_inline]] friend Pack operator|(Pack a, Pack b)
    requires std::integral<T>
  {
    return from_raw(a.raw_ | b.raw_);
  }
  [[gnu::always_inline]] friend Pack operator^(Pack a, Pack b)
    requires std::integral<T>
  {
    return from_raw(a.raw_ ^ b.raw_);
  }

  /// Shifts are by less than the width of T. A signed lane keeps its sign when shifted right.
  [[gnu::always_inline]] friend Pack operator<<(Pack a, int bits)
    requires std::integral<T>
  {
    return from_raw(a.wrapping() << static_cast<Wrapping>(bits));
  }
  [[gnu::always_inline]] friend Pack operator>>(Pack a, int bits)
    requires std::integral<T>
  {
    return from_raw(a.raw_ >> static_cast<T>(bits));
  }

  [[gnu::always_inline]] Pack& operator+=(Pack other) { return *this = *this + other; }
  [[gnu::always_inline]] Pack& operator-=(Pack other) { return *this = *this - other; }
  [[gnu::always_inline]] Pack& operator*=(Pack other) { return *this = *this * other; }
  [[gnu::always_inline]] Pack& operator/=(Pack other) { return *this = *this / other; }
  [[gnu::always_inline]] Pack& operator&=(Pack other) { return *this = *this & other; }
  [[gnu::always_inline]] Pack& operator|=(Pack other) { return *this = *this | other; }
  [[gnu::always_inline]] Pack& operator^=(Pack other) { return *this = *this ^ other; }
  [[gnu::always_inline]] Pack& operator<<=(int bits) { return *this = *this << bits; }
  [[gnu::always_inline]] Pack& operator>>=(int bits) { return *this = *this >> bits; }

  [[gnu::always_inline]] friend Mask<T> operator==(Pack a, Pack b) { return compare<Relation::equal>(a, b); }
  [[gnu::always_inline]] friend Mask<T> operator!=(Pack a, Pack b) { return compare<Relation::unequal>(a, b); }
  [[gnu::always_inline]] friend Mask<T> operator<(Pack a, Pack b) { return compare<Relation::less>(a, b); }
  [[gnu::always_inline]] friend Mask<T> operator<=(Pack a, Pack b) { return compare<Relation::less_or_equal>(a, b); }
  [[gnu::always_inline]] friend Mask<T> operator>(Pack a, Pack b) { return b < a; }
  [[gnu::always_inline]] friend Mask<T> operator>=(Pack a, Pack b) { return b <= a; }

 private:
  /// Signed overflow is undefined in vectors too, so integers are computed unsigned.
  using Wrapping = std::conditional_t<std::integral<T>, UnsignedOf<T>, T>;

  [[gnu::always_inline]] Vector<Wrapping> wrapping() const { return reinterpret<Vector<Wrapping>>(raw_); }

  template <Relation R>
  [[gnu::always_inline]] static Mask<T> compare(Pack a, Pack b) {
    return Mask<T>::from_raw(MaskRegister<T>::template compare<R>(a.raw_, b.raw_));
  }

  Vector<T> raw_;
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

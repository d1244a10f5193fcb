#pragma once

#include <bit>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

#include <typeflow/system/target.hpp>

// `std::to_chars` for floats, for firmware. It writes the same text in 2 KiB of code, where the standard library's
// brings over 100 KiB of tables. The method is Steele and White's: exact long division, one digit at a time.
namespace typeflow::detail {

/// A whole number with room for ten times the reciprocal of the least double.
class LongNumber {
 public:
  /// `value * 2^shift`
  LongNumber(std::uint64_t value, int shift)
      : limbs_{static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(value >> 32U)} {
    for (; shift > 0; shift -= 16) *this *= 1U << (shift < 16 ? shift : 16);
  }

  void operator*=(std::uint32_t factor) {
    std::uint64_t carry = 0;
    for (std::uint32_t& limb : limbs_) {
      carry += std::uint64_t{limb} * factor;
      limb = static_cast<std::uint32_t>(carry);
      carry >>= 32U;
    }
  }

  /// `other` is no larger.
  void operator-=(const LongNumber& other) {
    bool borrows = false;
    for (std::size_t i = 0; i != size; ++i) {
      const std::uint64_t taken = std::uint64_t{other.limbs_[i]} + (borrows ? 1U : 0U);
      borrows = limbs_[i] < taken;
      limbs_[i] -= static_cast<std::uint32_t>(taken);
    }
  }

  /// Negative, zero or positive, as this is less than, equal to or more than `other`.
  int compare(const LongNumber& other) const {
    std::size_t i = size - 1;
    while (i != 0 && limbs_[i] == other.limbs_[i]) --i;
    return limbs_[i] == other.limbs_[i] ? 0 : limbs_[i] < other.limbs_[i] ? -1 : 1;
  }

 private:
  static constexpr std::size_t size = 35;
  std::uint32_t limbs_[size];
};

class FloatDigits {
 public:
  /// Writes at `next`, and returns the end. A `precision` counts significant digits, up to 17, and 0 asks for the
  /// fewest that read back as `number`. The fixed format is for zero, and for magnitudes from 1e-4 to below 1e16.
  template <std::floating_point T>
  static char* write(char* next, T number, std::chars_format format, int precision = 0) {
    using Limits = std::numeric_limits<T>;
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
    constexpr Bits leading_one = Bits{1} << (Limits::digits - 1);
    const auto bits = std::bit_cast<Bits>(number);
    const auto field = static_cast<int>((bits & ~sign) / leading_one);
    const Bits fraction = bits % leading_one;

    if ((bits & sign) != 0) *next++ = '-';
    if (field == 2 * Limits::max_exponent - 1) return next + std::string_view(fraction ? "nan" : "inf").copy(next, 3);
    const Binary binary{field == 0 ? fraction : fraction + leading_one,
                        (field == 0 ? 0 : field - 1) + Limits::min_exponent - Limits::digits,
                        fraction == 0 && field > 1};
    return write(next, binary, format, precision);
  }

 private:
  /// `mantissa * 2^exponent`
  struct Binary {
    std::uint64_t mantissa;
    int exponent;
    /// The float below it is half as far away as the one above.
    bool is_power_of_two;
  };

  [[gnu::noinline]] static char* write(char* next, Binary number, std::chars_format format, int precision) {
    FloatDigits digits(number, precision);
    if (format == std::chars_format::fixed) {
      // A whole number has its own last digits, and not zeros.
      if (digits.exponent_ >= digits.count_) digits = FloatDigits(number, digits.exponent_ + 1);
      return digits.write_with_point(next, digits.exponent_);
    }
    if (format == std::chars_format::general && digits.exponent_ >= -4 && digits.exponent_ < precision)
      return digits.write_with_point(next, digits.exponent_);
    return digits.write_exponent(digits.write_with_point(next, 0));
  }

  [[gnu::noinline]] FloatDigits(Binary number, int precision) {
    if (number.mantissa == 0) return;
    // The number is rest / unit. All that lies within `below` and `above` of it reads back as the same float.
    const int shift = number.exponent > 0 ? number.exponent : 0;
    LongNumber rest(number.mantissa, shift + 2);
    LongNumber unit(1, shift + 2 - number.exponent);
    LongNumber above(1, shift + 1);
    LongNumber below(1, number.is_power_of_two ? shift : shift + 1);
    const auto move_right = [&] {
      rest *= 10;
      above *= 10;
      below *= 10;
    };
    for (; rest.compare(unit) >= 0; ++exponent_) unit *= 10;
    for (; rest.compare(unit) < 0; --exponent_) move_right();

    // A tie reads back as the even mantissa.
    const int reach = number.mantissa % 2 == 0 ? 0 : -1;
    for (;; move_right()) {
      char& digit = digits_[count_++];
      for (; rest.compare(unit) >= 0; ++digit) rest -= unit;
      LongNumber lack = unit;
      lack -= rest;
      const bool may_stay = precision == 0 ? rest.compare(below) <= reach : count_ == precision;
      const bool may_rise = precision == 0 ? lack.compare(above) <= reach : count_ == precision;
      if (!may_stay && !may_rise) continue;
      finish(!may_stay || (may_rise && rest.compare(lack) + digit % 2 > 0));
      return;
    }
  }

  /// Rounds, and drops the zeros at the end.
  void finish(bool rises) {
    while (count_ != 0 && digits_[count_ - 1] == (rises ? 9 : 0)) digits_[--count_] = 0;
    if (!rises) return;
    if (count_ == 0) exponent_ += ++count_;
    ++digits_[count_ - 1];
  }

  /// The point follows the digit with this index.
  char* write_with_point(char* next, int point) const {
    for (int i = point < 0 ? point : 0; i <= point || i < count_; ++i) {
      if (i == point + 1) *next++ = '.';
      *next++ = static_cast<char>('0' + (i < 0 ? 0 : digits_[i]));
    }
    return next;
  }

  char* write_exponent(char* next) const {
    const int magnitude = exponent_ < 0 ? -exponent_ : exponent_;
    *next++ = 'e';
    *next++ = exponent_ < 0 ? '-' : '+';
    for (int place = magnitude < 100 ? 10 : 100; place != 0; place /= 10)
      *next++ = static_cast<char>('0' + magnitude / place % 10);
    return next;
  }

  /// From 0 to 9. The first is worth `10^exponent_`.
  char digits_[17]{};
  int count_ = 0;
  int exponent_ = 0;
};

}  // namespace typeflow::detail

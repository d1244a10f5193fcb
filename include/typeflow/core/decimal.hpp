#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <string_view>
#include <utility>

#include <typeflow/core/float_digits.hpp>
#include <typeflow/system/bare_metal.hpp>

namespace typeflow::detail {

/// A number's digits, the same in every locale, held without allocating.
class Decimal {
 public:
  explicit Decimal(std::integral auto number) {
    // Negating the unsigned number is right for the least one too.
    const auto bits = static_cast<unsigned long long>(+number);
    std::cmp_less(+number, 0) ? write_integer(-bits, true) : write_integer(bits, false);
  }

  /// `format` is whatever `std::to_chars` takes after the number.
  explicit Decimal(std::floating_point auto number, auto... format) { write(number, format...); }

  operator std::string_view() const { return {digits_.data(), length_}; }

  Decimal without_sign() const {
    Decimal magnitude = *this;
    if (digits_[0] == '-') std::string_view(*this).copy(magnitude.digits_.data(), --magnitude.length_, 1);
    return magnitude;
  }

 private:
  /// `std::to_chars` on integers is all inline and slow to compile, and `snprintf` needs a heap in firmware.
  [[gnu::noinline]] void write_integer(unsigned long long magnitude, bool is_negative) {
    digits_[0] = '-';
    length_ = is_negative ? 2 : 1;
    for (unsigned long long rest = magnitude / 10; rest != 0; rest /= 10) ++length_;
    char* next = digits_.data() + length_;
    do {
      *--next = static_cast<char>('0' + magnitude % 10);
    } while ((magnitude /= 10) != 0);
  }

  void write(auto... arguments) {
    char* const first = digits_.data();
#if TYPEFLOW_BARE_METAL
    length_ = static_cast<std::size_t>(FloatDigits::write(first, arguments...) - first);
#else
    length_ = static_cast<std::size_t>(std::to_chars(first, first + digits_.size(), arguments...).ptr - first);
    // libc++ tells kinds of NaN apart, as in `nan(ind)`.
    if (first[length_ - 1] == ')') length_ = std::string_view(*this).find('(');
#endif
  }

  std::array<char, 32> digits_{};
  std::size_t length_ = 0;
};

}  // namespace typeflow::detail

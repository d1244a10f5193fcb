#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdio>
#include <string_view>

#include <typeflow/core/target.hpp>

namespace typeflow::detail {

/// A number's digits, the same in every locale, held without allocating.
class Decimal {
 public:
  explicit Decimal(std::integral auto number) { write_integer(static_cast<long long>(number)); }

  /// `format` is whatever `std::to_chars` takes after the number.
  explicit Decimal(std::floating_point auto number, auto... format) { write(number, format...); }

  operator std::string_view() const { return {digits_.data(), length_}; }

  Decimal without_sign() const {
    Decimal magnitude = *this;
    if (digits_[0] == '-') std::string_view(*this).copy(magnitude.digits_.data(), --magnitude.length_, 1);
    return magnitude;
  }

 private:
  /// `std::to_chars` on integers is all inline, and slow to compile.
  [[gnu::noinline]] void write_integer(long long number) {
    length_ = static_cast<std::size_t>(std::snprintf(digits_.data(), digits_.size(), "%lld", number));
  }

  void write(auto... arguments) {
    char* const first = digits_.data();
    length_ = static_cast<std::size_t>(std::to_chars(first, first + digits_.size(), arguments...).ptr - first);
  }

  std::array<char, 32> digits_{};
  std::size_t length_ = 0;
};

}  // namespace typeflow::detail

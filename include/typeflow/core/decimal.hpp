#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace typeflow::detail {

/// A number's digits, the same in every locale, held without allocating.
class Decimal {
 public:
  explicit Decimal(std::integral auto number) { write_integer(static_cast<std::int64_t>(number)); }

  /// `format` is whatever `std::to_chars` takes after the number.
  explicit Decimal(std::floating_point auto number, auto... format) { write(number, format...); }

  operator std::string_view() const { return {digits_.data(), length_}; }

 private:
  [[gnu::noinline]] void write_integer(std::int64_t number) { write(number); }

  void write(auto... arguments) {
    char* const first = digits_.data();
    length_ = static_cast<std::size_t>(std::to_chars(first, first + digits_.size(), arguments...).ptr - first);
  }

  std::array<char, 32> digits_{};
  std::size_t length_ = 0;
};

}  // namespace typeflow::detail

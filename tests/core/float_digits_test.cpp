// What firmware has in place of the standard library's text: digits for floats, and words of bounded length.
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <string_view>
#include <typeflow/core/float_digits.hpp>
#include <typeflow/core/words.hpp>

#include "support/catch.hpp"

namespace {

template <class T>
void check_format(T number, auto... format) {
  char ours[32];
  char standard[32];
  const std::string_view text(ours, typeflow::detail::FloatDigits::write(ours, number, format...));
  const std::string_view wanted(standard, std::to_chars(standard, standard + sizeof standard, number, format...).ptr);
  if (text != wanted) CHECK(text == wanted);
}

template <class T>
void check_formats(T number) {
  check_format(number, std::chars_format::scientific);
  check_format(number, std::chars_format::general, std::numeric_limits<T>::digits10);
  check_format(number, std::chars_format::general, std::numeric_limits<T>::max_digits10);
  if (number == 0 || (std::abs(number) >= T(1e-4) && std::abs(number) < T(1e16)))
    check_format(number, std::chars_format::fixed);
}

template <class T, class Bits>
void check_many(int count) {
  using Limits = std::numeric_limits<T>;
  for (const T number : {T{0}, -T{0}, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(), Limits::max(),
                         Limits::min(), Limits::denorm_min(), T(1e23), T(999999.5), T(1234565), T(0.00009999999)})
    check_formats(number);
  std::mt19937_64 random(1);
  for (int i = 0; i != count; ++i) {
    check_formats(std::bit_cast<T>(static_cast<Bits>(random())));
    check_formats(std::ldexp(T{1}, Limits::min_exponent + i * (2 * Limits::max_exponent - 3) / count));
    check_formats(static_cast<T>(static_cast<double>(random() % 2000) * std::pow(10., i % 24 - 8)));
  }
}

}  // namespace

TEST_CASE("firmware writes floats as std::to_chars does") {
  check_many<float, std::uint32_t>(2000);
  check_many<double, std::uint64_t>(100);
}

TEST_CASE("a message that is too long for firmware keeps its start and its end") {
  typeflow::detail::BoundedWords words = "Assert \"";
  words.append("x");
  CHECK(std::string_view(words) == "Assert \"x");
  typeflow::detail::append(words, {std::string(1000, 'x'), "\": the cause"});
  const std::string_view text = words;
  CHECK(text.starts_with("Assert \"xxx"));
  CHECK(text.find("x...x") != std::string_view::npos);
  CHECK(text.ends_with("xxx\": the cause"));
}

#pragma once

#include <charconv>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#include <typeflow/core/decimal.hpp>
#include <typeflow/core/dtype.hpp>
#include <typeflow/core/error.hpp>
#include <typeflow/core/string.hpp>

namespace typeflow::detail {

/// The longest text of one element, as in `-2.2250738585072014e-308`.
inline constexpr std::size_t longest_element_text = 24;

/// TensorFlow's rule: the type's safe number of digits if they read back as the same value, otherwise all of them.
template <std::floating_point T>
Decimal float_text(T value) {
  using Limits = std::numeric_limits<T>;
  // They do just if the shortest text that reads back has no more. So nothing is parsed, which libc++ could not do.
  const Decimal shortest = Decimal(value, std::chars_format::scientific).without_sign();
  const std::string_view digits = shortest;
  // The sign of a NaN depends on the hardware, so it is not shown. Its text is tested, which -ffast-math cannot fold.
  if (digits.starts_with("nan")) return shortest;
  const bool is_brief = digits.find('e') <= Limits::digits10 + 1;  // With the decimal point.
  return Decimal(value, std::chars_format::general, is_brief ? Limits::digits10 : Limits::max_digits10);
}

inline void append_element(Appender text, Dtype dtype, const void* data, std::size_t index) {
  append(text, {visit_dtype(dtype, [&]<class T>(T) {
           const T value = static_cast<const T*>(data)[index];
           if constexpr (std::floating_point<T>) {
             return float_text(value);
           } else {
             return Decimal(value);
           }
         })});
}

/// Text as an element of a string tensor: C escapes, with bytes from 0x80 up left alone so that UTF-8 stays readable.
[[gnu::noinline]] inline String escaped(std::string_view raw) {
  constexpr std::string_view special = "\n\r\t\"'\\";
  constexpr std::string_view letters = "nrt\"'\\";
  constexpr std::string_view octal = "01234567";
  String text;
  for (const char& character : raw) {
    const auto byte = static_cast<unsigned char>(character);
    if (const std::size_t found = special.find(character); found != std::string_view::npos) {
      append(text, {"\\", {&letters[found], 1}});
    } else if (byte < 0x20 || byte == 0x7f) {
      append(text, {"\\", {&octal[byte / 64U], 1}, {&octal[byte / 8U % 8U], 1}, {&octal[byte % 8U], 1}});
    } else {
      append(text, {{&character, 1}});
    }
  }
  return text;
}

/// A plain number as Python writes it, which is how `tf.print` shows one: `True`, `3`, `1.0`, `1e-05`.
template <class N>
String host_number_text(N value) {
  if constexpr (std::same_as<N, bool>) {
    return value ? "True" : "False";
  } else if constexpr (std::integral<N>) {
    return Decimal(value);
  } else {
    // Its text is tested, since -ffast-math takes std::isnan for false.
    if (std::string_view(Decimal(value, std::chars_format::scientific)).ends_with("nan")) return "nan";
    const N magnitude = std::abs(value);
    if (magnitude != 0 && (magnitude < N(1e-4L) || magnitude >= N(1e16L))) {
      return Decimal(value, std::chars_format::scientific);
    }
    return String({Decimal(value, std::chars_format::fixed), value == std::floor(value) ? ".0" : ""});
  }
}

}  // namespace typeflow::detail

#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>

#include <typeflow/debug/quoting.hpp>

namespace typeflow::detail::board {

template <std::unsigned_integral N>
std::string little_endian(N number) {
  std::string bytes(sizeof number, '\0');
  for (std::size_t i = 0; i != sizeof number; ++i) bytes[i] = static_cast<char>(number >> (8 * i));
  return bytes;
}

template <std::unsigned_integral N>
std::string big_endian(N number) {
  const std::string bytes = little_endian(number);
  return {bytes.rbegin(), bytes.rend()};
}

/// For a `string` field of a protocol buffer. A reader rejects the whole message if one is not UTF-8.
inline std::string as_utf8(std::string_view text) {
  return debugger::respelled(text, [](char character) { return std::string(1, character); });
}

}  // namespace typeflow::detail::board

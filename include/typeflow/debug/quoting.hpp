#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <typeflow/text/element.hpp>

// A name is any bytes, and must stay text in a picture or a trace.
namespace typeflow::detail::debugger {

/// The length of the UTF-8 character that `text` starts with, or zero if it starts with none.
constexpr std::size_t utf8_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U; };
  const unsigned lead = byte(0);
  const std::size_t length = lead < 0x80   ? 1
                             : lead < 0xc2 ? 0
                             : lead < 0xe0 ? 2
                             : lead < 0xf0 ? 3
                             : lead < 0xf5 ? 4
                                           : 0;
  // These bounds rule out long forms, surrogates, and whatever lies past U+10FFFF.
  const unsigned lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const unsigned highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  for (std::size_t i = 1; i < length; ++i) {
    if (byte(i) < (i == 1 ? lowest : 0x80) || byte(i) > (i == 1 ? highest : 0xbf)) return 0;
  }
  return length;
}

/// `text` with each ASCII character put through `spell`, and U+FFFD for what XML cannot take as a character.
inline std::string respelled(std::string_view text, std::string (*spell)(char)) {
  std::string result;
  while (!text.empty()) {
    const std::string_view character = text.substr(0, utf8_length(text));
    const bool is_invalid = character.empty() || character == "\xef\xbf\xbe" || character == "\xef\xbf\xbf";
    result += is_invalid              ? std::string("\xef\xbf\xbd")
              : character.size() == 1 ? spell(text[0])
                                      : std::string(character);
    text.remove_prefix(character.empty() ? 1 : character.size());
  }
  return result;
}

inline std::string json_string(std::string_view text) {
  return join({"\"",
               respelled(text,
                         [](char character) {
                           constexpr std::string_view hex = "0123456789abcdef";
                           const auto code = static_cast<unsigned char>(character);
                           if (code >= 0x20 && character != '"' && character != '\\') return std::string(1, character);
                           return join({"\\u00", hex.substr(code / 16U, 1), hex.substr(code % 16U, 1)});
                         }),
               "\""});
}

/// For one of Graphviz's HTML-like labels, in which a backslash still starts an escape. Long text is cut, since
/// Graphviz refuses a whole graph for one label that is too long.
inline std::string label_text(std::string_view text) {
  constexpr std::size_t longest = 200;
  if (text.size() > longest) return label_text(text.substr(0, longest - 3)) + "...";
  return respelled(text, [](char character) -> std::string {
    if (character == '\n') return "<br/>";
    if (character == '\\') return "\\\\";
    if (character < ' ' || character == '\x7f') return "\\" + escaped({&character, 1});
    const bool is_markup = std::string_view("&<>\"]").find(character) != std::string_view::npos;
    return is_markup ? join({"&#", Decimal(int{character}), ";"}) : std::string(1, character);
  });
}

}  // namespace typeflow::detail::debugger

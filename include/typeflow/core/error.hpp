#pragma once

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

namespace typeflow {

/// Every mistake that types cannot show. The message names the node, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

using Pieces = std::initializer_list<std::string_view>;

/// Kept out of line, since `std::string`'s inlined appends are slow to compile.
[[gnu::noinline]] inline void append(std::string& text, Pieces pieces) {
  for (const std::string_view piece : pieces) text.append(piece);
}

[[gnu::noinline]] inline std::string join(Pieces pieces) {
  std::string text;
  append(text, pieces);
  return text;
}

/// The one place that throws.
[[noreturn, gnu::cold, gnu::noinline]] inline void fail(Pieces message) { throw Error(join(message)); }

}  // namespace detail
}  // namespace typeflow

#pragma once

#include <cstddef>
#include <string_view>

#include <typeflow/system/target.hpp>

namespace typeflow::detail {

/// A string literal as a template argument.
template <std::size_t N>
struct FixedString {
  char text[N]{};

  constexpr FixedString(const char (&literal)[N]) {
    for (std::size_t i = 0; i < N; ++i) text[i] = literal[i];
  }

  constexpr std::string_view view() const { return {text, N - 1}; }
};

}  // namespace typeflow::detail

#pragma once

#include <source_location>
#include <string>
#include <string_view>

#include <typeflow/core/decimal.hpp>
#include <typeflow/core/error.hpp>

namespace typeflow::detail {

/// A line of the user's program. An operator cannot capture one, and passes `Site{}`.
using Site = std::source_location;

/// What a message calls a node.
struct Origin {
  std::string_view op;
  std::string name;
  Site site;
};

/// `Print "y" (model.cpp:12)`, less whatever is unknown.
[[gnu::noinline]] inline std::string describe(const Origin& origin) {
  std::string text = join({origin.op});
  if (!origin.name.empty()) append(text, {" \"", origin.name, "\""});
  if (origin.site.line() != 0) append(text, {" (", origin.site.file_name(), ":", Decimal(origin.site.line()), ")"});
  return text;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_at(const Origin& origin, Pieces cause) {
  std::string text = describe(origin);
  append(text, {": "});
  append(text, cause);
  fail({text});
}

}  // namespace typeflow::detail

#pragma once

#include <source_location>
#include <string_view>

#include <typeflow/core/decimal.hpp>
#include <typeflow/core/error.hpp>
#include <typeflow/core/string.hpp>

namespace typeflow::detail {

/// A line of the user's program. An operator cannot capture one, and passes `Site{}`.
/// It is a type of ours so that whatever takes one is compiled for each target.
struct TYPEFLOW_PER_TARGET Site : std::source_location {
  static constexpr Site current(std::source_location here = std::source_location::current()) { return {here}; }
};

/// What a message calls a node.
struct Origin {
  std::string_view op;
  String name;
  Site site;
  /// False for an operator, whose site is that of an operand.
  bool has_own_site = true;
  /// The name scopes around it, each followed by a slash.
  String name_scope{};
  /// For a node that the library derived from the user's: words that say from what, to follow `op`.
  String purpose{};
};

/// `log "loss/entropy"`, `log in "loss/"`, or the operation and its purpose.
[[gnu::noinline]] inline Words title_of(const Origin& origin) {
  Words text = join({origin.op});
  if (!origin.name.empty()) {
    append(text, {" \"", origin.name_scope, origin.name, "\""});
  } else if (!origin.purpose.empty()) {
    append(text, {" ", origin.purpose});
  } else if (!origin.name_scope.empty()) {
    append(text, {" in \"", origin.name_scope, "\""});
  }
  return text;
}

/// `Print "y" (model.cpp:12)`, less whatever is unknown.
[[gnu::noinline]] inline Words describe(const Origin& origin) {
  Words text = title_of(origin);
  if (origin.site.line() != 0) append(text, {" (", origin.site.file_name(), ":", Decimal(origin.site.line()), ")"});
  return text;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_at(const Origin& origin, Pieces cause) {
  Words text = describe(origin);
  append(text, {": "});
  append(text, cause);
  fail({text});
}

}  // namespace typeflow::detail

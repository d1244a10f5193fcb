#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include <typeflow/system/target.hpp>

// A scope is text in which each level ends with its separator. A number stays with the name before it, so
// "encoder/blocks.3.up." has the levels "encoder/", "blocks.3." and "up.".
namespace typeflow::detail::debugger {

inline constexpr std::string_view numerals = "0123456789";

/// The first level of `scope`. One also ends after "_3_", since an imported model spells its members "blocks_3_up".
constexpr std::string_view first_level(std::string_view scope) {
  for (std::size_t at = 0; at != scope.size(); ++at) {
    if (scope[at] == '/') return scope.substr(0, at + 1);
    if (scope[at] != '.' && scope[at] != '_') continue;
    const std::size_t end = scope.find_first_not_of(numerals, at + 1);
    const bool number_follows = end != std::string_view::npos && end != at + 1 &&
                                (scope[end] == '.' || scope[end] == '/' || scope[end] == scope[at]);
    if (number_follows) return scope.substr(0, end + 1);
    if (scope[at] == '.') return scope.substr(0, at + 1);
  }
  return scope;
}

inline std::vector<std::string_view> levels_of(std::string_view scope) {
  std::vector<std::string_view> levels;
  for (; !scope.empty(); scope.remove_prefix(levels.back().size())) levels.push_back(first_level(scope));
  return levels;
}

/// The first `count` levels of `scope`, or all if it has fewer.
constexpr std::string_view first_levels(std::string_view scope, std::size_t count) {
  std::size_t length = 0;
  for (; count != 0 && length != scope.size(); --count) length += first_level(scope.substr(length)).size();
  return scope.substr(0, length);
}

/// All levels but the last.
inline std::string_view outer_levels(std::string_view scope) {
  return scope.empty() ? scope : first_levels(scope, levels_of(scope).size() - 1);
}

inline std::string_view shared_levels(std::string_view one, std::string_view other) {
  while (!other.starts_with(one)) one = outer_levels(one);
  return one;
}

/// A scope or a level, less the separator at its end.
constexpr std::string_view bare(std::string_view scope) { return scope.substr(0, scope.size() - !scope.empty()); }

/// What the numbered siblings of a level share: "blocks." for "blocks.3.". It is all of a level that has no number.
constexpr std::string_view stem_of(std::string_view level) {
  const std::size_t length = bare(level).find_last_not_of(numerals) + 1;
  return length == bare(level).size() ? level : level.substr(0, length);
}

constexpr bool is_numbered(std::string_view level) { return stem_of(level) != level; }

}  // namespace typeflow::detail::debugger

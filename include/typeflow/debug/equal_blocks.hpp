#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <typeflow/debug/levels.hpp>

namespace typeflow::detail::debugger {

/// Finds the numbered scopes, such as "blocks.3.", whose contents repeat those of the sibling before them. It takes
/// three to make a run.
class EqualBlocks {
 public:
  /// A scope that repeats another, and the first of their run.
  struct Repeat {
    std::string_view block;
    std::string_view original;

    explicit operator bool() const { return !block.empty(); }
  };

  /// Adds `content` to what `scope`, and each scope around it, holds.
  void add(std::string_view scope, std::string_view content) {
    std::size_t length = 0;
    for (const std::string_view level : levels_of(scope)) {
      const std::string_view outer = scope.substr(0, length);
      length += level.size();
      if (!is_numbered(level)) continue;
      const auto [block, is_new] = contents_.try_emplace(std::string(scope.substr(0, length)));
      block->second.append(content) += '\n';
      if (is_new) siblings_[std::string(outer).append(stem_of(level))].emplace_back(block->first);
    }
  }

  /// Call it after the last `add`.
  void compare() {
    for (const auto& [stem, blocks] : siblings_) {
      for (auto first = blocks.begin(); first != blocks.end();) {
        const auto end = std::find_if(first, blocks.end(), [&](std::string_view block) {
          return contents_.find(block)->second != contents_.find(*first)->second;
        });
        for (auto repeat = first + 1; end - first > 2 && repeat != end; ++repeat) originals_[*repeat] = *first;
        first = end;
      }
    }
  }

  /// The outermost repeated block that `scope` lies in, if any.
  Repeat around(std::string_view scope) const {
    std::size_t length = 0;
    for (const std::string_view level : levels_of(scope)) {
      const auto found = originals_.find(scope.substr(0, length += level.size()));
      if (found != originals_.end()) return {found->first, found->second};
    }
    return {};
  }

 private:
  std::map<std::string, std::string, std::less<>> contents_;
  std::map<std::string, std::vector<std::string_view>> siblings_;
  std::map<std::string_view, std::string_view> originals_;
};

/// "blocks.1 to blocks.11"
inline std::string blocks_text(std::string_view first, std::string_view last) {
  return first == last ? std::string(bare(first)) : std::string(bare(first)).append(" to ").append(bare(last));
}

}  // namespace typeflow::detail::debugger

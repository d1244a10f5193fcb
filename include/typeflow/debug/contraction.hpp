#pragma once

#include <cstddef>
#include <numeric>
#include <set>
#include <utility>
#include <vector>

#include <typeflow/system/target.hpp>

namespace typeflow::detail::debugger {

/// Merges the vertices of a graph that has no cycle, and refuses any merger that would give it one.
class Contraction {
 public:
  /// `sources[v]` are the vertices that point to `v`.
  explicit Contraction(std::vector<std::set<std::size_t>> sources)
      : sources_(std::move(sources)), leaders_(sources_.size()) {
    std::iota(leaders_.begin(), leaders_.end(), std::size_t{0});
  }

  /// The vertex that `vertex` was merged into, or itself.
  std::size_t leader_of(std::size_t vertex) const { return leaders_[vertex]; }

  /// `newcomer` has not been part of any merger. False if a path between the two leads through a third.
  bool merge(std::size_t leader, std::size_t newcomer) {
    if (has_detour(leader, newcomer) || has_detour(newcomer, leader)) return false;
    leaders_[newcomer] = leader;
    for (const std::size_t source : sources_[newcomer]) sources_[leader].insert(leaders_[source]);
    return true;
  }

 private:
  bool has_detour(std::size_t from, std::size_t to) const {
    std::vector<bool> seen(sources_.size());
    seen[to] = true;
    for (std::vector<std::size_t> waiting{to}; !waiting.empty();) {
      const std::size_t vertex = waiting.back();
      waiting.pop_back();
      for (const std::size_t source : sources_[vertex]) {
        const std::size_t leader = leaders_[source];
        if (leader == from && vertex != to) return true;
        if (leader == from || seen[leader]) continue;
        seen[leader] = true;
        waiting.push_back(leader);
      }
    }
    return false;
  }

  std::vector<std::set<std::size_t>> sources_;
  std::vector<std::size_t> leaders_;
};

}  // namespace typeflow::detail::debugger

#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <typeflow/graph/node_registry.hpp>
#include <typeflow/io/safetensors_reader.hpp>
#include <typeflow/ops/random/draw.hpp>
#include <typeflow/plan/state.hpp>

namespace typeflow::detail {

/// How often a Session's seeded random nodes have drawn, so that a resumed run goes on with the next dropout mask.
/// A program knows a node again by its key and its size and, among nodes that share both, by the order of building.
/// In a checkpoint it is `NODE COUNT NODE COUNT ...`.
class DrawCounts : public SavedDraws {
 public:
  explicit DrawCounts(State& state) {
    for (const NodePtr& node : random_nodes().alive()) counts_[identity_of(*node)].push_back(draws_of(state, *node));
    std::erase_if(counts_, [](const auto& alike) { return std::ranges::max(alike.second) == 0; });
  }

  explicit DrawCounts(const SafetensorsReader& reader) {
    std::string_view rest = reader.metadata(draw_counts_key);
    const auto next_number = [&] {
      std::uint64_t number = 0;
      const std::string_view word = rest.substr(0, rest.find(' '));
      const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
      if (error != std::errc{} || end != word.data() + word.size())
        reader.file().refuse({"its header is damaged: ", draw_counts_key, " is not pairs of numbers"});
      rest.remove_prefix(std::min(word.size() + 1, rest.size()));
      return number;
    };
    while (!rest.empty()) {
      const std::uint64_t node = next_number();
      counts_[node].push_back(next_number());
    }
  }

  std::string text() const {
    std::string all;
    for (const auto& [node, counts] : counts_) {
      for (const std::uint64_t count : counts)
        append(all, {all.empty() ? "" : " ", std::to_string(node), " ", std::to_string(count)});
    }
    return all;
  }

  /// Gives the counts to the nodes that exist, and leaves them with `state` for those that are built later.
  static void apply(std::unique_ptr<DrawCounts> saved, State& state) {
    if (saved->counts_.empty()) return;
    for (const NodePtr& node : random_nodes().alive()) {
      if (saved->counts_.contains(identity_of(*node))) draws_of(state, *node) = saved->count_of(*node);
    }
    state.saved_draws = std::move(saved);
  }

  std::uint64_t count_of(const Node& node) const override {
    const auto alike = counts_.find(identity_of(node));
    if (alike == counts_.end()) return 0;
    std::size_t earlier = 0;
    for (const NodePtr& other : random_nodes().alive())
      earlier += other->serial < node.serial && identity_of(*other) == alike->first ? 1U : 0U;
    // A process that builds the whole graph a second time has each node twice.
    return alike->second[earlier % alike->second.size()];
  }

 private:
  static std::uint64_t identity_of(const Node& node) {
    return node.as<Distribution>().key.digest.then(node.type->layout->size).high;
  }

  std::map<std::uint64_t, std::vector<std::uint64_t>> counts_;
};

}  // namespace typeflow::detail

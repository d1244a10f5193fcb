#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <system_error>

#include <typeflow/graph/node_registry.hpp>
#include <typeflow/io/safetensors_reader.hpp>
#include <typeflow/ops/random/draw.hpp>
#include <typeflow/plan/state.hpp>

namespace typeflow::detail {

/// How often a Session's random nodes have drawn, so that a resumed run goes on with the next dropout mask. A node is
/// known by its key and its size, which a seeded program gives it each time. In a checkpoint it is `NODE COUNT ...`.
class DrawCounts {
 public:
  explicit DrawCounts(State& state) {
    for (const NodePtr& node : random_nodes().alive()) {
      if (const std::uint64_t count = state.of(*node).count; count != 0)
        counts_[identity_of(*node)] = std::max(counts_[identity_of(*node)], count);
    }
  }

  explicit DrawCounts(const SafetensorsReader& reader) {
    std::string_view rest = reader.draw_counts();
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
      counts_[node] = next_number();
    }
  }

  std::string text() const {
    std::string all;
    for (const auto& [node, count] : counts_)
      append(all, {all.empty() ? "" : " ", std::to_string(node), " ", std::to_string(count)});
    return all;
  }

  void apply(State& state) const {
    for (const NodePtr& node : random_nodes().alive()) {
      if (const auto found = counts_.find(identity_of(*node)); found != counts_.end())
        state.of(*node).count = found->second;
    }
  }

 private:
  static std::uint64_t identity_of(const Node& node) {
    return node.as<RandomKey>().key.then(node.type->layout->size).high;
  }

  std::map<std::uint64_t, std::uint64_t> counts_;
};

}  // namespace typeflow::detail

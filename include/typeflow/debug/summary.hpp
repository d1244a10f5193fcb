#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <ostream>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include <typeflow/debug/equal_blocks.hpp>
#include <typeflow/debug/locations.hpp>
#include <typeflow/debug/table.hpp>
#include <typeflow/ops/effects/variable_list.hpp>
#include <typeflow/session/fetch.hpp>

namespace typeflow {
namespace debug {

/// The layers of a model, and their sizes.
struct Summary {
  struct Layer {
    /// That of the struct that holds its variables.
    std::string path;
    /// Such as "kernel [4,8], bias [8]".
    std::string weights{};
    /// The shape of its result, if the summary was given a graph that calls it.
    std::string output{};
    std::size_t parameters = 0;
    std::size_t bytes = 0;
  };

  /// In the model's order. A variable that several share counts for the first.
  std::vector<Layer> layers;
  std::size_t parameters = 0;
  std::size_t trainable_parameters = 0;
  std::size_t bytes = 0;

  /// A row for each layer, but one for all the blocks that repeat the block before them.
  std::string table() const {
    using namespace detail::debugger;
    EqualBlocks equal;
    for (const Layer& layer : layers) equal.add(layer.path + '.', layer.weights + layer.output);
    equal.compare();

    std::vector<Row> rows{{"layer", "weights", "", "parameters", "bytes"}};
    for (auto next = layers.begin(); next != layers.end();) {
      Layer row = *next++;
      // Two layers of one shape say more as themselves than as "each as dense_1".
      if (const auto first = equal.around(row.path + '.'); first && first.block != row.path + '.') {
        std::string_view last = first.block;
        for (; next != layers.end() && equal.around(next->path + '.').original == first.original; ++next) {
          last = equal.around(next->path + '.').block;
          row.parameters += next->parameters;
          row.bytes += next->bytes;
        }
        row.path = blocks_text(first.block, last);
        row.weights = detail::join({"each as ", bare(first.original)});
        row.output.clear();
      }
      if (!row.output.empty()) rows[0][2] = "output";
      rows.push_back({row.path, row.weights, row.output, grouped(row.parameters), grouped(row.bytes)});
    }
    const std::string fixed = grouped(parameters - trainable_parameters) + " not trainable";
    rows.push_back(
        {"in all", parameters == trainable_parameters ? "" : fixed, "", grouped(parameters), grouped(bytes)});
    return table_text("<<<>>", rows);
  }

  friend std::ostream& operator<<(std::ostream& stream, const Summary& summary) { return stream << summary.table(); }
};

}  // namespace debug

namespace detail::debugger {

using NodeMap = std::unordered_map<const Node*, const Node*>;

/// The variable that `node` is worked out from, as a transposed or a scaled kernel is. Null if it takes more than the
/// variables of one struct, and numbers. `weights` has the answers for earlier nodes.
inline const Node* weight_behind(const Node& node, const NodeMap& weights) {
  if (is_variable(node)) return &node;
  const auto holder = [](const Node* variable) { return parent_path(VariablePlace::of(*variable).path()); };
  const Node* weight = nullptr;
  for (const NodePtr& input : node.inputs) {
    if (is_constant(*input) && layout_of(*input).rank == 0) continue;
    const auto found = weights.find(input.get());
    if (found == weights.end()) return nullptr;
    const bool is_another = weight != nullptr && weight != found->second;
    if (is_another && (holder(weight).empty() || holder(weight) != holder(found->second))) return nullptr;
    weight = found->second;
  }
  return weight;
}

/// For each variable that `ends` depend on: the result of the first call of its layer. In a struct of the user's, which
/// does not tell where a call ends, that is the first operation in which the variable meets an input.
inline NodeMap results_by_variable(Nodes ends) {
  const Nodes nodes = with_ancestors(std::move(ends), [](const Node&) { return false; });
  std::unordered_map<std::uint64_t, const Node*> by_identity;
  for (const Node* node : nodes) by_identity[node->identity] = node;

  NodeMap weights;
  NodeMap results;
  for (const Node* node : nodes) {
    const Node* const weight = weight_behind(*node, weights);
    if (weight != nullptr) weights[node] = weight;
    if (weight != nullptr || !has_value(*node)) continue;
    for (const NodePtr& input : node->inputs) {
      if (!weights.contains(input.get())) continue;
      const Node* const variable = weights[input.get()];
      if (results.contains(variable)) continue;
      const Place* const place = node->origin.built_in.get();
      const bool is_layers = place != nullptr && by_identity.contains(place->result) &&
                             address_of(place).layer == parent_path(VariablePlace::of(*variable).path());
      results[variable] = is_layers ? by_identity[place->result] : node;
    }
  }
  return results;
}

/// The row of a variable, and what it is called there. Its own name may say more than its key does: "target.head" for
/// the key "head.kernel", or "dense" for "kernel".
inline std::pair<std::string, std::string> row_and_weight(const KeyedVariable& listed) {
  const std::string name = full_name(listed.memory->origin);
  const std::string_view key = listed.key;
  const bool says_more = name.ends_with(join({".", key})) || name.ends_with(join({"/", key}));
  const std::string path(says_more ? name : key);
  const std::size_t end = path.find_last_of("./");
  if (end == std::string::npos) return {path, ""};
  return {path.substr(0, end), path.substr(end + 1) + " "};
}

inline debug::Summary summarize(const KeyedVariables& variables, Nodes outputs) {
  const NodeMap results = results_by_variable(std::move(outputs));
  debug::Summary summary;
  std::map<std::string, std::size_t> rows;
  std::map<std::pair<std::string, std::string>, std::size_t> namesakes;
  NodeSet counted;
  for (const KeyedVariable& listed : variables) {
    const Node& variable = *listed.memory;
    auto [path, weight] = row_and_weight(listed);
    // Two models in a tuple may have the same paths.
    if (const std::size_t earlier = namesakes[{path, weight}]++; earlier != 0) append(path, {"_", Decimal(earlier)});
    const auto [row, is_new] = rows.try_emplace(path, summary.layers.size());
    if (is_new) summary.layers.push_back({path});

    debug::Summary::Layer& layer = summary.layers[row->second];
    const bool is_shared = !counted.insert(&variable).second;
    append(layer.weights, {is_new ? "" : ", ", weight, shape_text(variable), is_shared ? " (shared)" : ""});
    if (is_shared) continue;
    if (results.contains(&variable)) layer.output = shape_text(*results.at(&variable));
    const Layout& layout = layout_of(variable);
    layer.parameters += layout.size;
    layer.bytes += layout.bytes;
    summary.parameters += layout.size;
    summary.bytes += layout.bytes;
    if (variable.as<VariableRecord>().trainable) summary.trainable_parameters += layout.size;
  }
  return summary;
}

}  // namespace detail::debugger

namespace debug {

/// The layers of `model`, with their weights' shapes, parameters and bytes. Given `outputs`, such as `model(x)`, it
/// also has the shape of each layer's result. It runs nothing, and compiles no kernel.
template <detail::holds_variables Model, detail::operands... Outputs>
Summary summary(const Model& model, const Outputs&... outputs) {
  const auto nodes = detail::fetched_nodes(std::tuple<Outputs...>(outputs...));
  detail::debugger::Nodes ends;
  for (const detail::NodePtr& node : nodes) ends.push_back(node.get());
  detail::KeyedVariables variables;
  for_each_variable(model, [&](std::string_view key, const auto& variable) {
    variables.push_back({key, detail::own_node(variable).node_});
  });
  return detail::debugger::summarize(variables, std::move(ends));
}

}  // namespace debug
}  // namespace typeflow

#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <typeflow/autodiff/sum_of_terms.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/debug/outline.hpp>
#include <typeflow/graph/node_registry.hpp>
#include <typeflow/ops/effects/printer.hpp>

namespace typeflow::detail::debugger {

/// One box of a picture: a kernel, or a node that takes no step.
struct Box {
  Unit unit;
  bool is_pruned = false;
  bool is_fetched = false;
  /// The boxes that point to it.
  std::vector<std::size_t> sources{};
};

inline bool is_reshape(const Node& node) {
  return node.op->role == Role::view && layout_of(node).size == layout_of(*node.inputs[0]).size;
}

/// The node itself, or what it only reshapes.
inline const Node& before_reshaping(const Node& node) {
  const Node* source = &node;
  while (is_reshape(*source) && !is_named(*source)) source = source->inputs[0].get();
  return *source;
}

/// Variables and scalars are written inside the boxes that use them, which spares a training graph most of its edges.
inline bool is_written_inline(const Node& node) {
  return is_variable(node) || (!is_named(node) && (is_read(node) || (is_constant(node) && layout_of(node).rank == 0)));
}

/// Chooses what a picture shows, and joins the boxes across what it leaves out.
class Picture {
 public:
  explicit Picture(const Outline& outline) : notable_(notable_nodes().alive()) {
    NodeSet fetched;
    for (const NodePtr& fetch : outline.fetches) fetched.insert(fetch.get());
    for (const Unit& unit : outline.units) add({unit}, fetched.contains(unit.node));
    add_pruned(outline);
    for (Box& box : boxes) box.sources = boxes_behind(box.unit.inputs);
    for (const std::size_t box : boxes_behind({fetched.begin(), fetched.end()})) boxes[box].is_fetched = true;
  }

  std::vector<Box> boxes;
  /// The pruned nodes that were too many to draw.
  std::size_t undrawn = 0;

 private:
  static constexpr std::size_t most_pruned_boxes = 24;

  /// What the library builds for its own ends, and what only gathers others for a fetch.
  static bool is_left_out(const Unit& unit, bool is_fetched) {
    const Node& node = *unit.node;
    if (is_written_inline(node)) return !is_fetched && !(is_variable(node) && unit.has_steps);
    if (is_loop_mark(node) || (node.op->role == Role::scaffolding && node.inputs.empty())) return true;
    if (is_named(node) && !is_gradient(node)) return false;
    if (node.op->role == Role::group) return !node.inputs.empty() || !is_fetched;
    const bool only_passes_on = is_reshape(node) || (node.op->role == Role::sum && node.inputs.size() == 1);
    return !unit.has_steps && (node.op->is_scaffolding() || (only_passes_on && !is_fetched));
  }

  void add(Box box, bool is_fetched = false) {
    const Node& node = *box.unit.node;
    if (is_variable(node) && box.unit.has_steps) box.unit.inputs = {node.as<VariableRecord>().initial_value.get()};
    if (is_left_out(box.unit, is_fetched)) {
      if (!is_loop_mark(node)) passes_on_[&node] = box.unit.inputs;
      return;
    }
    // All placeholders of one name are one input.
    box_of_[&node] =
        node.op->needs_feed ? placeholders_.try_emplace(node.op->feed_name, boxes.size()).first->second : boxes.size();
    if (box_of_[&node] != boxes.size()) return;
    for (const Node* fused : box.unit.fused) box_of_.try_emplace(fused, boxes.size());
    boxes.push_back(std::move(box));
  }

  /// Nodes point only upwards. So the pruned ones that can be found are those above a feed or in a loop, and the
  /// actions and named nodes that branch off this graph, with whatever leads to them.
  void add_pruned(const Outline& outline) {
    const auto is_reached = [&](const Node& node) { return outline.reached.contains(&node); };
    Nodes candidates;
    for (const NodePtr& node : notable_) candidates.push_back(node.get());
    NodeSet attached = outline.reached;
    for (const Node* node : with_ancestors(std::move(candidates), is_reached)) {
      const Nodes inputs = inputs_of(*node);
      if (std::any_of(inputs.begin(), inputs.end(), [&](const Node* input) { return attached.contains(input); }))
        attached.insert(node);
    }
    Nodes ends;
    for (const NodePtr& node : notable_) {
      if (attached.contains(node.get()) && !is_reached(*node)) ends.push_back(node.get());
    }
    for (const Unit& unit : outline.units) {
      for (const Node* input : inputs_of(*unit.node)) {
        if (!is_reached(*input)) ends.push_back(input);
      }
      if (unit.is_fed && box_of_.contains(unit.node)) boxes[box_of_[unit.node]].unit.inputs = inputs_of(*unit.node);
    }

    add_pruned(with_ancestors(std::move(ends), is_reached));
  }

  /// An optimizer beside a forward pass would bury it. So if there are many, only the prints and checks are drawn.
  void add_pruned(const Nodes& pruned) {
    const auto takes_a_box = [](const Node* node) { return !is_left_out(alone(*node), false); };
    const auto count = static_cast<std::size_t>(std::count_if(pruned.begin(), pruned.end(), takes_a_box));
    for (const Node* node : pruned) {
      if (count <= most_pruned_boxes || !takes_a_box(node) || (node->op->is_action && !is_assignment(*node))) {
        add({alone(*node), true});
      } else {
        passes_on_[node] = inputs_of(*node);
        ++undrawn;
      }
    }
  }

  static Unit alone(const Node& node) { return {&node, {}, inputs_of(node), false, false}; }

  std::vector<std::size_t> boxes_behind(Nodes nodes) const {
    std::vector<std::size_t> found;
    for (NodeSet seen; !nodes.empty();) {
      const Node* const node = nodes.back();
      nodes.pop_back();
      if (!seen.insert(node).second) continue;
      if (const auto box = box_of_.find(node); box != box_of_.end()) {
        found.push_back(box->second);
      } else if (const auto inputs = passes_on_.find(node); inputs != passes_on_.end()) {
        nodes.insert(nodes.end(), inputs->second.begin(), inputs->second.end());
      }
    }
    std::sort(found.begin(), found.end());
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }

  /// Held, so that another thread cannot destroy one while it is drawn.
  Vector<NodePtr> notable_;
  std::unordered_map<const Node*, std::size_t> box_of_;
  std::unordered_map<const Node*, Nodes> passes_on_;
  std::map<std::string_view, std::size_t> placeholders_;
};

}  // namespace typeflow::detail::debugger

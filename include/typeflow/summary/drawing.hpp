#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <typeflow/debug/locations.hpp>
#include <typeflow/debug/outline.hpp>
#include <typeflow/summary/bytes.hpp>

namespace typeflow::detail::board {

/// A node as TensorBoard draws it.
struct Vertex {
  struct Input {
    /// A place among the vertices.
    std::size_t from;
    /// It only has to run.
    bool is_control;
  };

  const Node* node;
  /// Unique. TensorBoard folds it at each slash.
  std::string name{};
  std::vector<Input> inputs{};
  /// The node that its kernel goes by, if that is another.
  const Node* fused_into = nullptr;
};

/// The nodes that some fetches need, less those that the library builds for its own ends, joined across the gaps.
class Drawing {
 public:
  explicit Drawing(const debugger::Outline& outline) : outline_(outline) {
    debugger::Nodes nodes(outline.reached.begin(), outline.reached.end());
    std::sort(nodes.begin(), nodes.end(), [](const Node* a, const Node* b) { return a->serial < b->serial; });
    std::map<std::string_view, std::size_t> placeholders;  // All of one name are one input.
    for (const Node* node : nodes) {
      if (!is_drawn(*node)) continue;
      const std::size_t next = vertices.size();
      place_of_[node] = node->op->needs_feed ? placeholders.try_emplace(node->op->feed_name, next).first->second : next;
      if (place_of_[node] == next) vertices.push_back({node});
    }
    for (Vertex& vertex : vertices) vertex.inputs = inputs_behind(*vertex.node);
    for (const debugger::Unit& unit : outline.units) {
      const Node* const main = &debugger::main_node(*unit.node, unit.fused);
      debugger::Nodes members = unit.fused;
      members.push_back(unit.node);
      for (const Node* member : members) {
        if (member != main && place_of_.contains(member)) vertices[place_of_[member]].fused_into = main;
      }
    }
    give_names(debugger::Locations(std::move(nodes)));
  }

  /// Empty for a node that is not drawn.
  std::string_view name_of(const Node& node) const {
    const auto found = place_of_.find(&node);
    return found == place_of_.end() ? std::string_view() : vertices[found->second].name;
  }

  /// In the order they were built.
  std::vector<Vertex> vertices;

 private:
  static bool is_drawn(const Node& node) {
    const Role role = node.op->role;
    if (debugger::is_loop_mark(node) || role == Role::read || role == Role::manifest) return false;
    if (role == Role::sum) return node.inputs.size() > 1;
    return debugger::is_named(node) || (role != Role::group && !node.op->is_scaffolding());
  }

  std::vector<Vertex::Input> inputs_behind(const Node& node) const {
    std::vector<std::pair<const Node*, bool>> waiting;
    const auto add_inputs_of = [&](const Node& user, bool is_control) {
      const debugger::Nodes inputs = debugger::inputs_of(user);
      for (std::size_t i = inputs.size(); i-- != 0;)
        waiting.emplace_back(inputs[i], is_control || i >= user.op->first_control_operand);
    };

    std::vector<Vertex::Input> found;
    debugger::NodeSet crossed;
    for (add_inputs_of(node, false); !waiting.empty();) {
      const auto [input, is_control] = waiting.back();
      waiting.pop_back();
      if (const auto place = place_of_.find(input); place != place_of_.end()) {
        found.push_back({place->second, is_control || !debugger::has_value(*input)});
      } else if (outline_.reached.contains(input) && !debugger::is_loop_mark(*input) && crossed.insert(input).second) {
        add_inputs_of(*input, is_control);
      }
    }
    return found;
  }

  /// "blocks/3/up/" for "blocks.3.up.". In the name of an input, a colon or a caret would have a meaning.
  static std::string as_folders(std::string_view path) {
    std::string folders;
    for (const char character : as_utf8(path)) {
      if (character != '.' && character != '/') {
        folders += character == ':' || character == '^' ? '_' : character;
      } else if (!folders.empty() && !folders.ends_with('/')) {
        folders += '/';
      }
    }
    return folders;
  }

  /// The gradients, the optimizer's update and the summaries, which would bury the model, each have a folder of their
  /// own.
  static std::string path_of(const Node& node, const debugger::Location& location) {
    const std::string_view name = node.origin.name;
    if (node.origin.op.ends_with("Summary")) return as_folders(join({"summaries/", full_name(node.origin)}));
    const bool says_its_scope = debugger::is_variable(node) || name.find('/') != std::string_view::npos;
    const std::string folders =
        as_folders(join({location.pass == debug::Pass::update ? "update/" : "",
                         says_its_scope ? full_name(node.origin) : join({location.frame(), name})}));
    return name.empty() || folders.empty() || folders.ends_with('/') ? folders + as_folders(node.origin.op) : folders;
  }

  void give_names(const debugger::Locations& locations) {
    std::unordered_map<std::string, std::size_t> uses;
    for (Vertex& vertex : vertices) {
      const std::string wanted = path_of(*vertex.node, locations.of(*vertex.node));
      std::string name = wanted;
      while (!uses.try_emplace(name, 0).second) name = join({wanted, "_", Decimal(++uses[wanted])});
      vertex.name = std::move(name);
    }
  }

  const debugger::Outline& outline_;
  std::unordered_map<const Node*, std::size_t> place_of_;
};

}  // namespace typeflow::detail::board

#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include <typeflow/graph/labels.hpp>
#include <typeflow/ops/control/loop.hpp>
#include <typeflow/ops/effects/variable.hpp>
#include <typeflow/plan/draft.hpp>

// Nodes as a user thinks of them.
namespace typeflow::detail::debugger {

using Nodes = std::vector<const Node*>;
using NodeSet = std::unordered_set<const Node*>;

inline const Layout& layout_of(const Node& node) { return *node.type->layout; }
inline bool has_value(const Node& node) { return layout_of(node).dtype != Dtype::none; }
inline bool is_named(const Node& node) { return !node.origin.name.empty(); }

inline bool is_constant(const Node& node) { return node.op->role == Role::constant; }
inline bool is_variable(const Node& node) { return node.op->role == Role::variable; }
inline bool is_read(const Node& node) { return node.op->role == Role::read; }
inline bool is_assignment(const Node& node) { return node.op->writes_variable(); }

/// The variable that `node` reads, and otherwise `node`.
inline const Node& subject_of(const Node& node) { return is_read(node) ? *node.inputs[0] : node; }

inline Address address_of(const Place* place) {
  Address address;
  add_place(address, place);
  return address;
}

inline Address address_of(const Node& node) { return address_of(node.origin.built_in.get()); }

/// It was built by `tf::gradients`, or for an optimizer's.
inline bool is_gradient(const Node& node) { return address_of(node).derived_from != 0; }

/// As `describe`, with the variable that a read or an assignment concerns.
inline std::string mention(const Node& node) {
  if (is_read(node) && !is_named(node)) return describe(subject_of(node).origin);
  return describe(node.origin) + (is_assignment(node) ? " to " + title_of(node.inputs[0]->origin) : "");
}

/// The name that a node was given, inside its name scopes: "dense/kernel", whatever its path is.
inline std::string given_name(const Node& node) {
  return address_of(node.origin.named_in.get()).name_scope + node.origin.name;
}

/// Each with its scopes. The first is the one that messages use.
inline std::vector<std::string> names_of(const Node& node) {
  if (!is_named(node)) return {};
  std::vector<std::string> names{full_name(node.origin)};
  for (const Label* label = Label::first_of(node); label != nullptr; label = label->following()) {
    if (label->name.empty()) continue;
    const std::string name = address_of(label->named_in.get()).scope + label->name;
    if (name == names[0]) continue;
    std::erase(names, name);
    names.insert(names.begin() + 1, name);
  }
  return names;
}

/// The layers and blocks whose result `node` is, the innermost first.
inline std::vector<std::string> layers_giving(const Node& node) {
  std::vector<std::string> layers;
  for (const Place* place = node.origin.built_in.get(); place != nullptr; place = place->outer.get()) {
    if (place->result != node.identity) continue;
    const Address address = address_of(place);
    if (address.scope == address_of(place->outer.get()).scope) continue;
    layers.emplace_back(address.scope_name());
  }
  return layers;
}

/// In a pattern, `*` stands for any run of characters, slashes too, and `?` for any one byte.
constexpr bool matches(std::string_view pattern, std::string_view name) {
  std::size_t next = 0;
  std::size_t after_star = std::string_view::npos;
  std::size_t starred_until = 0;
  for (std::size_t at = 0; at != name.size();) {
    if (next != pattern.size() && pattern[next] == '*') {
      after_star = ++next;
      starred_until = at;
    } else if (next != pattern.size() && (pattern[next] == '?' || pattern[next] == name[at])) {
      ++next;
      ++at;
    } else if (after_star != std::string_view::npos) {
      next = after_star;
      at = ++starred_until;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', next) == std::string_view::npos;
}

/// The nodes whose values `node` takes. For a loop variable, those are its initial and next values.
inline Nodes inputs_of(const Node& node) {
  if (node.op->role == Role::loop_variable) {
    if (node.scope->loop_end.expired()) return {};
    const LoopParts loop = LoopParts::of(*node.scope);
    return {loop.initial(loop.index_of(node)).get(), loop.next(loop.index_of(node)).get()};
  }
  Nodes inputs;
  for (const NodePtr& input : node.inputs) inputs.push_back(input.get());
  return inputs;
}

/// `nodes` and all above them, in build order, without entering a node that `stops`.
inline Nodes with_ancestors(Nodes nodes, const auto& stops) {
  NodeSet seen;
  Nodes found;
  while (!nodes.empty()) {
    const Node* const node = nodes.back();
    nodes.pop_back();
    if (stops(*node) || !seen.insert(node).second) continue;
    found.push_back(node);
    for (const Node* input : inputs_of(*node)) nodes.push_back(input);
  }
  std::sort(found.begin(), found.end(), [](const Node* a, const Node* b) { return a->serial < b->serial; });
  return found;
}

/// The other nodes that the kernel of `task` computes, in build order: whatever lies between it and its operands.
inline Nodes fused_into(const Task& task) {
  if (!task.runs || task.recipe->kernel == nullptr) return {};
  return with_ancestors(inputs_of(*task.node), [&](const Node& node) {
    return std::any_of(task.operands.begin(), task.operands.end(),
                       [&](const Task* operand) { return operand->node == &node; });
  });
}

}  // namespace typeflow::detail::debugger

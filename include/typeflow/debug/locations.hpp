#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <typeflow/autodiff/gradient_names.hpp>
#include <typeflow/debug/levels.hpp>
#include <typeflow/debug/nodes.hpp>

namespace typeflow {
namespace debug {

/// The parts of a training step. The update is what makes new weights of the gradients.
enum class Pass : std::uint8_t { forward, backward, update };

}  // namespace debug

namespace detail::debugger {

/// Where a report puts a node.
struct Location {
  /// In the form of levels.hpp. A gradient has the scope of its forward node, and an update that of its variable.
  std::string scope;
  debug::Pass pass = debug::Pass::forward;

  /// With "gradients/" before the scope of a gradient.
  std::string frame() const { return join({pass == debug::Pass::backward ? gradients_scope : "", scope}); }
};

/// The variable that `node` reads or reshapes, if that is all it does.
inline const Node* variable_behind(const Node& node) {
  const Node* source = &node;
  while (is_read(*source) || source->op->role == Role::view) source = source->inputs[0].get();
  return is_variable(*source) ? source : nullptr;
}

/// The scope that holds a variable: "blocks.3.up." for "blocks.3.up.kernel". Nothing if it has no path.
inline std::optional<std::string> scope_of_variable(const Node& variable) {
  const Address address = address_of(variable);
  const std::string_view holder = parent_path(address.path);
  if (holder.empty()) return std::nullopt;
  return join({address.scope, holder, "."});
}

/// The scope that a name spells out, as those of an imported model do: "model/dense/" for "model/dense/Relu". PyTorch's
/// "/blocks/blocks.0/conv/Conv_output_0" gives the path of its module, "blocks.0.conv.".
inline std::optional<std::string> scope_in_name(std::string_view name) {
  name = name.substr(0, name.find(';'));  // TensorFlow Lite lists all the operations that it made one.
  if (name.find('/') == std::string_view::npos) return std::nullopt;
  name = name.substr(0, name.rfind('/') + 1);
  if (!name.starts_with('/')) return std::string(name);
  std::string scope;
  for (name.remove_prefix(1); !name.empty();) {
    const std::string step = join({name.substr(0, name.find('/')), "."});
    name.remove_prefix(step.size());
    if (!name.starts_with(step)) scope += step;
  }
  return scope;
}

/// Locates the nodes of a graph. A node knows the library's layers and blocks that it was built in, but nothing tells
/// it of a struct of the user's. So the rest is worked out here: an operation on a variable lies beside that variable,
/// and one between two such operations lies in whatever holds both.
class Locations {
 public:
  /// For `ends` and all above them.
  explicit Locations(Nodes ends) : nodes_(with_ancestors(std::move(ends), [](const Node&) { return false; })) {
    for (const Node* node : nodes_) go_down(*node);
    std::for_each(nodes_.rbegin(), nodes_.rend(), [this](const Node* node) { go_up(*node); });

    // A gradient goes where its forward node went, and an update where its variable did.
    std::unordered_map<std::uint64_t, const Location*> by_identity;
    std::unordered_map<std::string, std::string> renamed;
    for (const Node* node : nodes_) {
      Entry& entry = entries_[node];
      by_identity[node->identity] = &entry.location;
      if (const auto forward = by_identity.find(entry.derived_from); forward != by_identity.end())
        entry.location.scope = forward->second->scope;
      if (const auto holder = is_variable(*node) && entry.named != nullptr ? scope_of_variable(*node) : std::nullopt)
        renamed.emplace(*holder, entry.location.scope);
      if (entry.location.pass == debug::Pass::update && renamed.contains(entry.location.scope))
        entry.location.scope = renamed[entry.location.scope];
    }
  }

  const Location& of(const Node& node) const { return entries_.at(&node).location; }

  /// In the order they were built.
  const Nodes& nodes() const { return nodes_; }

 private:
  struct Entry {
    Location location;
    std::uint64_t derived_from = 0;
    /// It uses a variable, or its name says where it is, so its neighbours do not.
    bool is_certain = false;
    bool follows_gradient = false;
    /// The scopes of the nearest certain nodes before and after it.
    std::optional<std::string> before{};
    std::optional<std::string> after{};
    /// The first node that uses it, and whether all that do belong to an update.
    const Node* user = nullptr;
    bool only_updates = true;
    /// The node whose name has located it.
    const Node* named = nullptr;
  };

  Location own_location(const Node& node, const Address& built) {
    const bool goes_by_name = is_named(node) && built.layer.empty();
    Location location{goes_by_name ? address_of(node.origin.named_in.get()).scope : built.scope};
    if (built.derived_from == 0) return built.namesake == nullptr ? location : Location{numbered_scope(built)};
    while (location.scope.starts_with(gradients_scope)) location.scope.erase(0, gradients_scope.size());
    location.pass = debug::Pass::backward;
    return location;
  }

  /// Layers in no model are "dense", "dense_1" and so on, in the order of their first calls.
  std::string numbered_scope(const Address& address) {
    std::string scope = address.scope;
    auto& known = namesakes_[scope.substr(0, address.namesake_end)];
    const std::size_t number = known.try_emplace(address.namesake, known.size()).first->second;
    return number == 0 ? scope : scope.insert(address.namesake_end, join({"_", Decimal(number)}));
  }

  /// What a node learns from itself and from its inputs.
  void go_down(const Node& node) {
    const Address address = address_of(node);
    Entry entry{own_location(node, address), address.derived_from};
    entry.follows_gradient = address.derived_from != 0;
    std::uint64_t newest = 0;
    for (const Node* input : inputs_of(node)) {
      const auto known = entries_.find(input);
      if (known == entries_.end()) continue;
      entry.follows_gradient = entry.follows_gradient || known->second.follows_gradient;
      if (!known->second.before || input->serial < newest) continue;
      newest = input->serial;
      entry.before = known->second.before;
    }
    if (const Node* const variable = variable_behind(node); variable != nullptr && address.derived_from == 0) {
      const auto holder = scope_of_variable(*variable);
      if (holder && holder->starts_with(entry.location.scope)) entry.location.scope = *holder;
    } else if (node.op->role == Role::link && address.derived_from == 0) {
      // It lies between two blocks, and the sum of its gradient must not keep them apart.
      const std::string& before = of(*node.inputs[0]).scope;
      const std::size_t depth = levels_of(entry.location.scope).size() + 1;
      if (before.starts_with(entry.location.scope)) entry.location.scope = first_levels(before, depth);
    } else if (address.derived_from == 0) {
      locate_by_variable(node, address, entry);
      locate_by_name(node, entry);
    }
    if (entry.is_certain) entry.before = entry.location.scope;
    // Whatever comes after the result of a layer is no part of that layer.
    for (const Place* place = node.origin.built_in.get(); place != nullptr; place = place->outer.get()) {
      if (place->result == node.identity && entry.named == nullptr)
        entry.before = outer_levels(address_of(place).scope);
    }
    entries_.emplace(&node, std::move(entry));
  }

  static void locate_by_variable(const Node& node, const Address& address, Entry& entry) {
    for (const NodePtr& input : node.inputs) {
      const Node* const variable = variable_behind(*input);
      const auto holder = variable == nullptr ? std::nullopt : scope_of_variable(*variable);
      if (!holder) continue;
      std::string& scope = entry.location.scope;
      if (holder->starts_with(scope)) {
        scope = *holder;
      } else if (address.layer.empty()) {
        scope += *holder;
      }
      entry.is_certain = true;
      return;
    }
  }

  static void locate_by_name(const Node& node, Entry& entry) {
    const auto spelt = scope_in_name(node.origin.name);
    if (!spelt) return;
    entry.location.scope = address_of(node.origin.named_in.get()).scope + *spelt;
    entry.is_certain = true;
    entry.named = &node;
  }

  /// What a node learns from those that use it.
  void go_up(const Node& node) {
    Entry& entry = entries_[&node];
    if (entry.derived_from == 0) {
      const bool is_update = is_assignment(node) ? entry.follows_gradient : entry.user != nullptr && entry.only_updates;
      if (is_update) {
        entry.location.pass = debug::Pass::update;
        if (!is_assignment(node)) entry.location.scope = of(*entry.user).scope;
      } else if (!joins_named_user(node, entry) && !entry.is_certain) {
        locate_by_neighbours(entry);
      }
    }
    if (node.op->role == Role::group) return;
    for (const Node* input : inputs_of(node)) {
      Entry& used = entries_[input];
      used.only_updates = used.only_updates && entry.location.pass == debug::Pass::update;
      if (entry.derived_from != 0) continue;
      used.user = &node;
      if (entry.location.pass != debug::Pass::forward) continue;
      if (entry.is_certain || entry.after) used.after = entry.is_certain ? entry.location.scope : entry.after;
    }
  }

  /// One step of an imported model may be several nodes, of which the last has the name.
  bool joins_named_user(const Node& node, Entry& entry) const {
    const Node* const named = entry.user == nullptr || is_named(node) ? nullptr : entries_.at(entry.user).named;
    if (named == nullptr) return false;
    if (!std::string_view(named->origin.name).starts_with('/') && named->origin.site.line() != node.origin.site.line())
      return false;
    entry.location.scope = of(*named).scope;
    entry.is_certain = true;
    entry.named = named;
    return true;
  }

  /// Between two numbered blocks, as the sum that ends a residual block is, a node goes with the first.
  static void locate_by_neighbours(Entry& entry) {
    if (!entry.before || !entry.after) return;
    const std::string_view before = *entry.before;
    std::size_t length = shared_levels(before, *entry.after).size();
    for (std::string_view level; is_numbered(level = first_level(before.substr(length)));) length += level.size();
    if (before.substr(0, length).starts_with(entry.location.scope)) entry.location.scope = before.substr(0, length);
  }

  Nodes nodes_;
  std::unordered_map<const Node*, Entry> entries_;
  std::unordered_map<std::string, std::unordered_map<const Place*, std::size_t>> namesakes_;
};

/// The node that a kernel goes by: the product in it, which is most of its work, or else its last.
inline const Node& main_node(const Node& last, const Nodes& fused) {
  const auto product =
      std::find_if(fused.begin(), fused.end(), [](const Node* node) { return node->op->fuses_as == Fusing::product; });
  return product == fused.end() ? last : **product;
}

}  // namespace detail::debugger
}  // namespace typeflow

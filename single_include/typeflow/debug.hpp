// Generated from include/ by tools/amalgamate.py. Do not edit.
#pragma once

#include <typeflow/typeflow.hpp>
// ---- typeflow/debug.hpp

// The debugger: see docs/debugging.md. A unit that includes it also compiles each of its graphs unfused.

// ---- typeflow/core/hide_macros.hpp
// Sets aside other libraries' macros that take names which we, Hana, xsimd or nlohmann/json use. Each public header
// starts with this one and ends with restore_macros.hpp, so neither has `#pragma once`.

// Of <windows.h>.
#pragma push_macro("min")
#undef min
#pragma push_macro("max")
#undef max
#pragma push_macro("near")
#undef near
#pragma push_macro("far")
#undef far
#pragma push_macro("small")
#undef small

// Of Xlib.
#pragma push_macro("Bool")
#undef Bool
#pragma push_macro("None")
#undef None
#pragma push_macro("NoValue")
#undef NoValue
#pragma push_macro("TileShape")
#undef TileShape

// Of Qt.
#pragma push_macro("emit")
#undef emit
#pragma push_macro("signals")
#undef signals
#pragma push_macro("slots")
#undef slots

// Of <complex.h>.
#pragma push_macro("I")
#undef I

// Of Arduino.
#pragma push_macro("abs")
#undef abs
#pragma push_macro("round")
#undef round
#pragma push_macro("bit")
#undef bit
#pragma push_macro("word")
#undef word
#pragma push_macro("F")
#undef F

// Of Apple's <AssertMacros.h> and Unreal Engine.
#pragma push_macro("check")
#undef check
#pragma push_macro("require")
#undef require
#pragma push_macro("verify")
#undef verify

// ---- typeflow/debug/block_names.hpp

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>


// With this file, `tf::sequential` walks its blocks. So a model that the library has never seen whole still has a
// "sequential.3.up.kernel", and not just a "dense/kernel".
namespace typeflow::detail {
namespace debugger {

class HeldVariables : public BlockMembers {
 public:
  /// `ending` is its path within the block, as in ".up.kernel".
  void add(const Node& variable, std::string_view ending) {
    members_.push_back({variable.origin.named_in, String(ending)});
  }

  /// A layer that blocks share has the path of the first of them. So a path with this block's number wins.
  std::string_view block_path(std::size_t index) const override {
    const std::string number = join({".", Decimal(index)});
    std::string_view agreed;
    bool all_agree = true;
    for (const auto& [variable, ending] : members_) {
      std::string_view path = static_cast<const VariablePlace&>(*variable).path();
      if (!path.ends_with(std::string_view(ending))) continue;
      path.remove_suffix(ending.size());
      if (path.ends_with(number)) return path;
      all_agree = all_agree && (agreed.empty() || agreed == path);
      agreed = path;
    }
    return all_agree ? agreed : std::string_view();
  }

 private:
  struct Member {
    PlacePtr variable;
    String ending;
  };

  std::vector<Member> members_;
};

/// A block may hide variables, for all that `tf::sequential` cares.
template <class Block>
BlockMembersPtr walk_block(const Block& block, std::string_view path) {
  const auto members = std::make_shared<HeldVariables>();
  const auto add = [&]<class Part>(std::string_view key, const Part& part) {
    if constexpr (variable<Part>) members->add(*own_node(part).node_, key.substr(path.size()));
  };
  ModelWalk<decltype(add)>{add, ModelPath(path), WalkRecord(PathSource::sequential)}.walk(block);
  return members;
}

template <class Block>
inline const bool walks_block = (name_block<Block> = &walk_block<Block>, true);

}  // namespace debugger

/// Deducing its return type is what instantiates `walks_block`.
template <class Block>
  requires(form_of<Block> == Form::reflected && !reaches<Block, Form::node> && !refusal<ModelVerdict<Block>>)
auto note_block(BlockTag<Block>*) {
  [[maybe_unused]] const bool& walks = debugger::walks_block<Block>;
}

}  // namespace typeflow::detail
// ---- typeflow/debug/summary.hpp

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

// ---- typeflow/debug/equal_blocks.hpp

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// ---- typeflow/debug/levels.hpp
#ifndef TYPEFLOW_DEBUG_LEVELS_HPP
#define TYPEFLOW_DEBUG_LEVELS_HPP

#include <cstddef>
#include <string_view>
#include <vector>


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
#endif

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
// ---- typeflow/debug/locations.hpp
#ifndef TYPEFLOW_DEBUG_LOCATIONS_HPP
#define TYPEFLOW_DEBUG_LOCATIONS_HPP

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

// ---- typeflow/debug/nodes.hpp
#ifndef TYPEFLOW_DEBUG_NODES_HPP
#define TYPEFLOW_DEBUG_NODES_HPP

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>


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
#endif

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
#endif
// ---- typeflow/debug/table.hpp
#ifndef TYPEFLOW_DEBUG_TABLE_HPP
#define TYPEFLOW_DEBUG_TABLE_HPP

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>


namespace typeflow::detail::debugger {

using Row = std::vector<std::string>;

/// Rows in columns. `alignments` has a '<' or a '>' for each column.
inline std::string table_text(std::string_view alignments, const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(alignments.size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i != row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i != row.size(); ++i) {
      const std::string room(widths[i] - row[i].size(), ' ');
      const bool is_left = alignments[i] == '<';
      if (widths[i] != 0) append(line, {is_left ? row[i] : room, is_left ? room : row[i], "  "});
    }
    append(text, {line.substr(0, line.find_last_not_of(' ') + 1), "\n"});
  }
  return text;
}

/// "1,234,567"
inline std::string grouped(std::size_t number) {
  std::string text = std::to_string(number);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

/// `[2,3]`, and the dtype before it unless that is float32.
inline std::string shape_text(const Node& node) {
  const std::string whole = describe(layout_of(node));
  return layout_of(node).dtype == Dtype::float32 ? whole.substr(whole.find('[')) : whole;
}

}  // namespace typeflow::detail::debugger
#endif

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

// ---- typeflow/debug/dot.hpp

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// ---- typeflow/debug/clusters.hpp

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// ---- typeflow/debug/folding.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

// ---- typeflow/debug/contraction.hpp

#include <cstddef>
#include <numeric>
#include <set>
#include <utility>
#include <vector>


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
// ---- typeflow/debug/picture.hpp

#include <algorithm>
#include <cstddef>
#include <map>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

// ---- typeflow/debug/outline.hpp
#ifndef TYPEFLOW_DEBUG_OUTLINE_HPP
#define TYPEFLOW_DEBUG_OUTLINE_HPP

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>


namespace typeflow::detail::debugger {

/// One task of a plan: a node, and those that its kernel computes on the way.
struct Unit {
  const Node* node;
  Nodes fused;
  /// The nodes whose memory it reads.
  Nodes inputs;
  bool has_steps;
  /// Its value is given, and it does not run.
  bool is_fed;

  static Unit of(const Task& task) {
    Unit unit{task.node, fused_into(task), {}, task.first_step != nullptr, !task.runs};
    for (const Task* operand : task.operands) unit.inputs.push_back(operand->node);
    if (task.runs && task.operands.empty()) unit.inputs = inputs_of(*task.node);
    return unit;
  }
};

/// What a `tf::Session` would do for some fetches, read from its own plan. Nothing is run.
struct Outline {
  Vector<NodePtr> fetches;
  /// In the order they run.
  std::vector<Unit> units;
  /// The nodes of all units, fused or not.
  NodeSet reached;
  std::size_t working_bytes = 0;

  /// Takes what `Session::run` takes, but needs no feed for a placeholder.
  template <run_argument... Arguments>
  static Outline of(const Arguments&... arguments) {
    using Fetched = FetchedBy<Arguments...>;
    using Fed = FedBy<Arguments...>;
    SortedArguments<Fetched::size, Fed::size> sorted;
    (sorted.add(arguments), ...);
    return of_request(sorted.request(recipes<Fetched, Fed>));
  }

 private:
  class Reader;
  static Outline of_request(const Request& request);
};

class Outline::Reader : public Inspector {
 public:
  explicit Reader(Outline& outline) : outline_(outline) {}

  void before_steps(Draft& draft) override {
    draft.tasks.for_each([&](Task& task) {
      if (!task.runs || !task.node->op->needs_feed) return;
      task.runs = false;
      task.feed = &draft.records.make<Value>(draft.external(draft.plan.records.make<Port>(), task.layout().bytes));
    });
  }

  void before_schedule(Draft& draft) override {
    draft.tasks.for_each([&](const Task& task) {
      const Unit& unit = outline_.units.emplace_back(Unit::of(task));
      outline_.reached.insert(unit.node);
      outline_.reached.insert(unit.fused.begin(), unit.fused.end());
    });
  }

 private:
  Outline& outline_;
};

inline Outline Outline::of_request(const Request& request) {
  Outline outline;
  outline.fetches.assign(request.fetches.begin(), request.fetches.end());
  State state;
  state.inspector = std::make_unique<Reader>(outline);
  Plan plan;
  // It never runs, so rows need no counts.
  make_plan(plan, state,
            {request.fetches, request.feeds, request.recipes, [](Draft&, const Demand&, const Request&) {}});
  outline.working_bytes = plan.working_bytes();
  return outline;
}

/// The marks at the two ends of a loop, which the library builds around the user's nodes.
inline bool is_loop_mark(const Node& node) {
  return node.op->role == Role::loop_entry || node.op->role == Role::loop_end;
}

inline bool is_loop_body(const Scope& scope) {
  return scope.parent && scope.parent->repeats && LoopParts::of(*scope.parent).body().get() == &scope;
}
inline bool is_branch(const Scope& scope) { return scope.guard && !is_loop_body(scope); }

/// The branches and loops around `scope`, outermost first. A loop is there once, as the scope of its variables.
inline std::vector<const Scope*> control_path(const Scope* scope) {
  std::vector<const Scope*> path;
  for (; scope != nullptr; scope = scope->parent.get()) {
    if (scope->repeats || is_branch(*scope)) path.insert(path.begin(), scope);
  }
  return path;
}

}  // namespace typeflow::detail::debugger
#endif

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

namespace typeflow {
namespace debug {

struct DotOptions {
  /// A scope this many levels deep is one box: "blocks.3" at 1, and "blocks.3.attention" at 2. By default, the depth is
  /// the greatest at which the picture has no more than `most_boxes`.
  std::optional<std::size_t> depth{};
  /// Of a run of equal blocks the first is drawn, and the rest are one box. A picture that is small enough without this
  /// shows them all, unless a depth is given.
  bool fold_equal_blocks = true;
  std::size_t most_boxes = 48;
};

}  // namespace debug

namespace detail::debugger {

/// What is drawn as one box: a Box of the picture, or several.
struct Fold {
  enum class Kind { single, scope, repeats, update };

  Kind kind = Kind::single;
  /// The scope that it stands for or, for repeated blocks, the one that they repeat.
  std::string subject{};
  /// The scope that it is drawn in, and the branch or loop.
  std::string frame{};
  const Scope* control = nullptr;
  std::vector<const Box*> boxes{};
  /// The repeated blocks.
  std::vector<std::string_view> blocks{};
  /// The folds that point to it. True for an arrow that goes back to the start of a loop.
  std::map<std::size_t, bool> sources{};
};

/// Makes few boxes of a large picture. Boxes that belong together stay apart if something else runs between them, or
/// the picture would show a cycle.
class Folding {
 public:
  explicit Folding(const Picture& picture) : boxes_(picture.boxes), locations_(nodes_in(picture)) {
    for (const Box& box : boxes_) {
      const Location& location = placed_.emplace_back(locations_.of(main_node(*box.unit.node, box.unit.fused)));
      most_levels_ = std::max(most_levels_, levels_of(location.scope).size());
      for (const Scope* control : control_path(box.unit.node->scope.get())) {
        std::string& shared = scope_of_control_.try_emplace(control, location.scope).first->second;
        shared.resize(shared_levels(shared, location.scope).size());
      }
    }
    for (const Node* node : locations_.nodes()) {
      const Location& location = locations_.of(*node);
      // An imported model's first block also has the transposition of its input.
      const bool only_moves =
          node->op->is_scaffolding() || node->op->role == Role::view || node->op->fuses_as == Fusing::indexing;
      if (location.pass != debug::Pass::forward || is_written_inline(*node) || only_moves) continue;
      equal_.add(location.scope, join({node->origin.op, describe(layout_of(*node))}));
    }
    equal_.compare();
    find_updates();
  }

  std::vector<Fold> folds(const debug::DotOptions& options) const {
    const bool repeats = options.fold_equal_blocks;
    if (options.depth) return fold({*options.depth, *options.depth, repeats});

    // The backward pass mirrors the forward one, so it gives way first.
    std::vector<Fold> best = fold({SIZE_MAX, SIZE_MAX, false});
    for (std::size_t depth = most_levels_ + 1; depth != 0; --depth) {
      for (const std::size_t backward : {depth, depth - 1}) {
        if (best.size() <= options.most_boxes) return best;
        std::vector<Fold> fewer = fold({depth, backward, repeats});
        const bool shows_too_little = fewer.size() < options.most_boxes / 8 && best.size() < 3 * options.most_boxes;
        if (shows_too_little && depth <= most_levels_) return best;
        if (fewer.size() < best.size()) best = std::move(fewer);
      }
    }
    return best;
  }

 private:
  static constexpr std::size_t most_assignment_boxes = 8;

  struct Depths {
    std::size_t forward;
    std::size_t backward;
    bool folds_repeats;
  };

  using Line = std::tuple<const Scope*, std::string_view, std::uint32_t>;

  static Line line_of(const Node& node) {
    return {node.scope.get(), node.origin.site.file_name(), node.origin.site.line()};
  }

  static Nodes nodes_in(const Picture& picture) {
    Nodes nodes;
    for (const Box& box : picture.boxes) nodes.push_back(box.unit.node);
    return nodes;
  }

  bool goes_back(std::size_t from, std::size_t to) const {
    const Node& node = *boxes_[to].unit.node;
    return node.op->role == Role::loop_variable && boxes_[from].unit.node->serial >= node.serial;
  }

  /// An update is the many assignments that one call built, as an optimizer does, with what is computed only for them.
  void find_updates() {
    const auto assigns = [](const Box& box) {
      return is_assignment(*box.unit.node) && !box.is_pruned && address_of(*box.unit.node).layer.empty();
    };
    std::map<Line, std::size_t> assignments;
    for (const Box& box : boxes_) assignments[line_of(*box.unit.node)] += assigns(box) ? 1U : 0U;

    updates_.resize(boxes_.size());
    std::vector<std::set<std::optional<Line>>> users(boxes_.size());
    for (std::size_t i = boxes_.size(); i-- != 0;) {
      const Node& node = *boxes_[i].unit.node;
      if (assigns(boxes_[i]) && assignments[line_of(node)] > most_assignment_boxes) {
        updates_[i] = line_of(node);
      } else if (users[i].size() == 1 && !stands_alone(boxes_[i]) && placed_[i].pass != debug::Pass::backward) {
        const std::optional<Line>& update = *users[i].begin();
        if (update == line_of(node) || placed_[i].pass == debug::Pass::update) updates_[i] = update;
      }
      for (const std::size_t source : boxes_[i].sources) users[source].insert(updates_[i]);
    }
  }

  static bool stands_alone(const Box& box) { return box.unit.is_fed || box.unit.node->op->needs_feed; }

  /// The fold that a box belongs in, with nothing in it yet.
  Fold wish_of(std::size_t index, Depths depths) const {
    const Location& location = placed_[index];
    Fold fold{.frame = location.frame(), .control = boxes_[index].unit.node->scope.get()};
    if (stands_alone(boxes_[index])) return fold;
    if (const auto& update = updates_[index]) return {.kind = Fold::Kind::update, .control = std::get<0>(*update)};

    const bool is_backward = location.pass == debug::Pass::backward;
    const std::size_t depth = is_backward ? depths.backward : depths.forward;
    std::string_view folded = first_levels(location.scope, depth);
    const auto repeat = depths.folds_repeats ? equal_.around(folded) : EqualBlocks::Repeat{};
    if (!repeat && levels_of(location.scope).size() < depth) return fold;

    if (repeat) folded = repeat.block;
    if (repeat) fold.blocks.push_back(repeat.block);
    fold.kind = repeat ? Fold::Kind::repeats : Fold::Kind::scope;
    fold.subject = repeat ? repeat.original : folded;
    fold.frame = folded.empty() ? "" : Location{std::string(outer_levels(folded)), location.pass}.frame();
    const std::vector<const Scope*> controls = control_path(fold.control);
    const auto inside = std::find_if(controls.begin(), controls.end(), [&](const Scope* control) {
      return scope_of_control_.at(control).starts_with(folded);
    });
    fold.control = inside == controls.begin() ? nullptr : *(inside - 1);
    return fold;
  }

  std::vector<Fold> fold(Depths depths) const {
    std::vector<std::set<std::size_t>> arrows(boxes_.size());
    for (std::size_t to = 0; to != boxes_.size(); ++to) {
      for (const std::size_t from : boxes_[to].sources) {
        if (!goes_back(from, to)) arrows[to].insert(from);
      }
    }
    Contraction graph(std::move(arrows));

    using Key =
        std::tuple<Fold::Kind, std::string, const Scope*, bool, std::optional<debug::Pass>, std::optional<Line>>;
    std::map<Key, std::vector<std::size_t>> leaders;
    std::vector<Fold> folds;
    std::vector<std::size_t> fold_of(boxes_.size());
    for (std::size_t i = 0; i != boxes_.size(); ++i) {
      Fold wish = wish_of(i, depths);
      if (wish.kind != Fold::Kind::single) {
        const auto pass = updates_[i] ? std::nullopt : std::optional(placed_[i].pass);
        auto& alike = leaders[{wish.kind, wish.subject, wish.control, boxes_[i].is_pruned, pass, updates_[i]}];
        if (std::none_of(alike.rbegin(), alike.rend(), [&](std::size_t leader) { return graph.merge(leader, i); }))
          alike.push_back(i);
      }
      fold_of[i] = graph.leader_of(i) == i ? folds.size() : fold_of[graph.leader_of(i)];
      Fold& fold = graph.leader_of(i) == i ? folds.emplace_back(wish) : folds[fold_of[i]];
      fold.boxes.push_back(&boxes_[i]);
      if (!wish.blocks.empty() && std::count(fold.blocks.begin(), fold.blocks.end(), wish.blocks[0]) == 0)
        fold.blocks.push_back(wish.blocks[0]);
    }

    for (Fold& fold : folds) {
      if (fold.blocks.size() != 1) continue;
      fold.kind = Fold::Kind::scope;  // Others run between it and its equals.
      fold.subject = fold.blocks[0];
    }
    for (std::size_t to = 0; to != boxes_.size(); ++to) {
      Fold& fold = folds[fold_of[to]];
      for (const std::size_t from : boxes_[to].sources) {
        if (fold_of[from] == fold_of[to] && fold.kind != Fold::Kind::single) continue;
        fold.sources.try_emplace(fold_of[from], true).first->second &= goes_back(from, to);
      }
    }
    return folds;
  }

  const std::vector<Box>& boxes_;
  Locations locations_;
  /// For each box: where it lies, and the update that it is part of.
  std::vector<Location> placed_;
  std::vector<std::optional<Line>> updates_;
  /// For each branch or loop: the scope that all its boxes share.
  std::map<const Scope*, std::string> scope_of_control_;
  EqualBlocks equal_;
  std::size_t most_levels_ = 0;
};

}  // namespace detail::debugger
}  // namespace typeflow

namespace typeflow::detail::debugger {

/// A frame around boxes: a name scope, a layer, a branch or a loop.
struct Cluster {
  /// Null for a name scope or a layer.
  const Scope* control = nullptr;
  std::string title{};
  std::vector<std::size_t> folds{};
  std::vector<Cluster> clusters{};

  /// Name scopes and control scopes nest in each other. A branch or a loop goes in the name scope of all its nodes.
  static Cluster around(const std::vector<Fold>& folds) {
    std::map<const Scope*, std::string_view> shared;
    for (const Fold& fold : folds) {
      for (const Scope* scope : control_path(fold.control)) {
        std::string_view& common = shared.try_emplace(scope, fold.frame).first->second;
        common = shared_levels(common, fold.frame);
      }
    }

    Cluster root;
    for (std::size_t i = 0; i < folds.size(); ++i) {
      Cluster* cluster = &root;
      std::size_t entered = 0;
      for (const Scope* scope : control_path(folds[i].control)) {
        cluster = &cluster->inside_names(shared[scope].substr(entered)).inside(scope, title_of(*scope));
        entered = shared[scope].size();
      }
      cluster->inside_names(std::string_view(folds[i].frame).substr(entered)).folds.push_back(i);
    }
    return root;
  }

 private:
  static std::string title_of(const Scope& scope) {
    if (scope.repeats) return scope.mirrors ? "loop, backwards" : "loop";
    return scope.when ? "if true" : "if false";
  }

  Cluster& inside(const Scope* scope, std::string_view name) {
    const auto found = std::find_if(clusters.begin(), clusters.end(), [&](const Cluster& cluster) {
      return cluster.control == scope && cluster.title == name;
    });
    return found != clusters.end() ? *found : clusters.emplace_back(Cluster{scope, std::string(name)});
  }

  Cluster& inside_names(std::string_view names) {
    if (names.empty()) return *this;
    const std::string_view level = first_level(names);
    return inside(nullptr, bare(level)).inside_names(names.substr(level.size()));
  }
};

}  // namespace typeflow::detail::debugger
// ---- typeflow/debug/quoting.hpp
#ifndef TYPEFLOW_DEBUG_QUOTING_HPP
#define TYPEFLOW_DEBUG_QUOTING_HPP

#include <cstddef>
#include <string>
#include <string_view>


// A name is any bytes, and must stay text in a picture or a trace.
namespace typeflow::detail::debugger {

/// The length of the UTF-8 character that `text` starts with, or zero if it starts with none.
constexpr std::size_t utf8_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U; };
  const unsigned lead = byte(0);
  const std::size_t length = lead < 0x80   ? 1
                             : lead < 0xc2 ? 0
                             : lead < 0xe0 ? 2
                             : lead < 0xf0 ? 3
                             : lead < 0xf5 ? 4
                                           : 0;
  // These bounds rule out long forms, surrogates, and whatever lies past U+10FFFF.
  const unsigned lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const unsigned highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  for (std::size_t i = 1; i < length; ++i) {
    if (byte(i) < (i == 1 ? lowest : 0x80) || byte(i) > (i == 1 ? highest : 0xbf)) return 0;
  }
  return length;
}

/// `text` with each ASCII character put through `spell`, and U+FFFD for what XML cannot take as a character.
inline std::string respelled(std::string_view text, std::string (*spell)(char)) {
  std::string result;
  while (!text.empty()) {
    const std::string_view character = text.substr(0, utf8_length(text));
    const bool is_invalid = character.empty() || character == "\xef\xbf\xbe" || character == "\xef\xbf\xbf";
    result += is_invalid              ? std::string("\xef\xbf\xbd")
              : character.size() == 1 ? spell(text[0])
                                      : std::string(character);
    text.remove_prefix(character.empty() ? 1 : character.size());
  }
  return result;
}

inline std::string json_string(std::string_view text) {
  return join({"\"",
               respelled(text,
                         [](char character) {
                           constexpr std::string_view hex = "0123456789abcdef";
                           const auto code = static_cast<unsigned char>(character);
                           if (code >= 0x20 && character != '"' && character != '\\') return std::string(1, character);
                           return join({"\\u00", hex.substr(code / 16U, 1), hex.substr(code % 16U, 1)});
                         }),
               "\""});
}

/// For one of Graphviz's HTML-like labels, in which a backslash still starts an escape. Long text is cut, since
/// Graphviz refuses a whole graph for one label that is too long.
inline std::string label_text(std::string_view text) {
  constexpr std::size_t longest = 200;
  if (text.size() > longest) return label_text(text.substr(0, longest - 3)) + "...";
  return respelled(text, [](char character) -> std::string {
    if (character == '\n') return "<br/>";
    if (character == '\\') return "\\\\";
    if (character < ' ' || character == '\x7f') return "\\" + escaped({&character, 1});
    const bool is_markup = std::string_view("&<>\"]").find(character) != std::string_view::npos;
    return is_markup ? join({"&#", Decimal(int{character}), ";"}) : std::string(1, character);
  });
}

}  // namespace typeflow::detail::debugger
#endif
// ---- typeflow/debug/statistics.hpp
#ifndef TYPEFLOW_DEBUG_STATISTICS_HPP
#define TYPEFLOW_DEBUG_STATISTICS_HPP

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <string>


namespace typeflow::detail::debugger {

/// Elements of any dtype that belong to someone else.
struct Elements {
  const Layout* layout;
  const void* data;

  double operator[](std::size_t index) const {
    return visit_dtype(layout->dtype,
                       [&]<class T>(T) { return static_cast<double>(static_cast<const T*>(data)[index]); });
  }

  NonFinite non_finite(std::size_t first, std::size_t count = 1) const {
    if (layout->dtype == Dtype::float32) return find_non_finite(static_cast<const float*>(data) + first, count);
    if (layout->dtype == Dtype::float64) return find_non_finite(static_cast<const double*>(data) + first, count);
    return {};
  }
  NonFinite non_finite() const { return non_finite(0, layout->size); }
};

/// Enough digits to tell what went wrong, and few enough to read.
inline std::string brief(double number, int digits = 4) {
  if (find_non_finite(&number, 1).nan) return "NaN";
  return join({Decimal(number, std::chars_format::general, digits)});
}

/// `1 element`, `2 elements`
inline std::string counted(std::size_t count, std::string_view noun) {
  return join({Decimal(count), " ", noun, count == 1 ? "" : "s"});
}

/// The first three are of the finite elements, and zero if there are none.
struct Statistics {
  double min = 0;
  double max = 0;
  double mean = 0;
  std::size_t finite = 0;
  std::size_t infs = 0;
  std::size_t nans = 0;

  static Statistics of(Elements elements) {
    return visit_dtype(elements.layout->dtype,
                       [&]<class T>(T) { return of(static_cast<const T*>(elements.data), elements.layout->size); });
  }

  /// `min 0, max 1, mean 0.25, 2 NaN`, or the value itself if there is just one.
  std::string text() const {
    if (finite == 1 && infs + nans == 0) return brief(min);
    std::string all =
        finite == 0 ? "no finite element" : join({"min ", brief(min), ", max ", brief(max), ", mean ", brief(mean)});
    if (infs != 0) append(all, {", ", Decimal(infs), " inf"});
    if (nans != 0) append(all, {", ", Decimal(nans), " NaN"});
    return all;
  }

 private:
  template <class T>
  static Statistics of(const T* first, std::size_t size) {
    Statistics found;
    long double sum = 0;
    for (const T* element = first; element != first + size; ++element) {
      if constexpr (std::floating_point<T>) {
        const NonFinite kind = find_non_finite(element, 1);
        if (kind.any()) {
          ++(kind.nan ? found.nans : found.infs);
          continue;
        }
      }
      const auto number = static_cast<double>(*element);
      found.min = found.finite == 0 ? number : std::min(found.min, number);
      found.max = found.finite == 0 ? number : std::max(found.max, number);
      sum += static_cast<long double>(number);
      ++found.finite;
    }
    if (found.finite != 0) found.mean = static_cast<double>(sum / static_cast<long double>(found.finite));
    return found;
  }
};

}  // namespace typeflow::detail::debugger
#endif

namespace typeflow {
namespace detail::debugger {

/// Writes a Picture in Graphviz's language. Users' text appears only in labels.
class Dot {
 public:
  static std::string of(const Picture& picture, const debug::DotOptions& options) {
    const Folding folding(picture);
    Dot dot(folding.folds(options));
    dot.write_cluster(Cluster::around(dot.folds_), "  ");
    dot.write_edges();
    if (picture.undrawn != 0) {
      append(dot.text_,
             {"  undrawn [label=\"and ", counted(picture.undrawn, "pruned node"), "\", ", pruned_style, "]\n"});
    }
    return std::move(dot.text_) + "}\n";
  }

 private:
  static constexpr std::size_t line_length = 36;
  static constexpr std::string_view pruned_style = R"(fillcolor=grey95, color=grey70, fontcolor=grey55)";

  explicit Dot(std::vector<Fold> folds) : folds_(std::move(folds)) {}

  static std::string_view style_of(const Fold& fold) {
    const Box& box = *fold.boxes.back();
    const Node& node = *box.unit.node;
    if (box.is_pruned) return pruned_style;
    if (fold.kind == Fold::Kind::repeats) return R"(fillcolor="#ebe6fa", color="#7a6bb5", shape=box3d, style=filled)";
    if (fold.kind == Fold::Kind::scope && !is_assignment(node)) return R"(fillcolor="#ebe6fa", color="#7a6bb5")";
    if (box.unit.is_fed) return R"(fillcolor="#dcf1d8", color="#4f9545")";
    if (node.op->is_action || fold.kind == Fold::Kind::update) return R"(fillcolor="#ffe8c7", color="#d0861c")";
    if (!box.unit.fused.empty()) return R"(fillcolor="#d9e8fb", color="#4678b8")";
    return R"(fillcolor=white, color="#555555")";
  }

  /// `name`, less the scope that its frame already shows.
  static std::string_view within(std::string_view frame, std::string_view name) {
    return name.substr(name.starts_with(frame) && name != frame ? frame.size() : 0);
  }

  static std::string inline_text(const Node& operand, std::string_view frame) {
    const Node& node = subject_of(operand);
    if (frame.starts_with(gradients_scope)) frame.remove_prefix(gradients_scope.size());
    if (is_variable(node)) return join({within(frame, full_name(node.origin)), " ", shape_text(node)});
    return brief(Elements{&layout_of(node), node.as<ConstantValue>().bytes.data()}[0]);
  }

  /// `matmul(kernel [4,8])`
  static std::string operation_text(const Node& node, std::string_view frame) {
    if (is_written_inline(node)) return inline_text(node, frame);
    std::string operands;
    for (const NodePtr& input : node.inputs) {
      const Node& operand = before_reshaping(*input);
      if (is_written_inline(operand)) append(operands, {operands.empty() ? "(" : ", ", inline_text(operand, frame)});
    }
    return join({node.origin.op, operands, operands.empty() ? "" : ")"});
  }

  static Nodes nodes_of(const Box& box) {
    Nodes nodes = box.unit.fused;
    nodes.push_back(box.unit.node);
    return nodes;
  }

  /// Graphviz refuses an element with nothing in it.
  static std::string bold_line(std::string_view text) {
    return join({"<b>", text.empty() ? " " : label_text(text), "</b><br/>"});
  }

  static std::string small_line(std::string_view text) {
    return join({"<br/><font point-size=\"9\">", label_text(text), "</font>"});
  }

  /// The operations in the order they were built, and the shape.
  static std::string kernel_text(const Box& box, std::string_view frame) {
    std::string text;
    std::size_t column = 0;
    for (const Node* node : nodes_of(box)) {
      const std::string operation = operation_text(*node, frame);
      const bool wraps = column != 0 && column + operation.size() > line_length;
      append(text, {text.empty() ? "" : wraps ? ",<br/>" : ", ", label_text(operation)});
      column = (wraps ? 0 : column) + operation.size() + 2;
    }
    return has_value(*box.unit.node) ? text + small_line(describe(layout_of(*box.unit.node))) : text;
  }

  /// A name that spells out its scope, as an imported model's do, is given by its last part.
  static std::string names_text(const Box& box, std::string_view frame) {
    std::string text;
    for (const Node* node : nodes_of(box)) {
      for (const std::string& name : is_variable(*node) ? std::vector<std::string>() : names_of(*node)) {
        const std::string_view inner = within(frame, name);
        const bool is_spelt = inner.starts_with('/') && !inner.ends_with('/');
        text += bold_line(is_spelt ? inner.substr(inner.rfind('/') + 1) : inner);
      }
    }
    return text;
  }

  /// What a fold holds: its one kernel, or else how many. A forward pass also has its parameters and its last shape.
  static std::string contents_text(const Fold& fold) {
    if (fold.boxes.size() == 1) return kernel_text(*fold.boxes[0], fold.subject);
    std::size_t kernels = 0;
    std::size_t parameters = 0;
    NodeSet variables;
    for (const Box* box : fold.boxes) {
      kernels += box->unit.has_steps ? 1 : 0;
      for (const Node* input : box->unit.inputs) {
        const Node* const variable = variable_behind(*input);
        if (variable != nullptr && variables.insert(variable).second) parameters += layout_of(*variable).size;
      }
    }
    const Node& last = *fold.boxes.back()->unit.node;
    if (is_assignment(last)) return "updated by " + counted(kernels, "kernel");
    if (is_gradient(last) || !has_value(last)) return counted(kernels, "kernel");
    return join({counted(kernels, "kernel"), parameters == 0 ? "" : ", " + grouped(parameters) + " parameters",
                 small_line(describe(layout_of(last)))});
  }

  static std::string label_of(const Fold& fold) {
    const Box& first = *fold.boxes.front();
    const std::size_t outer = outer_levels(fold.subject).size();
    const std::string_view own = std::string_view(fold.subject).substr(outer);
    switch (fold.kind) {
      case Fold::Kind::single:
        return names_text(first, fold.frame) + kernel_text(first, fold.frame);
      case Fold::Kind::scope:
        return bold_line(!own.empty()                    ? bare(own)
                         : is_gradient(*first.unit.node) ? "gradients"
                                                         : "graph") +
               contents_text(fold);
      case Fold::Kind::repeats: {
        const auto [low, high] = std::minmax_element(fold.blocks.begin(), fold.blocks.end(), [](auto a, auto b) {
          return std::pair(a.size(), a) < std::pair(b.size(), b);
        });
        return join({bold_line(blocks_text(low->substr(outer), high->substr(outer))), Decimal(fold.blocks.size()),
                     " more like ", label_text(bare(own)), "<br/>", contents_text(fold)});
      }
      case Fold::Kind::update:
        break;
    }
    const auto assigns = [](const Box* box) { return is_assignment(*box->unit.node); };
    const auto count = static_cast<std::size_t>(std::count_if(fold.boxes.begin(), fold.boxes.end(), assigns));
    return count == 0 ? contents_text(fold) : counted(count, "assignment");
  }

  void write_cluster(const Cluster& cluster, const std::string& indent) {
    for (const std::size_t index : cluster.folds) {
      const Fold& fold = folds_[index];
      const bool is_fetched =
          std::any_of(fold.boxes.begin(), fold.boxes.end(), [](const Box* box) { return box->is_fetched; });
      append(text_, {indent, "n", Decimal(index), " [label=<", label_of(fold), ">, ", style_of(fold),
                     is_fetched ? ", penwidth=2.5]\n" : "]\n"});
    }
    for (const Cluster& inner : cluster.clusters) {
      append(text_, {indent, "subgraph cluster_", Decimal(clusters_++), " {\n", indent, "  graph [label=<",
                     label_text(inner.title), " >, ",
                     inner.control == nullptr ? R"(style=rounded, color="#9a8fc4", fontcolor="#5b4d94")"
                                              : R"(style="rounded,dashed", color="#777777", labeljust=r)",
                     "]\n"});
      write_cluster(inner, indent + "  ");
      append(text_, {indent, "}\n"});
    }
  }

  void write_edges() {
    for (std::size_t to = 0; to < folds_.size(); ++to) {
      const Box& box = *folds_[to].boxes.back();
      for (const auto& [from, goes_back] : folds_[to].sources) {
        const Box& source = *folds_[from].boxes.back();
        const Node& node = *source.unit.node;
        const bool is_kept_for_gradient = !is_gradient(node) && is_gradient(*box.unit.node);
        const bool is_update = folds_[to].kind == Fold::Kind::update;
        append(text_, {"  n", Decimal(from), " -> n", Decimal(to),
                       box.is_pruned || source.is_pruned ? " [color=grey75]"
                       : goes_back                       ? " [constraint=false, style=dashed]"
                       : is_kept_for_gradient            ? R"( [color="#b9c7dc", weight=0])"
                       : is_update                       ? R"( [color="#e3c08a", weight=0])"
                       : !has_value(node)                ? " [style=dotted]"
                                                         : "",
                       "\n"});
      }
    }
  }

  std::vector<Fold> folds_;
  std::size_t clusters_ = 0;
  std::string text_ = R"(digraph typeflow {
  graph [fontname=Helvetica, fontsize=11, labeljust=l, nodesep=0.25, ranksep=0.28, newrank=true]
  node [fontname=Helvetica, fontsize=11, shape=box, style="filled,rounded", height=0.3, margin="0.12,0.05"]
  edge [color="#555555", arrowsize=0.6]
)";
};

}  // namespace detail::debugger

namespace debug {

/// The plan for these arguments of `Session::run`, for Graphviz: a box for each kernel, frames for scopes, and what is
/// pruned in grey. A large graph is folded. It runs nothing, and placeholders need no feeds.
template <detail::run_argument... Arguments>
  requires(detail::FetchedBy<Arguments...>::size != 0)
std::string to_dot(const DotOptions& options, const Arguments&... arguments) {
  const auto outline = detail::debugger::Outline::of(arguments...);
  return detail::debugger::Dot::of(detail::debugger::Picture(outline), options);
}

template <detail::run_argument... Arguments>
  requires(detail::FetchedBy<Arguments...>::size != 0)
std::string to_dot(const Arguments&... arguments) {
  return to_dot({}, arguments...);
}

}  // namespace debug
}  // namespace typeflow
// ---- typeflow/debug/dump.hpp

#include <cstddef>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

// ---- typeflow/debug/comparison.hpp

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

// ---- typeflow/debug/value.hpp

#include <cstddef>
#include <cstdint>
#include <memory>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>


namespace typeflow::debug {

/// What a named node held at one point of a run. It owns its elements, so it can be kept.
class Value {
 public:
  /// For the library.
  Value(std::string name, const detail::Node& node, detail::debugger::Elements seen,
        std::vector<std::int64_t> iteration)
      : name_(std::move(name)),
        node_(node.shared_from_this()),
        layout_(std::make_shared<detail::LiveLayout>(*seen.layout)),
        bytes_(std::make_shared<detail::AlignedBytes>(seen.data, layout().bytes)),
        statistics_(detail::debugger::Statistics::of(elements_of(*this))),
        iteration_(std::move(iteration)) {}

  /// With its scopes, as in "encoder/hidden".
  const std::string& name() const { return name_; }
  /// The operation that made it, and its line.
  std::string_view op() const { return node_->origin.op; }
  std::string_view file() const { return node_->origin.site.file_name(); }
  std::uint32_t line() const { return node_->origin.site.line(); }
  /// Of each loop around it, outermost first, counted from zero. A gradient has that of the forward loop.
  const std::vector<std::int64_t>& iteration() const { return iteration_; }

  /// Such as "float32".
  std::string_view dtype() const { return detail::name_of(layout().dtype); }
  std::vector<std::size_t> shape() const { return {layout().extents, layout().extents + layout().rank}; }
  std::size_t size() const { return layout().size; }

  /// Of the finite elements, and zero if there are none.
  double min() const { return statistics_.min; }
  double max() const { return statistics_.max; }
  double mean() const { return statistics_.mean; }

  std::size_t inf_count() const { return statistics_.infs; }
  std::size_t nan_count() const { return statistics_.nans; }
  std::size_t bad_count() const { return inf_count() + nan_count(); }

  /// An element of any dtype, by its place in row-major order.
  double operator[](std::size_t index) const {
    if (index >= size()) refuse({"has no element ", detail::Decimal(index)});
    return elements_of(*this)[index];
  }

  /// The elements, row-major, for as long as this Value or a copy of it lives.
  template <typeflow::dtype T>
  std::span<const T> elements() const {
    if (detail::dtype_code<T> != layout().dtype) refuse({"cannot be read as ", detail::name_of(detail::dtype_code<T>)});
    return {static_cast<const T*>(bytes_->data()), size()};
  }

  /// A line with the name, shape and statistics, and then the elements as `tf::print` shows them.
  friend std::ostream& operator<<(std::ostream& stream, const Value& value) {
    std::string text = value.name_;
    for (const std::int64_t& index : value.iteration_)
      detail::append(text, {&index == value.iteration_.data() ? ", iteration " : ",", detail::Decimal(index)});
    detail::append(text, {": ", detail::describe(value.layout()), " "});
    if (value.layout().rank != 0) detail::append(text, {value.statistics_.text(), "\n"});
    detail::EdgesText::write(text, value.layout(), value.bytes_->data(), 3);
    return stream << text << '\n';
  }

  /// For the library.
  friend const detail::Node& node_of(const Value& value) { return *value.node_; }
  friend detail::debugger::Elements elements_of(const Value& value) { return {&value.layout(), value.bytes_->data()}; }

 private:
  const detail::Layout& layout() const { return *layout_; }

  [[noreturn]] void refuse(detail::Pieces cause) const {
    detail::fail({"the value \"", name_, "\" is ", detail::describe(layout()), ", and ", detail::join(cause)});
  }

  std::string name_;
  std::shared_ptr<const detail::Node> node_;
  std::shared_ptr<const detail::LiveLayout> layout_;
  std::shared_ptr<const detail::AlignedBytes> bytes_;
  detail::debugger::Statistics statistics_;
  std::vector<std::int64_t> iteration_;
};

}  // namespace typeflow::debug

namespace typeflow {
namespace debug {

/// As for NumPy's `isclose`, a float agrees if `|ours - theirs| <= atol + rtol * |theirs|`. Integers must be equal.
struct Tolerance {
  double rtol = 1e-4;
  double atol = 1e-5;
};

/// A value that is not the one in the file.
struct Divergence {
  /// Its key in the file, and the node's operation, name and line.
  std::string key;
  std::string node;
  /// How it differs, in words.
  std::string how;
  /// The element that differs most, by its place in row-major order. All four are zero if the shapes differ.
  std::size_t element = 0;
  double ours = 0;
  double theirs = 0;
  std::size_t differing_elements = 0;
};

/// Each list of keys but the last is in the order of the run.
struct Comparison {
  std::vector<std::string> agreeing;
  std::vector<Divergence> diverging;
  std::vector<std::string> only_in_run;
  std::vector<std::string> only_in_file;

  bool agrees() const { return diverging.empty(); }

  friend std::ostream& operator<<(std::ostream& stream, const Comparison& comparison) {
    std::vector<std::string> later;
    for (const Divergence& divergence : comparison.diverging) {
      if (&divergence != comparison.diverging.data()) later.push_back(divergence.key);
    }
    if (comparison.agrees()) {
      stream << "No value diverges.\n";
    } else {
      stream << "The first to diverge is " << comparison.diverging[0].node << ":\n  " << comparison.diverging[0].how
             << '\n';
    }
    return stream << listed("Agree", comparison.agreeing) << listed("Diverge later", later)
                  << listed("Only in the run", comparison.only_in_run)
                  << listed("Only in the file", comparison.only_in_file);
  }

 private:
  static std::string listed(std::string_view heading, const std::vector<std::string>& keys) {
    constexpr std::size_t most_shown = 12;
    if (keys.empty()) return {};
    std::string text(heading);
    for (std::size_t i = 0; i < std::min(keys.size(), most_shown); ++i)
      detail::append(text, {i == 0 ? ": " : ", ", keys[i]});
    if (keys.size() > most_shown) detail::append(text, {", and ", detail::Decimal(keys.size() - most_shown), " more"});
    return text + '\n';
  }
};

}  // namespace debug

namespace detail::debugger {

/// Compares two tensors of any dtypes, element by element.
class Difference {
 public:
  Difference(Elements ours, Elements theirs, debug::Tolerance tolerance)
      : ours_(ours), theirs_(theirs), tolerance_(tolerance) {}

  /// With no key and no node yet.
  std::optional<debug::Divergence> find() const {
    const Layout& layout = *ours_.layout;
    const char* const hint = is_transpose() ? "; it is the transpose of the file's" : "";
    if (!std::equal(layout.extents, layout.extents + layout.rank, theirs_.layout->extents,
                    theirs_.layout->extents + theirs_.layout->rank)) {
      return {{.key{},
               .node{},
               .how = join({"it is ", describe(layout), ", but the file's is ", describe(*theirs_.layout), hint})}};
    }

    debug::Divergence found;
    for (std::size_t i = 0; i < layout.size; ++i) {
      if (agrees(i, i)) continue;
      if (found.differing_elements++ == 0 || is_worse(i, found.element)) found.element = i;
    }
    if (found.differing_elements == 0) return std::nullopt;
    found.ours = ours_[found.element];
    found.theirs = theirs_[found.element];
    found.how = join({Decimal(found.differing_elements), " of ", counted(layout.size, "element"),
                      found.differing_elements == 1 ? " differs" : " differ", ", by up to ", brief(gap(found.element)),
                      " at ", index_text(layout, found.element), ": ", text_of(ours_, found.element), " here and ",
                      text_of(theirs_, found.element), " in the file", hint});
    return found;
  }

 private:
  static bool is_float(Elements elements) {
    return elements.layout->dtype == Dtype::float32 || elements.layout->dtype == Dtype::float64;
  }

  /// A double cannot hold every int64.
  static std::int64_t integer_at(Elements elements, std::size_t i) {
    return elements.layout->dtype == Dtype::int64 ? static_cast<const std::int64_t*>(elements.data)[i]
                                                  : static_cast<std::int64_t>(elements[i]);
  }

  static std::string text_of(Elements elements, std::size_t i) {
    return is_float(elements) ? brief(elements[i], 5) : join({Decimal(integer_at(elements, i))});
  }

  bool agrees(std::size_t our, std::size_t their) const {
    if (!is_float(ours_) && !is_float(theirs_)) return integer_at(ours_, our) == integer_at(theirs_, their);
    const NonFinite a = ours_.non_finite(our);
    const NonFinite b = theirs_.non_finite(their);
    if (a.any() || b.any()) return (a.nan && b.nan) || (a.inf && b.inf && (ours_[our] < 0) == (theirs_[their] < 0));
    return std::abs(ours_[our] - theirs_[their]) <= tolerance_.atol + tolerance_.rtol * std::abs(theirs_[their]);
  }

  double gap(std::size_t i) const { return std::abs(ours_[i] - theirs_[i]); }
  bool is_finite(std::size_t i) const { return !ours_.non_finite(i).any() && !theirs_.non_finite(i).any(); }
  bool is_worse(std::size_t i, std::size_t than) const {
    return is_finite(than) && (!is_finite(i) || gap(i) > gap(than));
  }

  bool is_transpose() const {
    if (ours_.layout->rank != 2 || theirs_.layout->rank != 2) return false;
    const std::size_t rows = ours_.layout->extents[0];
    const std::size_t columns = ours_.layout->extents[1];
    if (theirs_.layout->extents[0] != columns || theirs_.layout->extents[1] != rows) return false;
    for (std::size_t i = 0; i < ours_.layout->size; ++i) {
      if (!agrees(i, i % columns * rows + i / columns)) return false;
    }
    return true;
  }

  Elements ours_;
  Elements theirs_;
  debug::Tolerance tolerance_;
};

}  // namespace detail::debugger
}  // namespace typeflow
// ---- typeflow/debug/session.hpp

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// ---- typeflow/debug/probing.hpp

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

// ---- typeflow/debug/gradient_sum.hpp

#include <algorithm>
#include <cstddef>
#include <vector>

// ---- typeflow/debug/probe.hpp

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

// ---- typeflow/debug/blame.hpp

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

// ---- typeflow/debug/suspect.hpp

#include <cstddef>
#include <optional>
#include <vector>

// ---- typeflow/debug/iterations.hpp

#include <cstdint>
#include <map>
#include <string>
#include <vector>


namespace typeflow::detail::debugger {

/// Which iteration one loop of a plan is in. A backward loop counts down, through the iterations that it mirrors.
struct LoopCounter {
  const Scope* head = nullptr;
  const LoopCounter* outer = nullptr;
  std::int64_t iteration = 0;
  /// Of a forward loop: the loops that retrace it. Of those: how long each of its runs was that is still to come.
  std::vector<LoopCounter*> backward;
  std::vector<std::int64_t> lengths;

  bool is_backward() const { return head->mirrors != nullptr; }
};

/// The counters of a plan's loops, and the steps that move them.
class Iterations {
 public:
  /// The counter of the innermost loop around `scope`, or null.
  LoopCounter* counter_for(Draft& draft, const Scope* scope) {
    while (scope != nullptr && !scope->repeats) scope = scope->parent.get();
    if (scope == nullptr) return nullptr;
    const auto [place, is_new] = counters_.try_emplace(scope);
    LoopCounter& counter = place->second;
    if (!is_new) return &counter;

    counter.head = scope;
    counter.outer = counter_for(draft, scope->parent.get());
    if (counter.is_backward()) counter_for(draft, scope->mirrors.get())->backward.push_back(&counter);
    const LoopParts loop = LoopParts::of(*scope);
    Task& end = *draft.task_of(loop.end());
    draft.emit_first(*draft.task_of(*loop.entry()), &enter).step.arguments.context = &counter;
    DraftStep& step = draft.emit_first(end, &advance);
    step.scope = loop.body().get();
    step.step.arguments.context = &counter;
    draft.emit(end, &leave).step.arguments.context = &counter;
    return &counter;
  }

  /// A run that failed may have left lengths behind.
  void restart() {
    for (auto& [head, counter] : counters_) counter.lengths.clear();
  }

  /// Outermost first.
  static std::vector<std::int64_t> of(const LoopCounter* innermost) {
    std::vector<std::int64_t> iterations;
    for (const LoopCounter* loop = innermost; loop != nullptr; loop = loop->outer)
      iterations.insert(iterations.begin(), loop->iteration);
    return iterations;
  }

  /// `, in iteration 3 of the loop at model.cpp:12`, for each loop from the innermost.
  static std::string text(const LoopCounter* innermost) {
    std::string all;
    for (const LoopCounter* loop = innermost; loop != nullptr; loop = loop->outer) {
      const Site& site = LoopParts::of(*loop->head).entry()->origin.site;
      append(all, {loop->is_backward() ? ", going back through iteration " : ", in iteration ",
                   Decimal(loop->iteration), " of the loop at ", site.file_name(), ":", Decimal(site.line())});
    }
    return all;
  }

 private:
  static LoopCounter& counter_in(const Arguments& arguments) { return *static_cast<LoopCounter*>(arguments.context); }

  static void enter(const Arguments& arguments) {
    LoopCounter& counter = counter_in(arguments);
    counter.iteration = 0;
    if (counter.lengths.empty()) return;
    counter.iteration = counter.lengths.back() - 1;
    counter.lengths.pop_back();
  }

  static void advance(const Arguments& arguments) {
    LoopCounter& counter = counter_in(arguments);
    counter.iteration += counter.is_backward() ? -1 : 1;
  }

  static void leave(const Arguments& arguments) {
    const LoopCounter& counter = counter_in(arguments);
    for (LoopCounter* backward : counter.backward) backward->lengths.push_back(counter.iteration);
  }

  std::map<const Scope*, LoopCounter> counters_;
};

}  // namespace typeflow::detail::debugger

namespace typeflow::detail::debugger {

/// A node's value, as a step sees it.
struct Seen {
  const Node* node;
  Elements elements;
};

/// Where a node's numbers come from. A `cond`, a view or a sum of gradients has no kernel, and passes them on.
enum class Source { computed, passed_on, constant, feed, variable };

/// A node that has just run, and may have made an inf or a NaN.
///
/// It makes a NaN if no input holds one, and an inf if every input is finite. So an inf that is meant, as in a constant
/// mask, flows on freely, and the run still stops if that later turns into a NaN.
struct Suspect {
  Seen output;
  Source source;
  /// For a computed node: the tensors that its kernel read.
  std::vector<Seen> inputs;
  /// Each element comes from the same element of its inputs.
  bool is_elementwise;
  bool is_allowed;
  const LoopCounter* loop;

  /// The element of `input` that is broadcast to element `element` of the output.
  std::size_t source_element(const Layout& input, std::size_t element) const {
    const Layout& whole = *output.elements.layout;
    std::size_t place = 0;
    std::size_t stride = 1;
    for (std::size_t back = 1; back <= input.rank; ++back) {
      const std::size_t extent = input.extents[input.rank - back];
      place += element % whole.extents[whole.rank - back] % extent * stride;
      element /= whole.extents[whole.rank - back];
      stride *= extent;
    }
    return place;
  }

  /// The first element that it is to blame for. `meant` is what the run has let through so far.
  std::optional<std::size_t> first_fault(NonFinite meant) const {
    if (is_allowed) return std::nullopt;
    const NonFinite anywhere = source == Source::passed_on ? meant : given(std::nullopt);
    for (std::size_t element = 0; element < output.elements.layout->size; ++element) {
      const NonFinite found = output.elements.non_finite(element);
      if (!found.any()) continue;
      const NonFinite excuse = is_elementwise ? given(element) : anywhere;
      if (found.nan ? !excuse.nan : !excuse.any()) return element;
    }
    return std::nullopt;
  }

 private:
  /// What came in to one element or, with none named, to any. An inf in a constant is taken to be meant.
  NonFinite given(std::optional<std::size_t> element) const {
    NonFinite all{.inf = source == Source::constant};
    for (const auto& [node, input] : inputs) {
      const NonFinite found = element ? input.non_finite(source_element(*input.layout, *element)) : input.non_finite();
      all = {all.inf || found.inf, all.nan || found.nan};
    }
    return all;
  }
};

}  // namespace typeflow::detail::debugger

namespace typeflow::detail::debugger {

/// Sees each node of a plan as it runs, and fails the run at the one that is to blame for an inf or a NaN.
class Blame {
 public:
  /// Each node that will be checked, in order.
  void expect(const Node& node) { nodes_.push_back(&node); }

  void restart() { meant_ = {}; }

  void check(const Suspect& suspect) {
    const Statistics statistics = Statistics::of(suspect.output.elements);
    latest_[suspect.output.node] = {statistics, suspect.source};
    if (statistics.infs + statistics.nans == 0) return;
    if (const auto element = suspect.first_fault(meant_)) fail({accusation(suspect, *element)});
    meant_ = {meant_.inf || statistics.infs != 0, meant_.nan || statistics.nans != 0};
  }

 private:
  struct Latest {
    Statistics statistics;
    Source source;
  };

  static constexpr std::size_t levels_shown = 3;
  static constexpr std::size_t most_shown = 8;

  static std::string element_text(Elements elements, std::size_t element) {
    const Layout& layout = *elements.layout;
    return join({brief(elements[element]), layout.rank == 0 ? "" : join({" at ", index_text(layout, element)})});
  }

  std::string summary(const Node& node) const {
    return join({describe(layout_of(node)), " ", latest_.at(&node).statistics.text()});
  }

  std::string accusation(const Suspect& suspect, std::size_t element) const {
    const auto& [node, output] = suspect.output;
    const bool is_made = suspect.source == Source::computed || suspect.source == Source::passed_on;
    const std::string_view verb = is_made ? "made" : suspect.source == Source::feed ? "was fed" : "holds";
    std::string text =
        join({mention(*node), ": it ", verb, " ", element_text(output, element), Iterations::text(suspect.loop)});
    if (output.layout->size > 1) append(text, {"\n  its value is ", summary(*node)});
    if (!is_made) return text + "\n  if that is meant, name it in the option .allow of the debug::Session";

    if (const Node* const call = next_call(*node))
      append(text, {"\n  an operator takes an operand's line; this one goes into ", mention(*call)});
    NodeSet shown;
    for (const auto& [input, elements] : suspect.inputs) {
      append(text,
             {"\n  from ", mention(*input), ": ", describe(*elements.layout), " ", Statistics::of(elements).text()});
      if (suspect.is_elementwise && elements.layout->size > 1)
        append(text, {"; here ", element_text(elements, suspect.source_element(*elements.layout, element))});
      shown.insert(&subject_of(*input));
      append_inputs(text, *input, *node, 2, shown);
    }
    if (suspect.inputs.empty()) append_inputs(text, *node, *node, 1, shown);
    append_sources(text, *node, shown);
    return text;
  }

  /// For an operator: the first node after it that uses it and has a line of its own.
  const Node* next_call(const Node& culprit) const {
    if (culprit.origin.has_own_site || is_named(culprit)) return nullptr;
    NodeSet tainted{&culprit};
    for (const Node* node : nodes_) {
      const auto is_tainted = [&](const NodePtr& input) { return tainted.contains(input.get()); };
      if (std::none_of(node->inputs.begin(), node->inputs.end(), is_tainted)) continue;
      if (node->origin.has_own_site || is_named(*node)) return node;
      tainted.insert(node);
    }
    return nullptr;
  }

  /// Only in a scope around the culprit's is a node's latest value sure to be the one that led to it.
  void append_inputs(std::string& text, const Node& user, const Node& culprit, std::size_t level,
                     NodeSet& shown) const {
    if (level > levels_shown || user.op->role == Role::loop_variable || comes_from(user, Source::feed)) return;
    for (const Node* input : inputs_of(user)) {
      if (!latest_.contains(input) || !encloses(input->scope.get(), culprit.scope.get())) continue;
      if (shown.size() >= most_shown || !shown.insert(&subject_of(*input)).second) continue;
      append(text, {"\n", std::string(2 * level, ' '), "from ", mention(*input), ": ", summary(*input)});
      append_inputs(text, *input, culprit, level + 1, shown);
    }
  }

  /// The feeds and variables further up, the latest first.
  void append_sources(std::string& text, const Node& culprit, NodeSet& shown) const {
    const Nodes above = with_ancestors({&culprit}, [](const Node&) { return false; });
    std::size_t count = 0;
    for (auto place = above.rbegin(); place != above.rend() && count < most_shown; ++place) {
      const Node& node = **place;
      if (!comes_from(node, Source::feed) && !comes_from(node, Source::variable)) continue;
      if (!shown.insert(&subject_of(node)).second) continue;
      append(text, {"\n  further up, from ", mention(node), ": ", summary(node)});
      ++count;
    }
  }

  bool comes_from(const Node& node, Source source) const {
    const auto found = latest_.find(&node);
    return found != latest_.end() && found->second.source == source;
  }

  Nodes nodes_;
  std::unordered_map<const Node*, Latest> latest_;
  NonFinite meant_;
};

}  // namespace typeflow::detail::debugger
// ---- typeflow/debug/listeners.hpp

#include <algorithm>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>


namespace typeflow::debug {

struct SessionOptions {
  /// Fail the run at the first operation that makes an inf or a NaN, or the first feed or variable that holds one.
  bool stop_on_inf_or_nan = false;
  /// Names or patterns of nodes, feeds and variables in which those are meant, such as a mask.
  std::vector<std::string> allow{};
  /// As for a `tf::Session`.
  bool keep_subnormals = false;
};

/// A debug::Session calls this before each node, and it does nothing: `break typeflow::debug::before_node`.
[[gnu::noinline]] inline void before_node(const char* op, const char* name, const char* file, unsigned line) {
  asm volatile("" : : "r"(op), "r"(name), "r"(file), "r"(line) : "memory");
}

}  // namespace typeflow::debug

namespace typeflow::detail::debugger {

struct Watch {
  std::string pattern;
  std::function<void(const debug::Value&)> callback;
  bool has_seen = false;
};

/// All that a debug::Session has been asked to do. Plans look here as they run, so a later watch reaches them too.
struct Listeners {
  debug::SessionOptions options;
  /// A list, so that a callback can add to it.
  std::list<Watch> watches{};
  std::shared_ptr<std::function<void(std::string_view)>> before_each_node{};
  /// Takes every named value, while a run is recorded.
  std::vector<debug::Value>* recording = nullptr;

  bool is_watched(std::string_view name) const {
    return std::any_of(watches.begin(), watches.end(),
                       [&](const Watch& watch) { return matches(watch.pattern, name); });
  }

  bool wants(std::string_view name) const { return recording != nullptr || is_watched(name); }

  bool allows(std::string_view name) const {
    return std::any_of(options.allow.begin(), options.allow.end(),
                       [&](const std::string& pattern) { return matches(pattern, name); });
  }

  /// A watch that has just seen the value under the name `shown_as` does not see it again.
  void show(const debug::Value& value, std::string_view shown_as) {
    if (recording != nullptr) recording->push_back(value);
    for (Watch& watch : watches) {
      if (!matches(watch.pattern, value.name()) || (!shown_as.empty() && matches(watch.pattern, shown_as))) continue;
      watch.has_seen = true;
      watch.callback(value);
    }
  }
};

}  // namespace typeflow::detail::debugger

namespace typeflow::detail::debugger {

using NameSet = std::set<std::string>;

/// Looks at one node of a plan, in a step before its own and a step after.
class Probe {
 public:
  /// `taken` are the names that the plan's nodes were given.
  Probe(Plan& plan, Listeners& listeners, Blame& blame, const Task& task, const LoopCounter* loop, const NameSet& taken)
      : plan_(plan),
        listeners_(listeners),
        blame_(blame),
        node_(*task.node),
        op_(node_.origin.op),
        taken_(taken),
        names_(all_names(node_)),
        hidden_(fused_into(task)),
        suspect_{.output = {&node_, {&task.live_layout(), nullptr}},
                 .source = source_of(task),
                 .inputs = {},
                 .is_elementwise = node_.op->fuses_as == Fusing::elementwise && hidden_.empty(),
                 .is_allowed = is_allowed(node_),
                 .loop = loop} {
    blame.expect(node_);
  }

  /// Whether the step after should be given the node's operands, with `add_input` called for each.
  bool needs_inputs() const { return listeners_.options.stop_on_inf_or_nan && suspect_.source == Source::computed; }
  void add_input(const Task& input) { suspect_.inputs.push_back({input.node, {&input.live_layout(), nullptr}}); }

  // Kernels, whose context is the probe.

  static void before(const Arguments& arguments) {
    const Probe& probe = *static_cast<const Probe*>(arguments.context);
    // A direct call could go to a clone of the function, which a breakpoint would miss.
    auto* const volatile breakpoint = &debug::before_node;
    const Site& site = probe.node_.origin.site;
    breakpoint(probe.op_.c_str(), probe.names_.empty() ? "" : probe.names_[0].text.c_str(), site.file_name(),
               site.line());
    if (const auto callback = probe.listeners_.before_each_node) {  // Held, since it may replace itself.
      const Interruption interruption(probe.plan_);
      (*callback)(mention(probe.node_));
    }
    probe.refuse_hidden_names();
  }

  /// Its operands are the node's value, and then its inputs.
  static void after(const Arguments& arguments) {
    Probe& probe = *static_cast<Probe*>(arguments.context);
    probe.show(arguments.get<const void>(0));
    if (probe.listeners_.options.stop_on_inf_or_nan) probe.check(arguments);
  }

  bool is_wanted() const {
    return std::any_of(names_.begin(), names_.end(), [&](const Name& name) { return listeners_.wants(name.text); });
  }

  void show(const void* data) const {
    for (const auto& [name, stands_for] : names_) {
      if (!listeners_.wants(name)) continue;
      const Interruption interruption(plan_);
      listeners_.show({name, node_, {suspect_.output.elements.layout, data}, Iterations::of(suspect_.loop)},
                      stands_for);
    }
  }

 private:
  struct Name {
    std::string text;
    /// For a given name, as "dense/kernel": the path that messages use in its place.
    std::string stands_for{};
  };

  static void add_names(std::vector<Name>& names, const Node& node) {
    if (!is_named(node)) return;
    const std::vector<std::string> full = names_of(node);
    for (const std::string& name : full) names.push_back({name});
    if (std::string given = given_name(node); given != full[0]) names.push_back({std::move(given), full[0]});
  }

  /// A layer's result goes by the layer's path, unless the user gave that name to a node.
  std::vector<Name> all_names(const Node& node) const {
    std::vector<Name> names;
    add_names(names, node);
    if (is_read(node)) add_names(names, subject_of(node));
    for (std::string& layer : layers_giving(node)) {
      if (!taken_.contains(layer)) names.push_back({std::move(layer)});
    }
    return names;
  }

  static Source source_of(const Task& task) {
    if (task.feed != nullptr) return Source::feed;
    if (is_constant(*task.node)) return Source::constant;
    if (is_read(*task.node)) return task.operands[0]->feed != nullptr ? Source::feed : Source::variable;
    return task.runs && task.recipe->kernel != nullptr ? Source::computed : Source::passed_on;
  }

  /// An unnamed node goes by its scopes, so that a pattern can allow all of one.
  bool is_allowed(const Node& node) const {
    if (listeners_.options.allow.empty()) return false;
    std::vector<Name> names = all_names(node);
    if (!is_named(node) && !is_named(subject_of(node))) {
      const Address address = address_of(node);
      names.insert(names.end(), {{address.name_scope}, {address.scope}, {std::string(address.scope_name())}});
    }
    return std::any_of(names.begin(), names.end(), [&](const Name& name) { return listeners_.allows(name.text); });
  }

  void check(const Arguments& arguments) {
    suspect_.output.elements.data = arguments.get<const void>(0);
    for (std::size_t i = 0; i < suspect_.inputs.size(); ++i) {
      Seen& input = suspect_.inputs[i];
      input.elements.data = arguments.get<const void>(1 + i);
      // An assignment takes its variable's old value with no read, so no other probe has seen that.
      if (is_variable(*input.node))
        blame_.check({input, Source::variable, {}, false, is_allowed(*input.node), suspect_.loop});
    }
    blame_.check(suspect_);
  }

  void refuse_hidden_names() const {
    for (const Node* hidden : hidden_) {
      for (const std::string& name : names_of(*hidden)) {
        if (!listeners_.wants(name)) continue;
        fail_at(hidden->origin, {"its value cannot be seen, since it was compiled only fused; include "
                                 "<typeflow/debug.hpp> in the file that makes a Tensor of it, or runs it"});
      }
    }
  }

  Plan& plan_;
  Listeners& listeners_;
  Blame& blame_;
  const Node& node_;
  std::string op_;
  const NameSet& taken_;
  std::vector<Name> names_;
  /// The nodes inside its kernel, if it comes from a unit that has no unfused recipes.
  Nodes hidden_;
  Suspect suspect_;
};

}  // namespace typeflow::detail::debugger

namespace typeflow::detail::debugger {

/// The gradient of a named node that the backward pass takes term by term, and never adds up: see `label_terms`.
class GradientSum {
 public:
  GradientSum(const Probe& probe, const Layout& layout) : probe_(probe), layout_(layout) {}

  void restart() { total_.clear(); }

  // Kernels, whose context is the sum.

  static void add(const Arguments& arguments) {
    GradientSum& sum = *static_cast<GradientSum*>(arguments.context);
    if (!sum.probe_.is_wanted()) return;
    const Elements term{&sum.layout_, arguments.get<const void>(0)};
    sum.total_.resize(sum.layout_.size);
    for (std::size_t i = 0; i < sum.total_.size(); ++i) sum.total_[i] += term[i];
  }

  static void finish(const Arguments& arguments) {
    GradientSum& sum = *static_cast<GradientSum*>(arguments.context);
    if (!sum.probe_.is_wanted()) return;
    sum.total_.resize(sum.layout_.size);
    if (sum.layout_.dtype == Dtype::float64) {
      sum.probe_.show(sum.total_.data());
    } else {
      std::vector<float> rounded(sum.total_.size());
      std::transform(sum.total_.begin(), sum.total_.end(), rounded.begin(),
                     [](double x) { return static_cast<float>(x); });
      sum.probe_.show(rounded.data());
    }
    sum.restart();
  }

 private:
  const Probe& probe_;
  const Layout& layout_;
  std::vector<double> total_;
};

}  // namespace typeflow::detail::debugger

namespace typeflow::detail::debugger {

/// What the probes of one plan keep. The plan owns it.
struct Probes {
  std::deque<Probe> probes;
  std::deque<GradientSum> sums;
  Iterations iterations;
  Blame blame;
  NameSet given_names;

  static void restart(const Arguments& arguments) {
    Probes& all = *static_cast<Probes*>(arguments.context);
    for (GradientSum& sum : all.sums) sum.restart();
    all.iterations.restart();
    all.blame.restart();
  }
};

/// Adds the debugger's steps to a draft. They are ordinary steps, so the later passes keep what they read alive.
class Probing {
 public:
  static void add_to(Draft& draft, Listeners& listeners) {
    Probing probing(draft, listeners);
    Node* first = nullptr;
    draft.tasks.for_each([&](Task& task) {
      if (first == nullptr) first = task.node;
      probing.visit(task);
    });
    for (const auto& [sum, terms] : probing.terms_) probing.add_up(*sum, terms);
    if (first != nullptr) probing.add_step(probing.add_task(0, *first), nullptr, &Probes::restart, &probing.all_);
  }

 private:
  /// A task, and the one among whose steps its probe goes.
  struct Placed {
    Task* task;
    Task* host;
  };

  Probing(Draft& draft, Listeners& listeners)
      : draft_(draft), listeners_(listeners), all_(draft.plan.records.make<Probes>()) {
    draft.tasks.for_each([&](const Task& task) {
      for (std::string& name : names_of(*task.node)) all_.given_names.insert(std::move(name));
      for (const Scope* scope = task.scope(); scope != nullptr; scope = scope->parent.get()) {
        if (scope->repeats) loops_[LoopParts::of(*scope).entry().get()] = scope;
      }
    });
  }

  void visit(Task& task) {
    const Node& node = *task.node;
    if (const auto loop = loops_.find(&node); loop != loops_.end()) open_loops_.push_back(loop->second);
    if (!open_loops_.empty() && &LoopParts::of(*open_loops_.back()).end() == &node) open_loops_.pop_back();
    if (is_variable(node) || !(has_value(node) || node.op->is_action) || is_filled_across_iterations(task)) return;

    Task& host = host_of(task);
    Probe& probe = add_probe(task);
    if (&host == &task) {
      draft_.emit_first(task, &Probe::before).step.arguments.context = &probe;
    } else {
      add_step(host, task.scope(), &Probe::before, &probe);
    }
    if (!has_value(node)) return;
    add_step(host, task.scope(), &Probe::after, &probe, operands_for(probe, task));
    for (const Label* label = Label::first_of(node); label != nullptr; label = label->following()) {
      if (label->term_of) terms_[label->term_of.get()].push_back({&task, &host});
    }
  }

  /// The rows that a scan stacks are not all there until its loop ends, where another node stands for them.
  static bool is_filled_across_iterations(const Task& task) {
    return task.runs && task.recipe->kernel != nullptr && task.first_step != nullptr && task.feed == nullptr &&
           task.value.buffer->scope != task.scope();
  }

  /// A node that was built during a loop, but does not belong to it, is looked at once, when the loop has ended.
  Task& host_of(Task& task) const {
    for (const Scope* loop : open_loops_) {
      if (!encloses(loop, task.scope())) return *draft_.task_of(LoopParts::of(*loop).end());
    }
    return task;
  }

  Probe& add_probe(const Task& task) {
    return all_.probes.emplace_back(draft_.plan, listeners_, all_.blame, task,
                                    all_.iterations.counter_for(draft_, task.scope()), all_.given_names);
  }

  std::vector<Value> operands_for(Probe& probe, Task& task) {
    std::vector<Value> operands{task.value};
    if (!probe.needs_inputs()) return operands;
    for (const Task* input : task.operands) {
      Value value = input->value;
      if (is_variable(*input->node)) {
        if (task.node->op->role == Role::assignment) continue;  // It ignores the old value, and there may be none.
        value = draft_.temporary(value.bytes, task.scope());
        draft_.emit_first(task, &copy_kernel, {input->value, value}).step.arguments.bytes = value.bytes;
      }
      probe.add_input(*input);
      operands.push_back(value);
    }
    return operands;
  }

  /// A run that needs only some terms of a gradient does not compute that gradient.
  void add_up(Node& node, const std::vector<Placed>& terms) {
    if (terms.size() != node.as<TermCount>().terms) return;
    for (const Scope* scope = node.scope.get(); scope != nullptr; scope = scope->parent.get()) {
      if (scope->guard && draft_.task_of(*scope->guard) == nullptr) return;
    }
    Task& task = add_task(node.serial, node);
    task.live = terms.front().task->live;
    GradientSum& sum = all_.sums.emplace_back(add_probe(task), task.live_layout());
    for (const auto& [term, host] : terms) add_step(*host, term->scope(), &GradientSum::add, &sum, {term->value});
    add_step(task, task.scope(), &GradientSum::finish, &sum);
  }

  Task& add_task(std::uint64_t serial, Node& node) {
    auto& task = draft_.records.make<Task>();
    task.node = &node;
    draft_.tasks.set({0, serial}, &task);
    return task;
  }

  void add_step(Task& host, const Scope* scope, Kernel kernel, void* context, const std::vector<Value>& operands = {}) {
    DraftStep& step = draft_.emit(host, kernel);
    step.scope = scope;
    step.step.arguments.context = context;
    step.operands = draft_.records.zeroed<Value>(operands.size());
    std::copy(operands.begin(), operands.end(), step.operands.begin());
  }

  Draft& draft_;
  Listeners& listeners_;
  Probes& all_;
  /// The scope of each loop, by its entry, and those that the visit is inside of.
  std::map<const Node*, const Scope*> loops_;
  std::vector<const Scope*> open_loops_;
  std::map<Node*, std::vector<Placed>> terms_;
};

}  // namespace typeflow::detail::debugger
// ---- typeflow/debug/scoped_value.hpp
#ifndef TYPEFLOW_DEBUG_SCOPED_VALUE_HPP
#define TYPEFLOW_DEBUG_SCOPED_VALUE_HPP

#include <type_traits>
#include <utility>

namespace typeflow::detail::debugger {

/// Gives a variable another value for as long as it lives, however the run that it is for ends.
template <class T>
class ScopedValue {
 public:
  ScopedValue(T& variable, std::type_identity_t<T> value)
      : variable_(variable), before_(std::exchange(variable, std::move(value))) {}
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;
  ~ScopedValue() { variable_ = std::move(before_); }

 private:
  T& variable_;
  T before_;
};

}  // namespace typeflow::detail::debugger
#endif
// ---- typeflow/debug/unfused.hpp

#include <array>
#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>


// A fused kernel keeps its inner values in registers, where no debugger sees them. So in a unit that includes this
// file, each graph that is run or erased is also lowered with every type stored. A recipe is good for any node of its
// type, so these go into one list, and a debug::Session plans with them first.
namespace typeflow::detail {
namespace debugger {

/// One table in the list. It is there from the start of the program, or while its shared library is loaded.
class [[gnu::visibility("default")]] UnfusedRecipes {
 public:
  explicit UnfusedRecipes(Recipes table) : recipes_(table) {
    const std::lock_guard lock(all().mutex);
    all().tables.push_back(&recipes_);
  }
  UnfusedRecipes(const UnfusedRecipes&) = delete;
  UnfusedRecipes& operator=(const UnfusedRecipes&) = delete;
  ~UnfusedRecipes() {
    const std::lock_guard lock(all().mutex);
    std::erase(all().tables, &recipes_);
  }

  static void teach(Demand& demand) {
    const std::lock_guard lock(all().mutex);
    for (const Recipes* table : all().tables) demand.learn(*table);
  }

 private:
  struct List {
    Mutex mutex;
    std::vector<const Recipes*> tables;
  };

  static List& all() {
    static Immortal<List> list;
    return list.value;
  }

  Recipes recipes_;
};

template <class Roots, std::size_t... Place>
consteval auto unfused_recipes_for(std::index_sequence<Place...>) {
  constexpr const auto& graph = type_graph<Roots>;
  return std::array<Recipe, sizeof...(Place)>{
      recipe_for<typename fold::Bound<graph[Place].type->digest.high, graph[Place].type->digest.low>::type,
                 unfused>()...};
}

template <class Roots>
inline constexpr auto unfused_table = unfused_recipes_for<Roots>(std::make_index_sequence<type_graph<Roots>.size>{});

template <class Roots>
inline const UnfusedRecipes listed_unfused{Recipes{unfused_table<Roots>}};

}  // namespace debugger

/// Instantiating it is what lists the table.
template <class Roots>
void note_runnable() {
  [[maybe_unused]] const auto& listed = debugger::listed_unfused<Roots>;
}

}  // namespace typeflow::detail

namespace typeflow {
namespace detail::debugger {

/// It lives in the session's State, so callables, and whatever takes a `tf::Session&`, are debugged too.
struct Debugger : Inspector {
  explicit Debugger(std::shared_ptr<Listeners> shared) : listeners(std::move(shared)) {}

  std::shared_ptr<Listeners> listeners;

  void before_demand(Demand& demand) override { UnfusedRecipes::teach(demand); }
  void before_schedule(Draft& draft) override { Probing::add_to(draft, *listeners); }
};

/// A `tf::function` whose calls tell the listeners of a debug::Session.
template <class Body>
class DebuggedFunction : public Function<Body> {
 public:
  DebuggedFunction(const Function<Body>& function, const std::shared_ptr<Listeners>& listeners)
      : Function<Body>(function), listeners_(listeners) {
    this->state().inspector = std::make_unique<Debugger>(listeners);
    this->state().keeps_subnormals = listeners->options.keep_subnormals;
  }
  DebuggedFunction(const DebuggedFunction& other) : DebuggedFunction(other, other.listeners_) {}
  DebuggedFunction& operator=(const DebuggedFunction&) = delete;
  ~DebuggedFunction() = default;

 private:
  std::shared_ptr<Listeners> listeners_;
};

}  // namespace detail::debugger

namespace debug {

/// A Session that runs each operation by itself, and looks at each value. Its calls may allocate.
class Session : public typeflow::Session {
 public:
  Session() : Session(SessionOptions{}) {}
  explicit Session(SessionOptions options) : typeflow::Session({.keep_subnormals = options.keep_subnormals}) {
    listeners().options = std::move(options);
  }

  /// Calls `callback` with each value whose name matches `pattern`, as soon as it is computed. `*` stands for any run
  /// of characters, and `?` for one. The gradient with respect to "hidden" is "gradients/hidden".
  void watch(std::string pattern, std::function<void(const Value&)> callback) {
    if (!callback) detail::fail({"watch \"", pattern, "\": the callback is empty"});
    listeners().watches.push_back({std::move(pattern), std::move(callback)});
  }

  /// The patterns that no value has matched yet: a misspelt name, or a node that no run has needed.
  std::vector<std::string> unmatched_watches() {
    std::vector<std::string> patterns;
    for (const detail::debugger::Watch& watch : listeners().watches) {
      if (!watch.has_seen) patterns.push_back(watch.pattern);
    }
    return patterns;
  }

  /// Calls `callback` before each node runs, with its operation, name and line.
  void before_each_node(std::function<void(std::string_view)> callback) {
    listeners().before_each_node = callback ? std::make_shared<decltype(callback)>(std::move(callback)) : nullptr;
  }

  /// As `run`, but gives every named value of the run, in the order they were computed.
  template <detail::run_argument... Arguments>
  std::vector<Value> record(const Arguments&... arguments) {
    std::vector<Value> values;
    const detail::debugger::ScopedValue recording(listeners().recording, &values);
    run(arguments...);
    return values;
  }

  /// A copy of a `tf::function` whose calls this Session watches and checks, as it does its own runs.
  template <class Body>
  [[nodiscard]] auto debugged(const detail::Function<Body>& function) {
    return detail::debugger::DebuggedFunction<Body>(function, shared_listeners());
  }

 private:
  detail::debugger::Listeners& listeners() { return *shared_listeners(); }

  const std::shared_ptr<detail::debugger::Listeners>& shared_listeners() {
    auto& inspector = state_of(*this).inspector;
    if (!inspector)
      inspector = std::make_unique<detail::debugger::Debugger>(std::make_shared<detail::debugger::Listeners>());
    return static_cast<detail::debugger::Debugger&>(*inspector).listeners;
  }
};

}  // namespace debug
}  // namespace typeflow

namespace typeflow {
namespace detail {

// From io.hpp, which alone needs nlohmann/json. Templates use them only once they are instantiated, so a program that
// dumps or compares includes io.hpp, before or after debug.hpp, and no other program has to.
class SafetensorsReader;
struct NamedTensor;

namespace debugger {

template <class T, class... Dependencies>
struct FromIo {
  static_assert(requires { sizeof(T); }, "debug::dump and debug::compare need #include <typeflow/io.hpp>");
  using type = T;
};

struct KeyedValue {
  std::string key;
  debug::Value value;
};

/// A value's key is its name, then `_1`, `_2` and so on if other nodes took that name, then `@3` or `@3,0` in loops.
/// A variable or a placeholder is there once, with its first value.
inline std::vector<KeyedValue> with_keys(const std::vector<debug::Value>& values) {
  std::vector<KeyedValue> keyed;
  std::set<std::string> keys;
  std::set<std::pair<const Node*, std::string>> inputs;
  for (const debug::Value& value : values) {
    const Node& node = node_of(value);
    const Node& subject = subject_of(node);
    const bool is_input =
        node.op->needs_feed ||
        (is_read(node) && (value.name() == full_name(subject.origin) || value.name() == given_name(subject)));
    if (is_input && !inputs.emplace(is_read(node) ? &subject : nullptr, value.name()).second) continue;

    std::string iteration;
    for (const std::int64_t index : value.iteration())
      append(iteration, {iteration.empty() ? "@" : ",", Decimal(index)});
    if (is_input) iteration.clear();
    std::string key = value.name() + iteration;
    for (std::size_t copy = 1; !keys.insert(key).second; ++copy)
      key = join({value.name(), "_", Decimal(copy), iteration});
    keyed.push_back({std::move(key), value});
  }
  return keyed;
}

debug::Comparison compare_with(const auto& reader, const std::vector<KeyedValue>& values, debug::Tolerance tolerance) {
  debug::Comparison comparison;
  std::set<std::string> unmet;
  for (const auto& [key, tensor] : reader.tensors()) unmet.insert(key);
  for (const auto& [key, value] : values) {
    if (unmet.erase(key) == 0) {
      comparison.only_in_run.push_back(key);
      continue;
    }
    const auto theirs = reader.load(reader.at(key));
    const Layout layout = theirs.layout();
    if (auto divergence = Difference(elements_of(value), {&layout, theirs.elements.data()}, tolerance).find()) {
      divergence->key = key;
      divergence->node = mention(node_of(value));
      if (divergence->node.find('"' + key + '"') == std::string::npos) append(divergence->node, {", as \"", key, "\""});
      comparison.diverging.push_back(std::move(*divergence));
    } else {
      comparison.agreeing.push_back(key);
    }
  }
  comparison.only_in_file.assign(unmet.begin(), unmet.end());
  if (comparison.only_in_run.size() == values.size()) {
    reader.file().fail({"no value of the run has a name that is in it",
                        unmet.empty() ? "" : ", such as \"" + *unmet.begin() + '"',
                        "; give them the file's names with tf::named"});
  }
  return comparison;
}

}  // namespace debugger
}  // namespace detail

namespace debug {

/// Runs, and writes each named value, placeholder and variable of the run to a safetensors file.
template <class Path, detail::run_argument... Arguments>
void dump(Session& session, const Path& path, const Arguments&... arguments) {
  const auto values = detail::debugger::with_keys(session.record(arguments...));
  std::vector<typename detail::debugger::FromIo<detail::NamedTensor, Path>::type> tensors;
  tensors.reserve(values.size());
  for (const auto& [key, value] : values)
    tensors.emplace_back(key, *elements_of(value).layout, elements_of(value).data);
  write_safetensors(path, std::move(tensors));
}

/// Runs, and compares each named value with the one of that key in a safetensors file. It is an error if there is none
/// to compare.
template <class Path, detail::run_argument... Arguments>
Comparison compare(Session& session, const Path& path, Tolerance tolerance, const Arguments&... arguments) {
  const typename detail::debugger::FromIo<detail::SafetensorsReader, Path>::type reader(path);
  return detail::debugger::compare_with(reader, detail::debugger::with_keys(session.record(arguments...)), tolerance);
}

template <class Path, detail::run_argument... Arguments>
Comparison compare(Session& session, const Path& path, const Arguments&... arguments) {
  return compare(session, path, {}, arguments...);
}

}  // namespace debug
}  // namespace typeflow
// ---- typeflow/debug/explain.hpp
#ifndef TYPEFLOW_DEBUG_EXPLAIN_HPP
#define TYPEFLOW_DEBUG_EXPLAIN_HPP

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

// ---- typeflow/debug/dropped.hpp
#ifndef TYPEFLOW_DEBUG_DROPPED_HPP
#define TYPEFLOW_DEBUG_DROPPED_HPP

#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <utility>

// ---- typeflow/debug/finding.hpp
#ifndef TYPEFLOW_DEBUG_FINDING_HPP
#define TYPEFLOW_DEBUG_FINDING_HPP

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>


namespace typeflow::detail::debugger {

/// What `explain` has to say of a Print, an Assert or an assignment.
struct Finding {
  std::string action;
  /// The title of the variable that it assigns, if any.
  std::string variable;
  std::string reason;

  static Finding about(const Node& node, std::string reason) {
    return {describe(node.origin), is_assignment(node) ? title_of(node.inputs[0]->origin) : "", std::move(reason)};
  }
};

using Findings = std::vector<Finding>;

/// The nodes that one line of code built, and that share a reason, share a line.
inline std::string findings_text(std::string_view heading, const Findings& findings) {
  constexpr std::size_t most_variables = 3;
  std::map<std::string, std::vector<std::string>> variables;
  for (const Finding& finding : findings) variables[finding.action + finding.reason].push_back(finding.variable);

  std::string text = findings.empty() ? "" : join({heading, "\n"});
  for (const Finding& finding : findings) {
    const std::vector<std::string> group = std::exchange(variables[finding.action + finding.reason], {});
    if (group.empty()) continue;
    append(text, {"  ", finding.action});
    const std::size_t shown = finding.variable.empty() ? 1 : std::min(group.size(), most_variables);
    for (std::size_t i = 0; i < shown && !finding.variable.empty(); ++i)
      append(text, {i == 0 ? " to " : ", ", group[i]});
    if (group.size() > shown) append(text, {" and ", Decimal(group.size() - shown), " more"});
    append(text, {": ", finding.reason, "\n"});
  }
  return text;
}

}  // namespace typeflow::detail::debugger
#endif

namespace typeflow::detail::debugger {

/// The latest actions that were destroyed before any run needed them, which is the commonest way for a Print to be
/// silent. Visible, or each shared library would have its own.
class [[gnu::visibility("default")]] DroppedActions {
 public:
  /// Those that were built after the node with this serial number, oldest first.
  static Findings since(std::uint64_t serial) {
    const std::lock_guard lock(instance().mutex_);
    Findings found;
    for (const Dropped& dropped : instance().latest_) {
      if (dropped.serial > serial) found.push_back(dropped.finding);
    }
    return found;
  }

  static void note(const Node& action) {
    Dropped dropped{action.serial, Finding::about(action, "it was dropped before any run needed it; use its result")};
    const std::lock_guard lock(instance().mutex_);
    std::deque<Dropped>& latest = instance().latest_;
    std::erase_if(latest, [&](const Dropped& known) { return known.finding.action == dropped.finding.action; });
    if (latest.size() == most_kept) latest.pop_front();
    latest.push_back(std::move(dropped));
  }

 private:
  struct Dropped {
    std::uint64_t serial;
    Finding finding;
  };

  static constexpr std::size_t most_kept = 64;

  /// Never destroyed, since a node with static storage may die after it would be.
  static DroppedActions& instance() {
    static auto* const actions = new DroppedActions;
    return *actions;
  }

  Mutex mutex_;
  std::deque<Dropped> latest_;
};

[[gnu::visibility("default")]] inline const auto notes_dropped_actions = on_dropped_action = &DroppedActions::note;

}  // namespace typeflow::detail::debugger
#endif
// ---- typeflow/debug/unconditional.hpp
#ifndef TYPEFLOW_DEBUG_UNCONDITIONAL_HPP
#define TYPEFLOW_DEBUG_UNCONDITIONAL_HPP

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <unordered_map>
#include <vector>


namespace typeflow::detail::debugger {

/// Finds the nodes that only some branches use, yet run whichever is taken, since they were built outside them.
class BranchUse {
 public:
  explicit BranchUse(const Outline& outline) {
    for (const NodePtr& fetch : outline.fetches) add(*fetch, nullptr);
    for (const auto& unit : std::views::reverse(outline.units)) {
      const Node& user = *unit.node;
      if (user.op->role == Role::loop_variable) continue;  // The loop's end has the same inputs, and comes after them.
      if (!wanted_in_.contains(&user)) add(user, user.scope.get());
      for (std::size_t i = 0; i < unit.inputs.size(); ++i) {
        if (user.op->role == Role::choice && i != 0) {
          add(*unit.inputs[i], Cond::scope_of_use(user, i).get());
        } else {
          for (const Scope* scope : Scopes(wanted_in_[&user])) add(*unit.inputs[i], scope);
        }
      }
    }
  }

  /// A branch that uses `node`, if all its uses are in branches that it is outside of.
  const Scope* needing_branch(const Node& node) const {
    const auto wanted = wanted_in_.find(&node);
    if (wanted == wanted_in_.end()) return nullptr;
    const Scope* outermost = nullptr;
    for (const Scope* scope : wanted->second) {
      outermost = nullptr;
      for (; !encloses(scope, node.scope.get()); scope = scope->parent.get()) {
        if (is_branch(*scope) && !scope->mirrors) outermost = scope;
      }
      if (outermost == nullptr) return nullptr;
    }
    return outermost;
  }

 private:
  using Scopes = std::vector<const Scope*>;

  /// No scope in a list is inside another, and the two branches of a `cond` make up the scope around them.
  void add(const Node& node, const Scope* scope) {
    Scopes& scopes = wanted_in_[&node];
    const auto any = [&](const auto& holds) { return std::any_of(scopes.begin(), scopes.end(), holds); };
    if (any([&](const Scope* known) { return encloses(known, scope); })) return;
    while (scope != nullptr && any([&](const Scope* known) { return are_opposite(*known, *scope); }))
      scope = scope->parent.get();
    std::erase_if(scopes, [&](const Scope* known) { return encloses(scope, known); });
    scopes.push_back(scope);
  }

  static bool are_opposite(const Scope& a, const Scope& b) {
    return a.guard && a.guard == b.guard && a.parent == b.parent && a.when != b.when;
  }

  /// The scopes whose running makes each node's value matter.
  std::unordered_map<const Node*, Scopes> wanted_in_;
};

}  // namespace typeflow::detail::debugger
#endif

namespace typeflow {
namespace detail::debugger {

/// `tanh "hidden" (model.cpp:12), fused with matmul, add`
inline std::string unit_text(const Unit& unit) {
  std::string text = join({is_variable(*unit.node) ? "initialize " : "", mention(*unit.node)});
  std::string layer = address_of(*unit.node).layer;
  for (const Node* const& node : unit.fused) {
    append(text, {&node == unit.fused.data() ? ", fused with " : ", ",
                  is_named(*node) ? title_of(node->origin) : node->origin.op});
    const Address address = address_of(*node);
    if (is_named(*node) || address.layer.empty() || std::exchange(layer, address.layer) == address.layer) continue;
    append(text, {" in \"", address.scope_name(), "\""});
  }
  return text;
}

class Explanation {
 public:
  static std::string of(const Outline& outline) {
    Explanation explanation(outline);
    explanation.write_steps();
    explanation.write_memory();
    explanation.text_ += findings_text("Does not run:", explanation.silent_actions());
    explanation.text_ += findings_text("Runs whichever branch is taken:", explanation.unconditional_actions());
    return std::move(explanation.text_);
  }

 private:
  explicit Explanation(const Outline& outline) : outline_(outline) {}

  static std::string condition_of(const Scope& branch) {
    const Scope& forward = branch.mirrors ? *branch.mirrors : branch;
    return join({mention(*forward.guard), branch.when ? " is true" : " is false"});
  }

  static std::string heading_of(const Scope& scope) {
    if (!scope.repeats) return "if " + condition_of(scope);
    const Site& site = LoopParts::of(scope).entry()->origin.site;
    return join({scope.mirrors ? "back through" : "in", " each iteration of the loop at ", site.file_name(), ":",
                 Decimal(site.line())});
  }

  void write_steps() {
    text_ += "Runs, in this order:\n";
    std::vector<const Scope*> open;
    std::size_t count = 0;
    for (const Unit& unit : outline_.units) {
      const Node& node = *unit.node;
      if (!unit.has_steps || is_read(node) || is_loop_mark(node) || node.op->role == Role::loop_variable) continue;
      const std::vector<const Scope*> path = control_path(node.scope.get());
      open.erase(std::mismatch(open.begin(), open.end(), path.begin(), path.end()).first, open.end());
      while (open.size() != path.size()) {
        open.push_back(path[open.size()]);
        append(text_, {std::string(2 * open.size(), ' '), heading_of(*open.back()), ":\n"});
      }
      append(text_, {std::string(2 * open.size() + 2, ' '), Decimal(++count), ". ", unit_text(unit),
                     has_value(node) ? " -> " + describe(layout_of(node)) : "", "\n"});
    }
    if (count == 0) text_ += "  nothing is computed\n";
  }

  void write_memory() {
    std::size_t variables = 0;
    std::size_t constants = 0;
    bool has_tape = false;
    for (const Unit& unit : outline_.units) {
      if (unit.is_fed) continue;
      variables += is_variable(*unit.node) ? layout_of(*unit.node).bytes : 0;
      constants += is_constant(*unit.node) ? layout_of(*unit.node).bytes : 0;
      has_tape = has_tape || (unit.node->scope && unit.node->scope->repeats && unit.node->scope->mirrors);
    }
    std::size_t results = 0;
    for (const NodePtr& fetch : outline_.fetches) results += layout_of(*fetch).bytes;
    append(text_, {"Memory, in bytes: ", Decimal(outline_.working_bytes), " to work in, ", Decimal(variables),
                   " of variables, ", Decimal(constants), " of constants, ", Decimal(results), " of results",
                   has_tape ? ", and the values that loops keep for their gradients\n" : "\n"});
  }

  /// For the nodes that a fetch depends on, and that still do not run: why not.
  std::unordered_map<const Node*, std::string> excuses() const {
    std::unordered_map<const Node*, std::string> found;
    const auto excuse = [&](Nodes nodes, const std::string& reason) {
      const auto is_settled = [&](const Node& node) {
        return outline_.reached.contains(&node) || found.contains(&node);
      };
      for (const Node* node : with_ancestors(std::move(nodes), is_settled)) found[node] = reason;
    };
    for (const Unit& unit : outline_.units) {
      const Node& node = *unit.node;
      if (unit.is_fed) {
        found[&node] = "it is fed";
        excuse(inputs_of(node), join({"it is above ", mention(node), ", which is fed"}));
      } else if (is_variable(node)) {
        excuse({node.as<VariableRecord>().initial_value.get()},
               join({"it is in the initial value of ", title_of(node.origin), ", and runs with its initializer"}));
      }
    }
    return found;
  }

  Findings silent_actions() const {
    const auto excused = excuses();
    Findings findings;
    for (const NodePtr& node : notable_nodes().alive()) {
      if (!node->op->is_action) continue;
      if (const auto found = excused.find(node.get()); found != excused.end()) {
        findings.push_back(Finding::about(*node, found->second));
      } else if (!outline_.reached.contains(node.get())) {
        findings.push_back(Finding::about(*node, "no fetch depends on it; fetch it, or use tf::control_dependencies"));
      }
    }
    for (Finding& dropped : DroppedActions::since(outline_.units.front().node->serial))
      findings.push_back(std::move(dropped));
    return findings;
  }

  Findings unconditional_actions() const {
    const BranchUse use(outline_);
    Findings findings;
    for (const Unit& unit : outline_.units) {
      const Scope* const branch = unit.node->op->is_action && !unit.is_fed ? use.needing_branch(*unit.node) : nullptr;
      if (branch == nullptr) continue;
      findings.push_back(Finding::about(
          *unit.node, join({"it is used if ", condition_of(*branch), ", but was built outside that cond"})));
    }
    return findings;
  }

  const Outline& outline_;
  std::string text_;
};

}  // namespace detail::debugger

namespace debug {

/// What `Session::run` would do with these arguments: what runs and in what order, what fuses, the memory it takes, and
/// which Prints, Asserts and assignments stay silent and why. It runs nothing, and placeholders need no feeds.
template <detail::run_argument... Arguments>
  requires(detail::FetchedBy<Arguments...>::size != 0)
std::string explain(const Arguments&... arguments) {
  return detail::debugger::Explanation::of(detail::debugger::Outline::of(arguments...));
}

}  // namespace debug
}  // namespace typeflow
#endif
// ---- typeflow/debug/profile.hpp
#ifndef TYPEFLOW_DEBUG_PROFILE_HPP
#define TYPEFLOW_DEBUG_PROFILE_HPP

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

// ---- typeflow/debug/arithmetic.hpp
#ifndef TYPEFLOW_DEBUG_ARITHMETIC_HPP
#define TYPEFLOW_DEBUG_ARITHMETIC_HPP

#include <algorithm>
#include <cstddef>
#include <string_view>


// How much arithmetic a node stands for, from its shapes. It is the textbook's count, whatever the kernel saves.
namespace typeflow::detail::debugger {

/// Never zero, so that it can divide.
inline double inner_extent(const Layout& layout, std::size_t back = 0) {
  return std::max(1.0, static_cast<double>(extent_from_end(layout, back)));
}

/// Zero unless `node` is a matrix product, a convolution, a gradient of one, or a recurrent cell that is one kernel.
inline double multiply_adds(const Node& node) {
  if (node.inputs.size() < 2 || !node.op->has_kernel) return 0;
  const Layout& first = layout_of(*node.inputs[0]);
  const Layout& second = layout_of(*node.inputs[1]);
  const Layout& result = layout_of(node);
  // Each element of a convolution's output sums the weights of one filter.
  const auto convolution = [](const Layout& output, const Layout& filters) {
    return static_cast<double>(output.size) * static_cast<double>(filters.size) / inner_extent(output);
  };
  const std::string_view name = node.op->name;
  if (name.ends_with("Cell") && node.inputs.size() > 4) {
    const auto kernels = node.inputs.end() - 4;  // The bias and the frames follow them.
    return convolution(result, layout_of(*kernels[0])) + convolution(result, layout_of(*kernels[1]));
  }
  if (name.ends_with("backprop_input")) return convolution(first, second);
  if (name.ends_with("backprop_filter")) return convolution(second, result);
  if (name.find("conv") != std::string_view::npos) return convolution(result, second);
  if (first.size == 0 || node.op->fuses_as == Fusing::elementwise || name.find("matmul") == std::string_view::npos)
    return 0;
  // The left matrix is (M,K) or (K,M), and the result has the M.
  const double depth = inner_extent(first) * inner_extent(first, 1) / inner_extent(result, 1);
  return static_cast<double>(result.size) * depth;
}

/// Two for each multiply-add, and one for each element of an elementwise operation or of a reduction's operand.
inline double arithmetic_of(const Node& node) {
  if (const double products = multiply_adds(node); products != 0) return 2 * products;
  const OpInfo& op = *node.op;
  const bool is_elementwise = op.fuses_as == Fusing::elementwise || op.role == Role::update;
  const bool reduces = op.fuses == Fusing::elementwise && op.fuses_as == Fusing::none && !op.is_effect;
  if (op.cost == 0 || !(is_elementwise || reduces)) return 0;
  // An update may touch only a few rows of its variable.
  std::size_t elements = op.role == Role::update ? 0 : layout_of(node).size;
  for (const NodePtr& input : node.inputs) {
    if (!is_variable(*input)) elements = std::max(elements, layout_of(*input).size);
  }
  return static_cast<double>(elements);
}

}  // namespace typeflow::detail::debugger
#endif
// ---- typeflow/debug/profile_tables.hpp
#ifndef TYPEFLOW_DEBUG_PROFILE_TABLES_HPP
#define TYPEFLOW_DEBUG_PROFILE_TABLES_HPP

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>


namespace typeflow::debug {

/// Where the time of some runs went. Reading the clock adds some tens of nanoseconds to each call.
struct Profile {
  struct Kernel {
    /// Its operation, name and line, and what is fused into it.
    std::string description;
    /// The first two of those.
    std::string title;
    /// The path of its layer, or its scope, and the part of a training step that it belongs to.
    std::string layer{};
    Pass pass = Pass::forward;
    /// Its product, or else its last operation, with the operands' shapes: "matmul [8,4] [4,2]".
    std::string operation{};
    /// The shape of its layer's result or, where no layer of the library tells that, of its own.
    std::string shape{};
    /// For the library: the identity of the node that `operation` speaks of.
    std::uint64_t node = 0;
    std::size_t calls = 0;
    std::chrono::nanoseconds time{};
    /// In all its calls. A multiply-add counts as two operations.
    double arithmetic = 0;
  };

  struct Cost {
    std::chrono::nanoseconds time{};
    double arithmetic = 0;
  };

  /// What the kernels of one layer, or of one operation, add up to.
  struct Total {
    std::string name;
    /// For a layer: that of its result.
    std::string shape{};
    Cost forward{};
    Cost backward{};
    Cost update{};

    std::chrono::nanoseconds time() const { return forward.time + backward.time + update.time; }
  };

  struct Event {
    /// A place in `kernels`.
    std::size_t kernel;
    std::chrono::nanoseconds start;
    std::chrono::nanoseconds duration;
  };

  /// In the order of the plan. One in a branch that was never taken has no calls.
  std::vector<Kernel> kernels;
  std::vector<Event> events;
  std::size_t runs = 0;

  /// The slowest first.
  std::vector<Total> by_layer() const {
    return totals([](const Kernel& kernel) { return kernel.layer; });
  }
  std::vector<Total> by_operation() const {
    return totals([](const Kernel& kernel) { return kernel.operation; });
  }

  /// The totals by layer and by operation, and then the slowest kernels. In each table, what comes after `most_rows`
  /// shares a row. If there are more layers than that, those of numbered blocks go together, as "blocks.*.up".
  std::string table(std::size_t most_rows = 16) const {
    std::vector<Total> layers = by_layer();
    if (layers.size() > most_rows) layers = by_layer_of_any_block();
    for (Total& layer : layers) layer.name = layer.name.empty() ? "(outside any layer)" : layer.name;
    std::vector<Total> operations = by_operation();
    for (Total& operation : operations) operation.shape.clear();
    return detail::join({totals_table("layer", std::move(layers), most_rows), "\n",
                         totals_table("operation", std::move(operations), most_rows), "\n", kernels_table(most_rows)});
  }

  /// JSON in the Trace Event format, which Perfetto and chrome://tracing open.
  std::string chrome_trace() const {
    std::vector<std::string> openings;
    openings.reserve(kernels.size());
    for (const Kernel& kernel : kernels) {
      openings.push_back(
          detail::join({R"({"name":)", detail::debugger::json_string(kernel.title), R"(,"args":{"kernel":)",
                        detail::debugger::json_string(kernel.description), R"(},"ph":"X","pid":1,"tid":1,"ts":)"}));
    }
    std::string text = R"({"displayTimeUnit":"ns","traceEvents":[)";
    for (const Event& event : events) {
      detail::append(
          text, {&event == events.data() ? "\n" : ",\n", openings[event.kernel], fixed(microseconds(event.start), 3),
                 R"(,"dur":)", fixed(microseconds(event.duration), 3), "}"});
    }
    return text + "\n]}\n";
  }

  friend std::ostream& operator<<(std::ostream& stream, const Profile& profile) { return stream << profile.table(); }

 private:
  using Row = detail::debugger::Row;

  static void add(Cost& sum, const Cost& term) {
    sum.time += term.time;
    sum.arithmetic += term.arithmetic;
  }

  static void add(Total& sum, const Total& term) {
    add(sum.forward, term.forward);
    add(sum.backward, term.backward);
    add(sum.update, term.update);
  }

  std::vector<Total> totals(std::string (*name_of)(const Kernel&)) const {
    std::vector<Total> all;
    std::map<std::string, std::size_t> places;
    for (const Kernel& kernel : kernels) {
      if (kernel.calls == 0) continue;
      const auto [place, is_new] = places.try_emplace(name_of(kernel), all.size());
      Total& total = is_new ? all.emplace_back(Total{place->first}) : all[place->second];
      if (kernel.pass == Pass::forward && !kernel.layer.empty()) total.shape = kernel.shape;
      add(kernel.pass == Pass::forward    ? total.forward
          : kernel.pass == Pass::backward ? total.backward
                                          : total.update,
          {kernel.time, kernel.arithmetic});
    }
    std::sort(all.begin(), all.end(), [](const Total& a, const Total& b) { return a.time() > b.time(); });
    return all;
  }

  /// A row has a shape only if it is that of each of its layers.
  std::vector<Total> by_layer_of_any_block() const {
    std::vector<Total> merged = totals([](const Kernel& kernel) { return without_numbers(kernel.layer); });
    for (const Total& layer : by_layer()) {
      const std::string pattern = without_numbers(layer.name);
      for (Total& total : merged) {
        if (total.name == pattern && total.shape != layer.shape) total.shape.clear();
      }
    }
    return merged;
  }

  /// The number of a block becomes a star, but not that of a layer, since "dense_1" and "dense_2" may be unlike.
  static std::string without_numbers(const std::string& layer) {
    using namespace detail::debugger;
    const std::string scope = layer + '.';
    std::string pattern;
    for (const std::string_view level : levels_of(scope)) {
      const std::string_view stem = stem_of(level);
      const bool is_last = level.data() + level.size() == scope.data() + scope.size();
      const bool is_block =
          is_numbered(level) && (stem.empty() || stem.ends_with('.') || (stem.ends_with('_') && !is_last));
      pattern += is_block ? detail::join({stem, "*", level.substr(level.size() - 1)}) : std::string(level);
    }
    return std::string(bare(pattern));
  }

  /// A pass that never ran has no columns.
  static std::string totals_table(const char* subject, std::vector<Total> totals, std::size_t most_rows) {
    Total all{"in all"};
    Total rest{totals.size() > most_rows ? std::to_string(totals.size() - most_rows) + " more" : ""};
    for (std::size_t i = 0; i != totals.size(); ++i) {
      add(all, totals[i]);
      if (i >= most_rows) add(rest, totals[i]);
    }
    if (totals.size() > most_rows + 1) {
      totals.resize(most_rows);
      totals.push_back(rest);
    }
    totals.push_back(all);

    const bool has_shapes = std::any_of(totals.begin(), totals.end(), [](const Total& t) { return !t.shape.empty(); });
    std::vector<Row> rows{{subject, has_shapes ? "output" : "", "percent"}};
    for (const Total& total : totals) rows.push_back({total.name, total.shape, percent(total.time(), all.time())});
    const auto add_columns = [&](const char* heading, Cost Total::* pass) {
      if ((all.*pass).time.count() == 0) return;
      rows[0].insert(rows[0].end(), {heading, "GFLOP/s"});
      for (std::size_t i = 0; i != totals.size(); ++i) {
        const Cost& cost = totals[i].*pass;
        rows[i + 1].insert(rows[i + 1].end(),
                           {cost.time.count() == 0 ? "" : fixed(microseconds(cost.time), 1), rate(cost)});
      }
    };
    add_columns("forward us", &Total::forward);
    add_columns("backward us", &Total::backward);
    add_columns("update us", &Total::update);
    return detail::debugger::table_text("<<>>>>>>>", rows);
  }

  std::string kernels_table(std::size_t most_rows) const {
    std::vector<const Kernel*> slowest;
    std::chrono::nanoseconds all{};
    for (const Kernel& kernel : kernels) {
      if (kernel.calls != 0) slowest.push_back(&kernel);
      all += kernel.time;
    }
    std::sort(slowest.begin(), slowest.end(), [](const Kernel* a, const Kernel* b) { return a->time > b->time; });

    std::vector<Row> rows{{"percent", "total us", "calls", "us a call", "GFLOP/s", "kernel"}};
    std::chrono::nanoseconds rest = all;
    for (std::size_t i = 0; i != std::min(most_rows, slowest.size()); ++i) {
      const Kernel& kernel = *slowest[i];
      const double time = microseconds(kernel.time);
      rows.push_back({percent(kernel.time, all), fixed(time, 1), std::to_string(kernel.calls),
                      fixed(time / static_cast<double>(kernel.calls), 2), rate({kernel.time, kernel.arithmetic}),
                      kernel.description});
      rest -= kernel.time;
    }
    if (slowest.size() > most_rows) {
      rows.push_back({percent(rest, all), fixed(microseconds(rest), 1), "", "", "",
                      std::to_string(slowest.size() - most_rows) + " more"});
    }
    return detail::debugger::table_text(">>>>><", rows);
  }

  static std::string percent(std::chrono::nanoseconds part, std::chrono::nanoseconds whole) {
    return fixed(whole.count() == 0 ? 0 : 100 * microseconds(part) / microseconds(whole), 1);
  }

  /// Nothing for a kernel that only moves numbers.
  static std::string rate(const Cost& cost) {
    if (cost.arithmetic == 0 || cost.time.count() == 0) return {};
    const double per_nanosecond = cost.arithmetic / static_cast<double>(cost.time.count());
    return fixed(per_nanosecond, per_nanosecond < 1 ? 3 : 1);
  }

  static double microseconds(std::chrono::nanoseconds time) { return static_cast<double>(time.count()) / 1000; }
  static std::string fixed(double number, int decimals) {
    return detail::join({detail::Decimal(number, std::chars_format::fixed, decimals)});
  }
};

}  // namespace typeflow::debug
#endif

namespace typeflow {
namespace debug {

struct ProfileOptions {
  /// How often to run the fetches, effects and all. The first run is slowed by cold caches.
  std::size_t runs = 1;
  /// The table counts every call. The trace keeps only this many.
  std::size_t most_events = 1'000'000;
};

}  // namespace debug

namespace detail::debugger {

/// Has each step of a plan called through a clock. The plan is otherwise the one that a `tf::Session` makes.
class Timing : public Inspector {
 public:
  static debug::Profile of(State& state, const Request& request, debug::ProfileOptions options, const auto& run) {
    auto owned = std::make_unique<Timing>();
    Timing& timing = *owned;
    timing.most_events_ = options.most_events;
    Plan plan;
    std::unique_ptr<Payload> inspector = std::move(owned);
    const ScopedValue inspected(state.inspector, std::move(inspector));
    make_plan(plan, state, request);
    // Otherwise the first kernel to touch each page would be charged for it.
    plan.arena.zeroed(plan.arena_bytes);
    timing.profile_.runs = options.runs;
    timing.origin_ = Clock::now();
    for (std::size_t i = 0; i < options.runs; ++i) run(plan);
    return std::move(timing.profile_);
  }

  void before_schedule(Draft& draft) override {
    Nodes nodes;
    draft.tasks.for_each([&](const Task& task) { nodes.push_back(task.node); });
    const Locations locations(std::move(nodes));
    Results results;
    for (const Node* node : locations.nodes()) {
      for (std::string& layer : layers_giving(*node)) {
        // A cell that is one kernel also has the result of its twin, which does not run.
        const Node*& result = results[std::move(layer)];
        if (result == nullptr || (draft.task_of(*result) == nullptr && draft.task_of(*node) != nullptr)) result = node;
      }
    }
    draft.tasks.for_each([&](const Task& task) {
      bool is_listed = false;
      for (DraftStep* step = task.first_step; step != nullptr; step = step->next) {
        if (step->kind != DraftStep::Kind::call || step->step.idle_after != nullptr) continue;
        const bool is_first = !std::exchange(is_listed, true);
        const Unit unit = Unit::of(task);
        if (is_first) profile_.kernels.push_back(row_for(unit, locations, results));
        Step& timed = step->step;
        timed.arguments.context =
            &steps_.emplace_back(TimedStep{this, profile_.kernels.size() - 1, timed.kernel, timed.arguments.context,
                                           is_first ? Work::of(unit) : Work{}});
        timed.kernel = &call;
      }
    });
  }

 private:
  using Clock = std::chrono::steady_clock;
  /// The result of each layer, by its path.
  using Results = std::map<std::string, const Node*>;

  /// The arithmetic of one call. With an `upto` axis, that is for the most rows that the call may have.
  struct Work {
    double arithmetic = 0;
    std::size_t most_rows = 0;

    static Work of(const Unit& unit) {
      Work work{arithmetic_of(*unit.node)};
      for (const Node* node : unit.fused) work.arithmetic += arithmetic_of(*node);
      Nodes tensors = unit.inputs;
      tensors.insert(tensors.begin(), unit.node);
      const auto bounded =
          std::find_if(tensors.begin(), tensors.end(), [](const Node* node) { return layout_of(*node).has_upto; });
      if (bounded != tensors.end()) work.most_rows = layout_of(**bounded).extents[0];
      return work;
    }

    double done_with(const Arguments& arguments) const {
      if (most_rows == 0 || arguments.rows == nullptr) return arithmetic;
      return arithmetic * static_cast<double>(*arguments.rows) / static_cast<double>(most_rows);
    }
  };

  static debug::Profile::Kernel row_for(const Unit& unit, const Locations& locations, const Results& results) {
    const Node& main = main_node(*unit.node, unit.fused);
    std::string operation(main.origin.op);
    if (multiply_adds(main) != 0 && !main.op->is_effect) {
      append(operation, {" ", shape_text(*main.inputs[0]), " ", shape_text(*main.inputs[1])});
    } else if (has_value(main)) {
      const bool shrinks = !main.inputs.empty() && layout_of(*main.inputs[0]).size > layout_of(main).size;
      append(operation, {" ", shape_text(shrinks ? *main.inputs[0] : main)});
    }
    const Location& location = locations.of(main);
    std::string layer(bare(location.scope));
    const Node& result = results.contains(layer) ? *results.at(layer) : *unit.node;
    return {.description = unit_text(unit),
            .title = title_of(subject_of(*unit.node).origin),
            .layer = std::move(layer),
            .pass = location.pass,
            .operation = std::move(operation),
            .shape = has_value(result) ? shape_text(result) : "",
            .node = main.identity};
  }

  struct TimedStep {
    Timing* timing;
    std::size_t row;
    Kernel kernel;
    void* context;
    Work work;
    std::size_t calls = 0;
  };

  static void call(const Arguments& arguments) {
    TimedStep& step = *static_cast<TimedStep*>(arguments.context);
    Arguments own = arguments;
    own.context = step.context;
    const Clock::time_point start = Clock::now();
    step.kernel(own);
    const Clock::duration duration = Clock::now() - start;

    debug::Profile& profile = step.timing->profile_;
    debug::Profile::Kernel& row = profile.kernels[step.row];
    row.calls = std::max(row.calls, ++step.calls);  // A node may have several steps.
    row.time += duration;
    row.arithmetic += step.work.done_with(arguments);
    if (profile.events.size() < step.timing->most_events_)
      profile.events.push_back({step.row, start - step.timing->origin_, duration});
  }

  debug::Profile profile_;
  std::deque<TimedStep> steps_;
  std::size_t most_events_ = 0;
  Clock::time_point origin_;
};

}  // namespace detail::debugger

namespace debug {

/// Runs as `session.run(arguments...)` does, fused even in a debug::Session, and times each kernel.
template <detail::run_argument... Arguments>
  requires(detail::FetchedBy<Arguments...>::size != 0)
Profile profile(typeflow::Session& session, ProfileOptions options, const Arguments&... arguments) {
  using Fetched = detail::FetchedBy<Arguments...>;
  using Fed = detail::FedBy<Arguments...>;
  detail::SortedArguments<Fetched::size, Fed::size> sorted;
  (sorted.add(arguments), ...);
  detail::Request request = sorted.request(detail::recipes<Fetched, Fed>);
  if constexpr (detail::any_upto(Fed{})) request.count_rows = &detail::RowCounts::add_to;
  return detail::debugger::Timing::of(state_of(session), request, options, [&](detail::Plan& plan) {
    sorted.feed(plan);
    if constexpr (detail::any_upto(Fed{})) {
      detail::run_on_live_rows<detail::RunResult<Arguments...>>(plan, arguments...);
    } else {
      detail::run_into<detail::RunResult<Arguments...>>(plan);
    }
  });
}

template <detail::run_argument... Arguments>
Profile profile(typeflow::Session& session, const Arguments&... arguments) {
  return profile(session, {}, arguments...);
}

}  // namespace debug
}  // namespace typeflow
#endif
// ---- typeflow/debug/realtime_printer.hpp

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <iostream>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>
#include <utility>

// ---- typeflow/debug/print_ring.hpp

#include <atomic>
#include <cstddef>
#include <deque>
#include <memory>
#include <vector>


// A fetched or bundled Hana comes without the rest of Boost, and nothing else in the debugger needs that.
#if __has_include(<boost/lockfree/spsc_queue.hpp>)
#include <boost/lockfree/spsc_queue.hpp>

namespace typeflow::detail::debugger {

/// Carries the values of print jobs from one thread to another, in memory of a fixed size. Of a large tensor, it
/// carries only the elements that the line shows.
class PrintRing {
 public:
  PrintRing(std::size_t lines, std::size_t bytes) : lines_(lines), bytes_(bytes) {}

  /// False if the job does not fit, or another thread is pushing. It never waits.
  bool push(const PrintJob& job) {
    if (is_pushing_.test_and_set(std::memory_order_acquire)) return false;
    std::size_t needed = job.items.size() * sizeof(PrintItem);
    for (const PrintItem& item : job.items) {
      needed += has_upto(item) ? sizeof(std::size_t) : 0;
      for_each_shown(job, item, [&](std::size_t, std::size_t bytes) { needed += bytes; });
    }

    const bool fits = lines_.write_available() != 0 && bytes_.write_available() >= needed;
    if (fits) {
      bytes_.push(reinterpret_cast<const std::byte*>(job.items.data()), job.items.size() * sizeof(PrintItem));
      for (const PrintItem& item : job.items) {
        if (has_upto(item)) bytes_.push(reinterpret_cast<const std::byte*>(item.layout->extents), sizeof(std::size_t));
        for_each_shown(job, item, [&](std::size_t offset, std::size_t bytes) {
          bytes_.push(static_cast<const std::byte*>(item.data) + offset, bytes);
        });
      }
      lines_.push({job, job.node->shared_from_this()});
    }
    is_pushing_.clear(std::memory_order_release);
    return fits;
  }

  /// Calls `take` with each job that is in the ring now. One thread at a time may do this.
  void drain(const auto& take) {
    for (std::size_t count = lines_.read_available(); count != 0; --count) {
      Line line;
      lines_.pop(line);
      std::vector<PrintItem> items(line.job.items.size());
      bytes_.pop(reinterpret_cast<std::byte*>(items.data()), items.size() * sizeof(PrintItem));
      std::vector<AlignedBytes> tensors;
      std::deque<LiveLayout> layouts;
      for (PrintItem& item : items) {
        if (item.layout == nullptr) continue;
        if (has_upto(item)) {
          std::size_t rows = 0;
          bytes_.pop(reinterpret_cast<std::byte*>(&rows), sizeof rows);
          item.layout = &layouts.emplace_back(*item.whole, rows);
        }
        auto* const memory = static_cast<std::byte*>(tensors.emplace_back(item.layout->bytes).data());
        for_each_shown(line.job, item,
                       [&](std::size_t offset, std::size_t bytes) { bytes_.pop(memory + offset, bytes); });
        item.data = memory;
      }
      line.job.items = items;
      take(line.job);
    }
  }

 private:
  struct Line {
    PrintJob job;
    /// The job's text and options outlive its callable. Copying this is one atomic addition.
    NodePtr owner;
  };

  /// Then its number of rows is carried too, since the next run changes its layout.
  static bool has_upto(const PrintItem& item) { return item.whole != nullptr && item.whole->has_upto; }

  /// Calls `visit(offset, bytes)` for each run of elements that the line shows of `item`.
  static void for_each_shown(const PrintJob& job, const PrintItem& item, const auto& visit) {
    if (item.layout == nullptr || item.layout->size == 0) return;
    const Layout& layout = *item.layout;
    const std::size_t kept = LeadingText::shown(layout, job.summarize);
    if (job.shows_edges) return for_each_edge(layout, kept, 0, 0, layout.bytes, visit);
    visit(0, kept * (layout.bytes / layout.size));
  }

  static void for_each_edge(const Layout& layout, std::size_t edge, std::size_t axis, std::size_t offset,
                            std::size_t bytes, const auto& visit) {
    if (axis == layout.rank) return visit(offset, bytes);
    const std::size_t extent = layout.extents[axis];
    for (std::size_t entry = 0; entry < extent; ++entry) {
      if (entry == edge && extent > 2 * edge) entry = extent - edge;
      if (entry != extent)
        for_each_edge(layout, edge, axis + 1, offset + entry * (bytes / extent), bytes / extent, visit);
    }
  }

  /// Under -fno-exceptions, the default allocator of newer Boosts needs the user to define boost::throw_exception.
  template <class T>
  using Queue = boost::lockfree::spsc_queue<T, boost::lockfree::allocator<std::allocator<T>>>;

  Queue<Line> lines_;
  Queue<std::byte> bytes_;
  std::atomic_flag is_pushing_;
};

}  // namespace typeflow::detail::debugger
#endif

#if __has_include(<boost/lockfree/spsc_queue.hpp>) && defined(__STDCPP_THREADS__)
namespace typeflow {
namespace debug {

struct RealtimeOptions {
  /// The room in the ring. A line takes 32 bytes for each item, and the bytes of the elements that it shows.
  std::size_t lines = 1024;
  std::size_t bytes = std::size_t{256} * 1024;
  /// How often the ring is emptied. Waking the thread instead would take a system call.
  std::chrono::milliseconds interval{10};
};

}  // namespace debug

namespace detail::debugger {

/// Stands before a session's sink, or its streams, and hands them each line later.
class DeferringSink : public PrintSink {
 public:
  DeferringSink(std::shared_ptr<PrintSink> next, const debug::RealtimeOptions& options)
      : ring_(options.lines, options.bytes), next_(std::move(next)) {}

  bool defers(const PrintJob& job) override {
    if (is_closed_) {
      const std::lock_guard lock(writing_);
      job.deliver(line_, next_.get());
    } else if (!ring_.push(job)) {
      ++lost_;
    }
    return true;
  }

  void take(std::string_view text) override { next_ ? next_->take(text) : write_line(std::cerr, text); }

  void flush() {
    const std::lock_guard lock(writing_);
    ring_.drain([this](const PrintJob& job) { survive([&] { job.deliver(line_, next_.get()); }); });
    const std::size_t lost = lost_;
    if (const std::size_t unreported = lost - std::exchange(reported_, lost); unreported != 0)
      survive([&] {
        take(join({"typeflow: ", counted(unreported, "line"), " did not fit in the RealtimePrinter's ring\n"}));
      });
  }

  /// From now on each line is written at once.
  void close() {
    is_closed_ = true;
    flush();
  }

  std::size_t lost() const { return lost_; }

 private:
  /// The run that printed a line is over, so there is none to fail if the line cannot be written.
  static void survive(const auto& write) {
#ifdef __cpp_exceptions
    try {
      write();
    } catch (const std::exception& error) {
      write_line(std::cerr, join({"typeflow: a line was not written: ", error.what(), "\n"}));
    }
#else
    write();
#endif
  }

  PrintRing ring_;
  std::atomic<std::size_t> lost_{0};
  std::atomic<bool> is_closed_{false};
  std::mutex writing_;
  std::shared_ptr<PrintSink> next_;
  String line_;
  std::size_t reported_ = 0;
};

}  // namespace detail::debugger

namespace debug {

/// While it lives, a prepared call of `session` that prints makes no allocation, lock or system call. Its values go
/// into a ring, and a thread of this object writes each line where it would have gone. Lines that do not fit are
/// counted and reported there. Make it, and destroy it, while no call is running.
class RealtimePrinter {
 public:
  explicit RealtimePrinter(typeflow::Session& session, const RealtimeOptions& options = {})
      : sink_(std::make_shared<detail::debugger::DeferringSink>(state_of(session).print_sink, checked(options))),
        thread_([this, interval = options.interval] { serve(interval); }) {
    state_of(session).print_sink = sink_;
  }
  RealtimePrinter(const RealtimePrinter&) = delete;
  RealtimePrinter& operator=(const RealtimePrinter&) = delete;

  /// Writes what is left.
  ~RealtimePrinter() {
    {
      const std::lock_guard lock(mutex_);
      is_stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
    sink_->close();
  }

  /// Writes, on this thread, all that has been printed so far.
  void flush() { sink_->flush(); }

  /// How many lines have not fitted.
  std::size_t lost() const { return sink_->lost(); }

 private:
  static const RealtimeOptions& checked(const RealtimeOptions& options) {
    constexpr std::size_t most = std::size_t{1} << (sizeof(std::size_t) < 8 ? 24U : 40U);
    if (options.lines == 0 || options.lines > most || options.bytes == 0 || options.bytes > most ||
        options.interval.count() <= 0)
      detail::fail({"RealtimePrinter: lines and bytes must be from 1 to ", detail::Decimal(most),
                    ", and the interval above zero"});
    return options;
  }

  void serve(std::chrono::milliseconds interval) {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, interval, [this] { return is_stopping_; })) {
      lock.unlock();
      sink_->flush();
      lock.lock();
    }
  }

  std::shared_ptr<detail::debugger::DeferringSink> sink_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace debug
}  // namespace typeflow
#else
namespace typeflow::debug {

struct realtime_printer_needs_threads_and_boost_lockfree;  // Never defined: its name is the message.
using RealtimePrinter = realtime_printer_needs_threads_and_boost_lockfree;

}  // namespace typeflow::debug
#endif

// ---- typeflow/core/restore_macros.hpp
// Gives back what hide_macros.hpp set aside.
#pragma pop_macro("min")
#pragma pop_macro("max")
#pragma pop_macro("near")
#pragma pop_macro("far")
#pragma pop_macro("small")
#pragma pop_macro("Bool")
#pragma pop_macro("None")
#pragma pop_macro("NoValue")
#pragma pop_macro("TileShape")
#pragma pop_macro("emit")
#pragma pop_macro("signals")
#pragma pop_macro("slots")
#pragma pop_macro("I")
#pragma pop_macro("abs")
#pragma pop_macro("round")
#pragma pop_macro("bit")
#pragma pop_macro("word")
#pragma pop_macro("F")
#pragma pop_macro("check")
#pragma pop_macro("require")
#pragma pop_macro("verify")

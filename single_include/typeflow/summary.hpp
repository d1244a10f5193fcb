// Generated from include/ by tools/amalgamate.py. Do not edit.
#pragma once

#include <typeflow/typeflow.hpp>
// ---- typeflow/summary.hpp

// Logs for TensorBoard: see docs/tensorboard.md. Only this header needs protozero and Boost.CRC.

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


// ---- typeflow/summary/file_writer.hpp

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

// ---- typeflow/debug/outline.hpp
#ifndef TYPEFLOW_DEBUG_OUTLINE_HPP
#define TYPEFLOW_DEBUG_OUTLINE_HPP

#include <cstddef>
#include <memory>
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
// ---- typeflow/summary/event_file.hpp

#include <bit>
#include <boost/crc.hpp>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <protozero/pbf_builder.hpp>
#include <string>
#include <string_view>
#include <system_error>

// ---- typeflow/summary/bytes.hpp

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>


namespace typeflow::detail::board {

template <std::unsigned_integral N>
std::string little_endian(N number) {
  std::string bytes(sizeof number, '\0');
  for (std::size_t i = 0; i != sizeof number; ++i) bytes[i] = static_cast<char>(number >> (8 * i));
  return bytes;
}

template <std::unsigned_integral N>
std::string big_endian(N number) {
  const std::string bytes = little_endian(number);
  return {bytes.rbegin(), bytes.rend()};
}

/// For a `string` field of a protocol buffer. A reader rejects the whole message if one is not UTF-8.
inline std::string as_utf8(std::string_view text) {
  return debugger::respelled(text, [](char character) { return std::string(1, character); });
}

}  // namespace typeflow::detail::board
// ---- typeflow/system/files.hpp
#ifndef TYPEFLOW_SYSTEM_FILES_HPP
#define TYPEFLOW_SYSTEM_FILES_HPP
// The calls on files that differ between systems. Each that fails gives a negative number, false or nothing, and
// leaves the cause in `errno`.

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <string_view>
#include <system_error>

// ---- typeflow/system/posix_files.hpp
#ifndef TYPEFLOW_SYSTEM_POSIX_FILES_HPP
#define TYPEFLOW_SYSTEM_POSIX_FILES_HPP
// files.hpp on Linux, macOS and WASI.

// ---- typeflow/system/file_status.hpp
#ifndef TYPEFLOW_SYSTEM_FILE_STATUS_HPP
#define TYPEFLOW_SYSTEM_FILE_STATUS_HPP

#include <sys/stat.h>

#include <cstdint>


namespace typeflow::detail {

struct FileStatus {
  /// From any system's `struct stat`.
  explicit FileStatus(const auto& status)
      : is_regular((status.st_mode & S_IFMT) == S_IFREG),
        is_directory((status.st_mode & S_IFMT) == S_IFDIR),
        size(static_cast<std::uint64_t>(status.st_size)) {}

  const char* why_irregular() const { return is_directory ? "it is a directory" : "it is not a regular file"; }

  bool is_regular;
  bool is_directory;
  std::uint64_t size;
};

}  // namespace typeflow::detail
#endif

#if !defined(_WIN32)

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#if defined(__linux__)
#include <sys/xattr.h>
#endif

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace typeflow::detail::files {

using Path = std::filesystem::path;

/// For messages.
inline std::string text_of(const Path& path) { return path.native(); }

inline std::optional<FileStatus> status_of(const Path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? std::optional(FileStatus(status)) : std::nullopt;
}

inline std::optional<FileStatus> status_of(int file) {
  struct stat status{};
  return ::fstat(file, &status) == 0 ? std::optional(FileStatus(status)) : std::nullopt;
}

inline bool is_writable(const Path& path) { return ::access(path.c_str(), W_OK) == 0; }

/// Empty unless `path` is a symbolic link.
inline Path link_target(const Path& path) {
  std::array<char, 4096> text{};
  const auto length = ::readlink(path.c_str(), text.data(), text.size());
  return std::string_view(text.data(), length < 0 ? 0 : static_cast<std::size_t>(length));
}

/// Without O_NONBLOCK, opening a named pipe would wait for a writer.
inline int open_to_read(const Path& path) { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK); }

/// Fails with EEXIST if there is such a file.
inline int create(const Path& path, bool is_private) {
  return ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_private ? 0600 : 0666);
}

inline void close(int file) { ::close(file); }

inline std::ptrdiff_t read_at(int file, std::uint64_t offset, char* destination, std::size_t count) {
  return ::pread(file, destination, count, static_cast<off_t>(offset));
}

inline std::ptrdiff_t write_some(int file, std::string_view bytes) { return ::write(file, bytes.data(), bytes.size()); }

/// Waits until the disk has what was written.
inline bool flush(int file) {
#if defined(F_FULLFSYNC)  // On macOS, fsync leaves it in the drive's cache.
  if (::fcntl(file, F_FULLFSYNC) == 0) return true;
#endif
  return ::fsync(file) == 0;
}

/// Gives a new file the access that `old` has, as far as this process may. Some file systems have no such thing, nor
/// has WASI.
inline void copy_access([[maybe_unused]] const Path& old, const Path& /*path*/, [[maybe_unused]] int file) {
#if !defined(__wasi__)
  struct stat was{};
  if (::stat(old.c_str(), &was) != 0) return;
  // Only root can give a file away, but anyone can give it to a group of their own.
  const bool has_group =
      ::fchown(file, was.st_uid, was.st_gid) == 0 || ::fchown(file, static_cast<uid_t>(-1), was.st_gid) == 0;
  // Another group gets only what everyone had.
  ::fchmod(file,
           static_cast<mode_t>(has_group ? was.st_mode & 0777U : (was.st_mode & 0707U) | (was.st_mode & 07U) << 3U));
#endif
#if defined(__linux__)
  constexpr const char* access_list = "system.posix_acl_access";
  std::string entries(65'536, '\0');  // The most that an attribute can hold.
  const auto length = ::getxattr(old.c_str(), access_list, entries.data(), entries.size());
  if (length <= 0) {
    ::fremovexattr(file, access_list);  // It may have inherited one from its folder.
  } else if (has_group) {
    ::fsetxattr(file, access_list, entries.data(), static_cast<std::size_t>(length), 0);
  }
#endif
}

/// Takes the place of any file at `to` in one step.
inline bool rename(const Path& from, const Path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) return false;
  // The new name lasts through a power cut only once its folder is flushed, which not every file system can do.
  if (const int folder = open_to_read(Path(to).replace_filename(".")); folder >= 0) {
    flush(folder);
    close(folder);
  }
  return true;
}

inline void remove(const Path& path) { ::unlink(path.c_str()); }

}  // namespace typeflow::detail::files

#endif
#endif
// ---- typeflow/system/windows_files.hpp
#ifndef TYPEFLOW_SYSTEM_WINDOWS_FILES_HPP
#define TYPEFLOW_SYSTEM_WINDOWS_FILES_HPP
// files.hpp on Windows, where a path is UTF-16. posix_files.hpp says what each function does.


#if defined(_WIN32)

#include <fcntl.h>
#include <io.h>
#include <share.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

// As <windows.h> declares them. Including that would give its thousands of macros to the user.
extern "C" {
__declspec(dllimport) unsigned long __stdcall GetLastError();
__declspec(dllimport) int __stdcall MoveFileExW(const wchar_t*, const wchar_t*, unsigned long);
__declspec(dllimport) int __stdcall GetFileSecurityW(const wchar_t*, unsigned long, void*, unsigned long,
                                                     unsigned long*);
__declspec(dllimport) int __stdcall SetFileSecurityW(const wchar_t*, unsigned long, void*);
}
#if defined(_MSC_VER)
#pragma comment(lib, "advapi32")
#endif

namespace typeflow::detail::files {

using Path = std::filesystem::path;

inline std::string text_of(const Path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

inline std::optional<FileStatus> status_of(const Path& path) {
  struct _stat64 status{};
  return ::_wstat64(path.c_str(), &status) == 0 ? std::optional(FileStatus(status)) : std::nullopt;
}

inline std::optional<FileStatus> status_of(int file) {
  struct _stat64 status{};
  return ::_fstat64(file, &status) == 0 ? std::optional(FileStatus(status)) : std::nullopt;
}

inline bool is_writable(const Path& path) {
  constexpr int to_write = 2;
  return ::_waccess(path.c_str(), to_write) == 0;
}

inline Path link_target(const Path& path) {
  std::error_code not_a_link;
  return std::filesystem::read_symlink(path, not_a_link);
}

inline int open(const Path& path, int flags) {
  int file = -1;
  ::_wsopen_s(&file, path.c_str(), flags | _O_BINARY | _O_NOINHERIT, _SH_DENYNO, _S_IREAD | _S_IWRITE);
  return file;
}

inline int open_to_read(const Path& path) { return open(path, _O_RDONLY); }

inline int create(const Path& path, bool /*is_private*/) { return open(path, _O_WRONLY | _O_CREAT | _O_EXCL); }

inline void close(int file) { ::_close(file); }

inline std::ptrdiff_t read_at(int file, std::uint64_t offset, char* destination, std::size_t count) {
  if (::_lseeki64(file, static_cast<std::int64_t>(offset), SEEK_SET) < 0) return -1;
  return ::_read(file, destination, static_cast<unsigned>(count));
}

inline std::ptrdiff_t write_some(int file, std::string_view bytes) {
  return ::_write(file, bytes.data(), static_cast<unsigned>(bytes.size()));
}

inline bool flush(int file) { return ::_commit(file) == 0; }

inline void copy_access(const Path& old, const Path& path, int /*file*/) {
  constexpr unsigned long access_list = 4;  // DACL_SECURITY_INFORMATION
  unsigned long size = 0;
  ::GetFileSecurityW(old.c_str(), access_list, nullptr, 0, &size);
  std::vector<char> security(size);
  if (::GetFileSecurityW(old.c_str(), access_list, security.data(), size, &size) != 0)
    ::SetFileSecurityW(path.c_str(), access_list, security.data());
}

inline bool rename(const Path& from, const Path& to) {
  constexpr unsigned long replace_existing = 1, write_through = 8, sharing_violation = 32, access_denied = 5;
  if (::MoveFileExW(from.c_str(), to.c_str(), replace_existing | write_through) != 0) return true;
  const unsigned long cause = ::GetLastError();
  errno = cause == sharing_violation ? EBUSY : cause == access_denied ? EACCES : EIO;
  return false;
}

inline void remove(const Path& path) { ::_wunlink(path.c_str()); }

}  // namespace typeflow::detail::files

#endif
#endif

namespace typeflow::detail {

/// The most that one call of `read_at` or `write_some` is asked for. Some systems refuse more than 2 GiB.
inline constexpr std::size_t largest_transfer = std::size_t{1} << 30U;

/// False on failure, whose cause is in `errno`.
inline bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const std::ptrdiff_t written = files::write_some(descriptor, bytes.substr(0, largest_transfer));
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

/// Makes a folder and those above it, unless they exist.
inline std::error_code make_folders(const files::Path& folder) {
  std::error_code error;
#if defined(__wasi__)  // Its libc++ has paths, but no operations on them.
  files::Path made;
  for (const files::Path& part : folder) {
    const bool exists = ::mkdir((made /= part).c_str(), 0777) == 0 || errno == EEXIST;
    error = std::error_code(exists ? 0 : errno, std::generic_category());
  }
#else
  std::filesystem::create_directories(folder, error);
#endif
  return error;
}

/// Closes a file descriptor, unless it is negative.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) files::close(number_);
  }

  int get() const { return number_; }

 private:
  int number_;
};

}  // namespace typeflow::detail
#endif

namespace typeflow::detail::board {

/// The fields of `Event`. Like the other such enums in this folder, it has the numbers of TensorFlow's .proto files.
enum class Event : protozero::pbf_tag_type {
  wall_time = 1,
  step = 2,
  file_version = 3,
  graph_def = 4,
  summary = 5,
  tagged_run_metadata = 8,
};

/// `data` in a TFRecord: its length and itself, each followed by a checksum.
inline std::string as_record(std::string_view data) {
  const auto checksum = [](std::string_view bytes) {
    boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> castagnoli;
    castagnoli.process_bytes(bytes.data(), bytes.size());
    return little_endian(std::rotr(static_cast<std::uint32_t>(castagnoli.checksum()), 15) + 0xa282ead8U);
  };
  const std::string length = little_endian(std::uint64_t{data.size()});
  return join({length, checksum(length), data, checksum(data)});
}

/// A new file of events in a folder. Each event goes to the system whole and at once, so TensorBoard sees it while
/// the program runs, and killing the program loses nothing. Threads may share it.
class EventFile {
 public:
  EventFile(const std::filesystem::path& folder, const Origin& caller) {
    if (const std::error_code error = make_folders(folder))
      fail_at(caller, {"cannot make the folder \"", files::text_of(folder), "\": ", error.message()});
    do {  // TensorBoard reads a folder's files in the order of their names.
      const timespec now = wall_time();
      const Decimal padded_fraction(1'000'000'000 + now.tv_nsec);
      path_ = folder / join({"events.out.tfevents.", Decimal(now.tv_sec), ".",
                             std::string_view(padded_fraction).substr(1), ".typeflow"});
      file_.emplace(files::create(path_, /*is_private=*/false));
    } while (file_->get() < 0 && errno == EEXIST);
    if (file_->get() < 0) fail_at(caller, {"cannot create \"", files::text_of(path_), "\": ", std::strerror(errno)});
    write(Event::file_version, "brain.Event:2", 0, caller);
  }

  const std::filesystem::path& path() const { return path_; }

  void write(Event field, const std::string& content, std::int64_t step, const Origin& caller) {
    const timespec now = wall_time();
    std::string event;
    protozero::pbf_builder<Event> fields(event);
    fields.add_double(Event::wall_time, static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9);
    fields.add_int64(Event::step, step);
    fields.add_bytes(field, content);
    const std::string record = as_record(event);

    const std::lock_guard lock(mutex_);
    if (!file_) fail_at(caller, {"\"", files::text_of(path_), "\" is closed; make a new FileWriter"});
    if (write_all(file_->get(), record)) return;
    const std::string cause = std::strerror(errno);
    file_.reset();  // No reader gets past a torn record, so whatever came after it would be lost unnoticed.
    fail_at(caller, {"cannot write to \"", files::text_of(path_), "\": ", cause});
  }

  void close() {
    const std::lock_guard lock(mutex_);
    file_.reset();
  }

  /// How many values of this `kind` were offered under `tag` before this one.
  std::int64_t count_offer(std::string_view kind, std::string_view tag) {
    const std::lock_guard lock(mutex_);
    return offers_[join({kind, "/", tag})]++;
  }

 private:
  std::filesystem::path path_;
  Mutex mutex_;
  std::optional<Descriptor> file_;
  std::map<std::string, std::int64_t> offers_;
};

}  // namespace typeflow::detail::board
// ---- typeflow/summary/graph_def.hpp

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <protozero/pbf_builder.hpp>
#include <string>
#include <string_view>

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
// ---- typeflow/summary/drawing.hpp

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>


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

// The messages that TensorBoard's graph dashboard reads.
namespace typeflow::detail::board {

using protozero::pbf_builder;
using protozero::pbf_tag_type;

enum class GraphDef : pbf_tag_type { node = 1 };
enum class NodeDef : pbf_tag_type { name = 1, op, input, device, attr };
enum class MapEntry : pbf_tag_type { key = 1, value };
enum class AttrValue : pbf_tag_type { list = 1, s = 2, shape = 7 };
enum class TensorShape : pbf_tag_type { dim = 2 };
enum class Dim : pbf_tag_type { size = 1 };

enum class TaggedRunMetadata : pbf_tag_type { tag = 1, run_metadata };
enum class RunMetadata : pbf_tag_type { step_stats = 1 };
enum class StepStats : pbf_tag_type { dev_stats = 1 };
enum class DeviceStepStats : pbf_tag_type { device = 1, node_stats };
enum class NodeExecStats : pbf_tag_type { node_name = 1, all_start_micros = 2, all_end_rel_micros = 5 };

inline constexpr const char* device = "/device:CPU:0";

/// A message whose only field holds `content`. Unlike a nested builder, it keeps a content that is empty.
template <class Fields>
std::string wrapped(Fields field, const std::string& content) {
  std::string message;
  pbf_builder<Fields>(message).add_bytes(field, content);
  return message;
}

/// An `upto` axis is one of unknown extent.
inline std::string tensor_shape(const Layout& layout) {
  std::string shape;
  for (std::size_t axis = 0; axis != layout.rank; ++axis) {
    std::string dim;
    const auto extent = static_cast<std::int64_t>(layout.extents[axis]);
    pbf_builder<Dim>(dim).add_int64(Dim::size, axis == 0 && layout.has_upto ? -1 : extent);
    shape += wrapped(TensorShape::dim, dim);
  }
  return shape;
}

inline void add_attributes(pbf_builder<NodeDef>& definition, const Vertex& vertex, const Drawing& drawing) {
  const auto add = [&](const char* key, const std::string& value) {
    pbf_builder<MapEntry> entry(definition, NodeDef::attr);
    entry.add_string(MapEntry::key, key);
    entry.add_message(MapEntry::value, value);
  };
  const auto add_text = [&](const char* key, std::string_view text) {
    if (!text.empty()) add(key, wrapped(AttrValue::s, as_utf8(text)));
  };

  const Node& node = *vertex.node;
  const Layout& layout = debugger::layout_of(node);
  if (debugger::has_value(node)) {
    add("_output_shapes", wrapped(AttrValue::list, wrapped(AttrValue::shape, tensor_shape(layout))));
    add_text("tensor", describe(layout));
  }
  if (debugger::is_constant(node))
    add_text("value", debugger::Statistics::of({&layout, node.as<ConstantValue>().bytes.data()}).text());
  if (const Site site = if_users(node.origin.site); site.line() != 0)
    add_text("source", join({site.file_name(), ":", Decimal(site.line())}));
  if (vertex.fused_into != nullptr) add_text("fused_into", drawing.name_of(*vertex.fused_into));
}

inline std::string graph_def(const Drawing& drawing) {
  std::string bytes;
  pbf_builder<GraphDef> graph(bytes);
  for (const Vertex& vertex : drawing.vertices) {
    pbf_builder<NodeDef> definition(graph, GraphDef::node);
    definition.add_string(NodeDef::name, vertex.name);
    // TensorBoard draws a "Const" as a dot beside its user.
    definition.add_string(NodeDef::op, debugger::is_constant(*vertex.node) ? "Const" : as_utf8(vertex.node->origin.op));
    for (const bool is_control : {false, true}) {
      for (const Vertex::Input& input : vertex.inputs) {
        if (input.is_control == is_control)
          definition.add_string(NodeDef::input, join({is_control ? "^" : "", drawing.vertices[input.from].name}));
      }
    }
    definition.add_string(NodeDef::device, device);
    add_attributes(definition, vertex, drawing);
  }
  return bytes;
}

/// By the names of the nodes.
using Times = std::map<std::string, std::chrono::microseconds>;

inline std::string tagged_run_metadata(std::string_view tag, const Times& times) {
  std::string on_device = wrapped(DeviceStepStats::device, device);
  pbf_builder<DeviceStepStats> all(on_device);
  for (const auto& [name, time] : times) {
    pbf_builder<NodeExecStats> stats(all, DeviceStepStats::node_stats);
    stats.add_string(NodeExecStats::node_name, name);
    stats.add_int64(NodeExecStats::all_start_micros, 1);  // TensorBoard shows only durations, but needs a start.
    stats.add_int64(NodeExecStats::all_end_rel_micros, time.count());
  }
  const std::string metadata = wrapped(RunMetadata::step_stats, wrapped(StepStats::dev_stats, on_device));
  return wrapped(TaggedRunMetadata::tag, as_utf8(tag)) + wrapped(TaggedRunMetadata::run_metadata, metadata);
}

}  // namespace typeflow::detail::board
// ---- typeflow/summary/kinds.hpp

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <protozero/pbf_builder.hpp>
#include <string>
#include <string_view>
#include <vector>

// ---- typeflow/summary/media.hpp

#include <boost/crc.hpp>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>


// The two formats that TensorBoard hands to the browser.
namespace typeflow::detail::board {

/// `data` as a zlib stream of stored blocks, which is valid with no compressor.
inline std::string zlib_stream(std::string_view data) {
  std::uint32_t sum = 1;
  std::uint32_t sum_of_sums = 0;
  for (const char byte : data) {  // Adler-32.
    sum = (sum + static_cast<unsigned char>(byte)) % 65521;
    sum_of_sums = (sum_of_sums + sum) % 65521;
  }
  std::string stream = "\x78\x01";
  do {
    const std::string_view block = data.substr(0, UINT16_MAX);
    data.remove_prefix(block.size());
    const auto length = static_cast<std::uint16_t>(block.size());
    append(stream, {little_endian(std::uint8_t{data.empty()}), little_endian(length),
                    little_endian(static_cast<std::uint16_t>(~length)), block});
  } while (!data.empty());
  return stream + big_endian(sum_of_sums << 16U | sum);
}

/// `pixels` has a byte for each of 1, 3 or 4 channels: grey, RGB or RGBA.
inline std::string png_file(std::string_view pixels, std::uint32_t height, std::uint32_t width, std::size_t channels) {
  const auto chunk = [](std::string_view type, std::string_view data) {
    const std::string body = join({type, data});
    boost::crc_32_type crc;
    crc.process_bytes(body.data(), body.size());
    return join({big_endian(static_cast<std::uint32_t>(data.size())), body,
                 big_endian(static_cast<std::uint32_t>(crc.checksum()))});
  };
  constexpr char bit_depth = 8;
  constexpr char colour_types[] = {0, 0, 4, 2, 6};
  const std::string format{bit_depth, colour_types[channels], 0, 0, 0};

  std::string rows;
  constexpr std::string_view no_filter("\0", 1);
  for (std::size_t row = 0; row != height; ++row)
    append(rows, {no_filter, pixels.substr(row * width * channels, width * channels)});
  return join({"\x89PNG\r\n\x1a\n", chunk("IHDR", join({big_endian(width), big_endian(height), format})),
               chunk("IDAT", zlib_stream(rows)), chunk("IEND", "")});
}

/// `samples` are of 16 bits, little-endian, with the channels interleaved.
inline std::string wav_file(std::string_view samples, std::uint32_t sample_rate, std::uint16_t channels) {
  const auto chunk = [](std::string_view type, std::string_view data) {
    return join({type, little_endian(static_cast<std::uint32_t>(data.size())), data});
  };
  constexpr std::uint16_t pcm = 1;
  constexpr std::uint16_t bits = 16;
  const auto frame_bytes = static_cast<std::uint16_t>(channels * bits / 8);
  const std::string format =
      join({little_endian(pcm), little_endian(channels), little_endian(sample_rate),
            little_endian(sample_rate * frame_bytes), little_endian(frame_bytes), little_endian(bits)});
  return chunk("RIFF", join({"WAVE", chunk("fmt ", format), chunk("data", samples)}));
}

}  // namespace typeflow::detail::board

// The kinds of summary. Each says which tensors it takes, and encodes one as TensorFlow 1's operation does.
namespace typeflow {

template <class Given>
struct a_scalar_summary_needs_a_scalar_not;
template <class Given>
struct images_need_batch_height_width_and_1_3_or_4_channels_not;
template <class Given>
struct an_image_summary_needs_floats_or_uint8_not;
template <class Given>
struct audio_needs_batch_frames_and_perhaps_channels_not;

namespace detail::board {

using debugger::Elements;

enum class Summary : protozero::pbf_tag_type { value = 1 };
enum class Value : protozero::pbf_tag_type { tag = 1, simple_value = 2, image = 4, histo = 5, audio = 6 };
using SummaryBuilder = protozero::pbf_builder<Summary>;

inline protozero::pbf_builder<Value> add_value(SummaryBuilder& summary, std::string_view tag) {
  protozero::pbf_builder<Value> value(summary, Summary::value);
  value.add_string(Value::tag, as_utf8(tag));
  return value;
}

/// Calls `add(value, elements)` for the first `most` items of a batch, each under a tag of its own.
inline void add_each_item(SummaryBuilder& summary, std::string_view tag, Elements batch, std::size_t most,
                          const auto& add) {
  const Layout& all = *batch.layout;
  for (std::size_t i = 0; i != std::min(most, all.extents[0]); ++i) {
    const Layout one{all.dtype, all.rank - 1, all.extents + 1, all.size / all.extents[0], all.bytes / all.extents[0]};
    auto value = add_value(summary, most == 1 ? std::string(tag) : join({tag, "/", Decimal(i)}));
    add(value, Elements{&one, static_cast<const std::byte*>(batch.data) + i * one.bytes});
  }
}

struct ScalarKind {
  static constexpr std::string_view name = "ScalarSummary";

  template <class T, class S>
  static constexpr auto check(Spec<T, S>) {
    return first_refusal(AnyDtype<T>{}, Require < S::rank == 0, a_scalar_summary_needs_a_scalar_not < S >> {});
  }

  void encode(SummaryBuilder& summary, std::string_view tag, Elements number, const Origin& /*origin*/) const {
    add_value(summary, tag).add_float(Value::simple_value, static_cast<float>(number[0]));
  }
};

struct HistogramKind {
  static constexpr std::string_view name = "HistogramSummary";

  template <class T, class S>
  static constexpr auto check(Spec<T, S>) {
    return AnyDtype<T>{};
  }

  void encode(SummaryBuilder& summary, std::string_view tag, Elements numbers, const Origin& origin) const {
    const auto statistics = debugger::Statistics::of(numbers);
    if (statistics.finite != numbers.layout->size)
      fail_at(origin, {"a histogram has no bucket for NaN or infinity, and its tensor has ", statistics.text()});

    static const std::vector<double> limits = bucket_limits();
    std::vector<double> counts(limits.size());
    double sum = 0;
    double sum_of_squares = 0;
    for (std::size_t i = 0; i != numbers.layout->size; ++i) {
      const double number = numbers[i];
      ++counts[static_cast<std::size_t>(std::upper_bound(limits.begin(), limits.end() - 1, number) - limits.begin())];
      sum += number;
      sum_of_squares += number * number;
    }

    std::vector<double> kept_limits;
    std::vector<double> kept_counts;
    for (std::size_t i = 0; i != limits.size(); ++i) {
      if (counts[i] == 0 && i + 1 != limits.size() && counts[i + 1] == 0) continue;  // Empty neighbours merge.
      kept_limits.push_back(limits[i]);
      kept_counts.push_back(counts[i]);
    }

    auto value = add_value(summary, tag);
    protozero::pbf_builder<Field> histogram(value, Value::histo);
    histogram.add_double(Field::min, statistics.min);
    histogram.add_double(Field::max, statistics.max);
    histogram.add_double(Field::num, static_cast<double>(numbers.layout->size));
    histogram.add_double(Field::sum, sum);
    histogram.add_double(Field::sum_squares, sum_of_squares);
    histogram.add_packed_double(Field::bucket_limit, kept_limits.begin(), kept_limits.end());
    histogram.add_packed_double(Field::bucket, kept_counts.begin(), kept_counts.end());
  }

 private:
  enum class Field : protozero::pbf_tag_type { min = 1, max, num, sum, sum_squares, bucket_limit, bucket };

  /// The right edges of the buckets, which widen by a tenth each on both sides of 0.
  static std::vector<double> bucket_limits() {
    std::vector<double> positive{1e-12};
    while (positive.back() * 1.1 < 1e20) positive.push_back(positive.back() * 1.1);
    positive.push_back(std::numeric_limits<double>::max());

    std::vector<double> limits(positive.rbegin(), positive.rend());
    for (double& limit : limits) limit = -limit;
    limits.push_back(0);
    limits.insert(limits.end(), positive.begin(), positive.end());
    return limits;
  }
};

struct ImageKind {
  static constexpr std::string_view name = "ImageSummary";
  std::size_t max_outputs;

  template <class T, class S>
  static constexpr auto check(Spec<T, S>) {
    constexpr Dims dims = dims_of<S>;
    constexpr bool fits = S::rank == 4 && dims[1] * dims[2] != 0 && (dims[3] == 1 || dims[3] == 3 || dims[3] == 4);
    constexpr bool has_shades = std::floating_point<T> || std::same_as<T, std::uint8_t>;
    return first_refusal(Require<has_shades, an_image_summary_needs_floats_or_uint8_not<T>>{},
                         Require<fits, images_need_batch_height_width_and_1_3_or_4_channels_not<S>>{});
  }

  void encode(SummaryBuilder& summary, std::string_view tag, Elements batch, const Origin& /*origin*/) const {
    add_each_item(summary, join({tag, "/image"}), batch, max_outputs, [](auto& value, Elements pixels) {
      const auto height = static_cast<std::uint32_t>(pixels.layout->extents[0]);
      const auto width = static_cast<std::uint32_t>(pixels.layout->extents[1]);
      const std::size_t channels = pixels.layout->extents[2];
      protozero::pbf_builder<Field> image(value, Value::image);
      image.add_uint32(Field::height, height);
      image.add_uint32(Field::width, width);
      image.add_uint64(Field::colorspace, channels);
      image.add_bytes(Field::encoded_image_string, png_file(as_bytes(pixels, channels), height, width, channels));
    });
  }

 private:
  enum class Field : protozero::pbf_tag_type { height = 1, width, colorspace, encoded_image_string };

  /// Floats are scaled to fill a byte, with 0 in the middle if any is negative. A pixel that is not finite is red.
  static std::string as_bytes(Elements image, std::size_t channels) {
    const std::size_t size = image.layout->size;
    if (image.layout->dtype == Dtype::uint8) return {static_cast<const char*>(image.data), size};

    const auto is_bad = [&](std::size_t i) { return image.non_finite(i - i % channels, channels).any(); };
    bool has_negative = false;
    double peak = 0;
    for (std::size_t i = 0; i != size; ++i) {
      if (is_bad(i)) continue;
      has_negative = has_negative || image[i] < 0;
      peak = std::max(peak, std::abs(image[i]));
    }

    constexpr std::string_view red("\xff\0\0\xff", 4);
    std::string bytes(size, '\0');
    for (std::size_t i = 0; i != size; ++i) {
      const double share = peak < 1e-6 || is_bad(i) ? 0 : image[i] / peak;
      const auto shade = static_cast<std::uint8_t>(has_negative ? 128 + 127 * share : 255 * share);
      bytes[i] = is_bad(i) ? red[i % channels] : static_cast<char>(shade);
    }
    return bytes;
  }
};

struct AudioKind {
  static constexpr std::string_view name = "AudioSummary";
  std::size_t max_outputs;
  std::uint32_t sample_rate;

  template <class T, class S>
  static constexpr auto check(Spec<T, S>) {
    constexpr bool fits = S::rank == 2 || (S::rank == 3 && dims_of<S>[2] != 0 && dims_of<S>[2] <= INT16_MAX);
    return first_refusal(Floats<T>{}, Require<fits, audio_needs_batch_frames_and_perhaps_channels_not<S>>{});
  }

  void encode(SummaryBuilder& summary, std::string_view tag, Elements batch, const Origin& /*origin*/) const {
    add_each_item(summary, join({tag, "/audio"}), batch, max_outputs, [&](auto& value, Elements clip) {
      const auto channels = static_cast<std::uint16_t>(clip.layout->rank == 2 ? clip.layout->extents[1] : 1);
      protozero::pbf_builder<Field> audio(value, Value::audio);
      audio.add_float(Field::sample_rate, static_cast<float>(sample_rate));
      audio.add_uint64(Field::num_channels, channels);
      audio.add_uint64(Field::length_frames, clip.layout->extents[0]);
      audio.add_bytes(Field::encoded_audio_string, wav_file(as_samples(clip), sample_rate, channels));
      audio.add_string(Field::content_type, "audio/wav");
    });
  }

 private:
  enum class Field : protozero::pbf_tag_type {
    sample_rate = 1,
    num_channels,
    length_frames,
    encoded_audio_string,
    content_type
  };

  /// Whatever lies outside [-1, 1] is clipped, and NaN is silence.
  static std::string as_samples(Elements clip) {
    std::string samples;
    for (std::size_t i = 0; i != clip.layout->size; ++i) {
      const double level = clip.non_finite(i).nan ? 0 : std::clamp(clip[i] * 32768, -32768.0, 32767.0);
      samples += little_endian(static_cast<std::uint16_t>(std::lround(level)));
    }
    return samples;
  }
};

}  // namespace detail::board
}  // namespace typeflow
// ---- typeflow/summary/write_summary.hpp

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>


// The operation that writes a summary. Like a print it is an effect, so it runs in build order if a fetch needs it.
namespace typeflow {

template <class Given>
struct the_step_of_a_summary_must_be_one_integer_not;

namespace detail::board {

template <class Kind, operand X, operand Step>
using SummaryVerdict = decltype(first_refusal(
    Kind::check(SpecAlone<X>{}),
    Require<number_for<typename SpecAlone<Step>::dtype, std::int64_t> && SpecAlone<Step>::shape::rank == 0,
            the_step_of_a_summary_must_be_one_integer_not<SpecAlone<Step>>>{}));

template <class Kind, class X, class Step>
concept can_summarize = !refusal<SummaryVerdict<Kind, X, Step>>;

/// Where one summary goes, and when.
struct Destination {
  std::shared_ptr<EventFile> file;
  std::int64_t every_n = 1;
  PrintCondition condition;

  template <class Kind>
  void write(const Kind& kind, const Origin& origin, const std::string& tag, Elements data, Elements step) const {
    if (every_n != 1 && file->count_offer(Kind::name, tag) % every_n != 0) return;
    std::string summary;
    SummaryBuilder builder(summary);
    kind.encode(builder, tag, data, origin);
    // `step[0]` is a double, which would round a step such as a time in nanoseconds.
    const bool is_wide = step.layout->dtype == Dtype::int64;
    const auto count = is_wide ? *static_cast<const std::int64_t*>(step.data) : static_cast<std::int64_t>(step[0]);
    if (!summary.empty()) file->write(Event::summary, summary, count, origin);
  }
};

/// Its operands are the data, the step, and then its condition if it has one. For `HasNoNode`, see `PrintV2`.
template <class Kind, bool HasNoNode>
struct WriteSummary : Operation {
  static constexpr auto traits = Traits{.name = Kind::name,
                                        .is_effect = true,
                                        .is_action = true,
                                        .tracing = HasNoNode ? Tracing::unknown : Tracing::as_operands,
                                        .rows = RowRule::passed_on};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr NoValue infer(auto /*data*/, auto /*step*/) { return {}; }

  struct Attributes : Payload {
    Kind kind{};
    Destination destination;
  };

  struct Planned {
    const Node* node;
    std::string tag;
    const Layout* data;
    const Layout* step;
  };

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    draft.emit_on_operands(task, &run, 0).step.arguments.context = &draft.plan.records.make<Planned>(
        task.node, full_name(task.node->origin), &task.operands[0]->live_layout(), &task.operands[1]->layout());
  }

  static void run(const Arguments& arguments) {
    const Planned& planned = *static_cast<const Planned*>(arguments.context);
    const Attributes& own = planned.node->template as<Attributes>();
    if (!own.destination.condition.holds(arguments, 2)) return;
    own.destination.write(own.kind, planned.node->origin, planned.tag, {planned.data, arguments.get<const void>(0)},
                          {planned.step, arguments.get<const void>(1)});
  }
};

template <class Kind, class X, class Step>
auto build_summary(const Kind& kind, const Destination& destination, const Origin& call, const X& data,
                   const Step& step) {
  using Op = WriteSummary<Kind, !node_like<X> && !node_like<Step>>;
  auto summary = build<Op>(call.site, to_node(data), to_node(step));
  summary.node_->origin.name = call.name;
  destination.condition.add_to(*summary.node_);
  auto& attributes = attach<typename Op::Attributes>(*summary.node_);
  attributes.kind = kind;
  attributes.destination = destination;
  return summary;
}

/// A node if `data` or `step` is one. Otherwise it writes now or, inside a `tf::function`, on every call.
template <class Kind, class X, class Step>
auto summarize(const Kind& kind, const Destination& destination, std::string_view tag, const X& data, const Step& step,
               Site site) {
  Origin call{Kind::name, std::string(tag), site};
  if (Context::current() != nullptr) call.named_in = Context::current()->place;
  if (tag.empty()) fail_at(call, {"its tag is empty"});
  if (destination.every_n < 1) fail_at(call, {"every_n is ", Decimal(destination.every_n), ", and must be 1 or more"});

  if constexpr (node_like<X> || node_like<Step>) {
    return build_summary(kind, destination, call, data, step);
  } else if (is_tracing()) {
    build_summary(kind, destination, call, data, step);
  } else if (destination.condition.holds_now(call)) {
    const auto& numbers = as_tensor<typename SpecAlone<X>::dtype>(data);
    const auto& count = as_tensor<typename SpecAlone<Step>::dtype>(step);
    destination.write(kind, call, full_name(call), {&SpecAlone<X>::layout, numbers.data()},
                      {&SpecAlone<Step>::layout, count.data()});
  }
}

}  // namespace detail::board
}  // namespace typeflow

namespace typeflow::summary {

struct Options {
  /// It writes the first of every so many values of its kind and tag for which `condition` holds.
  std::int64_t every_n = 1;
  /// A scalar bool node, such as `loss > 10.f`.
  detail::PrintCondition condition{};
};

struct MediaOptions {
  /// How many items of the batch to write.
  std::size_t max_outputs = 3;
  std::int64_t every_n = 1;
  detail::PrintCondition condition{};
};

/// One run's log, in a folder that TensorBoard reads. Copies of it, and the nodes that it builds, share its file.
///
/// A summary is a node with no value if its data or its step is a node or a variable. Otherwise it is written at once.
class FileWriter {
  using Site = detail::Site;
  using Scalar = detail::board::ScalarKind;
  using Histogram = detail::board::HistogramKind;
  using Image = detail::board::ImageKind;
  using Audio = detail::board::AudioKind;

 public:
  /// Makes `logdir` if need be, and a new file in it.
  explicit FileWriter(const std::filesystem::path& logdir, Site site = Site::current())
      : file_(std::make_shared<detail::board::EventFile>(logdir, detail::Origin{"FileWriter", {}, site})) {}

  /// There is no moving, so that no writer is ever without its file.
  FileWriter(const FileWriter&) = default;
  FileWriter& operator=(const FileWriter&) = default;
  ~FileWriter() = default;

  template <class X, class Step>
    requires detail::board::can_summarize<Scalar, X, Step>
  auto scalar(std::string_view tag, const X& data, const Step& step, const Options& options = {},
              Site site = Site::current()) const {
    return summarize(Scalar{}, destination(options), tag, data, step, site);
  }
  template <class X, class Step>
  auto scalar(std::string_view, const X&, const Step&, const Options& = {}) const
      -> decltype(message_of(detail::board::SummaryVerdict<Scalar, X, Step>{}));

  /// Of any shape. As in TensorFlow, NaN or an infinity is an Error.
  template <class X, class Step>
    requires detail::board::can_summarize<Histogram, X, Step>
  auto histogram(std::string_view tag, const X& data, const Step& step, const Options& options = {},
                 Site site = Site::current()) const {
    return summarize(Histogram{}, destination(options), tag, data, step, site);
  }
  template <class X, class Step>
  auto histogram(std::string_view, const X&, const Step&, const Options& = {}) const
      -> decltype(message_of(detail::board::SummaryVerdict<Histogram, X, Step>{}));

  /// (N,H,W,C), with 1, 3 or 4 channels. Bytes are shown as they are, and each image of floats is scaled.
  template <class X, class Step>
    requires detail::board::can_summarize<Image, X, Step>
  auto image(std::string_view tag, const X& data, const Step& step, const MediaOptions& options = {},
             Site site = Site::current()) const {
    return summarize(Image{options.max_outputs}, destination(options), tag, data, step, site);
  }
  template <class X, class Step>
  auto image(std::string_view, const X&, const Step&, const MediaOptions& = {}) const
      -> decltype(message_of(detail::board::SummaryVerdict<Image, X, Step>{}));

  /// (N,Frames) or (N,Frames,Channels), in [-1, 1].
  template <class X, class Step>
    requires detail::board::can_summarize<Audio, X, Step>
  auto audio(std::string_view tag, const X& data, double sample_rate, const Step& step,
             const MediaOptions& options = {}, Site site = Site::current()) const {
    const bool is_a_rate = sample_rate >= 1 && sample_rate <= 1e7;
    if (!is_a_rate)
      detail::fail_at({Audio::name, std::string(tag), site},
                      {"its sample_rate, before the step, must be 1 Hz to 10 MHz"});
    const Audio kind{options.max_outputs, static_cast<std::uint32_t>(sample_rate)};
    return summarize(kind, destination(options), tag, data, step, site);
  }
  template <class X, class Step>
  auto audio(std::string_view, const X&, double, const Step&, const MediaOptions& = {}) const
      -> decltype(message_of(detail::board::SummaryVerdict<Audio, X, Step>{}));

  /// Writes the graph that `Session::run` would run for these arguments. It runs nothing, and needs no feeds.
  template <detail::run_argument... Arguments>
    requires(detail::FetchedBy<Arguments...>::size != 0)
  void add_graph(const Arguments&... arguments) const {
    write_graph(detail::debugger::Outline::of(arguments...));
  }

  /// Writes how long each kernel of the last `add_graph` took, for the graph dashboard to show under `tag`.
  void add_run_metadata(const debug::Profile& profile, std::string_view tag, std::int64_t step = 0,
                        Site site = Site::current()) const {
    const detail::Origin call{"add_run_metadata", std::string(tag), site};
    if (tag.empty()) detail::fail_at(call, {"its tag is empty"});
    detail::board::Times times;
    for (const debug::Profile::Kernel& kernel : profile.kernels) {
      if (kernel.calls == 0 || !names_->contains(kernel.node)) continue;
      times[names_->at(kernel.node)] += std::chrono::ceil<std::chrono::microseconds>(kernel.time / profile.runs);
    }
    if (times.empty())
      detail::fail_at(call, {"none of its kernels is in the graph; call add_graph on its fetches first"});
    file_->write(detail::board::Event::tagged_run_metadata, detail::board::tagged_run_metadata(tag, times), step, call);
  }

  /// There is nothing for it to do, since each event is written as it happens.
  void flush() const {}

  /// Any later summary is an Error. Without this, the file closes when the last writer or node that shares it dies.
  void close() const { file_->close(); }

  /// Of its file.
  const std::filesystem::path& path() const { return file_->path(); }

 private:
  detail::board::Destination destination(const auto& options) const {
    return {file_, options.every_n, options.condition};
  }

  void write_graph(const detail::debugger::Outline& outline) const {
    const detail::board::Drawing drawing(outline);
    file_->write(detail::board::Event::graph_def, graph_def(drawing), 0, {"add_graph", {}, {}});
    names_->clear();
    for (const detail::board::Vertex& vertex : drawing.vertices) names_->emplace(vertex.node->identity, vertex.name);
  }

  /// What the last graph calls each node, by the node's identity.
  using Names = std::unordered_map<std::uint64_t, std::string>;

  std::shared_ptr<detail::board::EventFile> file_;
  std::shared_ptr<Names> names_ = std::make_shared<Names>();
};

}  // namespace typeflow::summary

/// So that a model may hold one.
template <>
inline constexpr bool typeflow::holds_no_variables<typeflow::summary::FileWriter> = true;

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

#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <typeflow/debug/blame.hpp>
#include <typeflow/debug/iterations.hpp>
#include <typeflow/debug/listeners.hpp>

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

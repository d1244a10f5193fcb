#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <typeflow/debug/blame.hpp>
#include <typeflow/debug/iterations.hpp>
#include <typeflow/debug/listeners.hpp>

namespace typeflow::detail::debugger {

/// Looks at one node of a plan, in a step before its own and a step after.
class Probe {
 public:
  Probe(Plan& plan, Listeners& listeners, Blame& blame, const Task& task, const LoopCounter* loop)
      : plan_(plan),
        listeners_(listeners),
        blame_(blame),
        node_(*task.node),
        op_(node_.origin.op),
        names_(names_with_variable(node_)),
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
    breakpoint(probe.op_.c_str(), probe.names_.empty() ? "" : probe.names_[0].c_str(), site.file_name(), site.line());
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
    return std::any_of(names_.begin(), names_.end(), [&](const std::string& name) { return listeners_.wants(name); });
  }

  void show(const void* data) const {
    for (const std::string& name : names_) {
      if (!listeners_.wants(name)) continue;
      const Interruption interruption(plan_);
      listeners_.show({name, node_, {suspect_.output.elements.layout, data}, Iterations::of(suspect_.loop)});
    }
  }

 private:
  static std::vector<std::string> names_with_variable(const Node& node) {
    std::vector<std::string> names = names_of(node);
    if (is_read(node) && is_named(subject_of(node))) names.push_back(scoped_name(subject_of(node)));
    return names;
  }

  static Source source_of(const Task& task) {
    if (task.feed != nullptr) return Source::feed;
    if (is_constant(*task.node)) return Source::constant;
    if (is_read(*task.node)) return task.operands[0]->feed != nullptr ? Source::feed : Source::variable;
    return task.runs && task.recipe->kernel != nullptr ? Source::computed : Source::passed_on;
  }

  /// An unnamed node goes by its name scopes, so that a pattern can allow all of one.
  bool is_allowed(const Node& node) const {
    const std::vector<std::string> names = names_with_variable(node);
    if (names.empty()) return listeners_.allows(node.origin.name_scope);
    return std::any_of(names.begin(), names.end(), [&](const std::string& name) { return listeners_.allows(name); });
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
  std::vector<std::string> names_;
  /// The nodes inside its kernel, if it comes from a unit that has no unfused recipes.
  Nodes hidden_;
  Suspect suspect_;
};

}  // namespace typeflow::detail::debugger

#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <typeflow/debug/dropped.hpp>
#include <typeflow/debug/outline.hpp>
#include <typeflow/debug/unconditional.hpp>
#include <typeflow/graph/node_registry.hpp>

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

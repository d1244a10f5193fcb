#pragma once

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <unordered_map>
#include <vector>

#include <typeflow/debug/outline.hpp>
#include <typeflow/ops/control/cond.hpp>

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

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <typeflow/core/allocation.hpp>
#include <typeflow/core/origin.hpp>
#include <typeflow/graph/globals.hpp>
#include <typeflow/graph/node_type.hpp>
#include <typeflow/system/bare_metal.hpp>

namespace typeflow::detail {

struct Node;
struct Recipes;
struct Scope;
using NodePtr = std::shared_ptr<Node>;
using ScopePtr = std::shared_ptr<Scope>;

/// Whatever is owned without its type being known: a constant's numbers, a Print's options, a cached plan.
struct Payload : Allocated {
  Payload() = default;
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  virtual ~Payload() = default;
};

/// A branch, or a part of a loop. Its nodes run only when `guard`, if it has one, equals `when`.
struct Scope : Allocated {
  ScopePtr parent;
  NodePtr guard;
  bool when = true;
  /// A loop is two scopes: one for its variables and condition, which has these set, and in it a guarded one for its
  /// body.
  bool repeats = false;
  std::weak_ptr<Node> loop_end{};
  /// All that was built in the loop, in the order of building. An `ArgumentOrder` must move them together.
  Vector<std::weak_ptr<Node>> contents{};
  /// How often the body runs, or SIZE_MAX if only a run can tell.
  std::size_t iterations = SIZE_MAX;
  /// An earlier scope that ran whenever this one does. If both are loops, this one goes through the iterations of that
  /// one backwards.
  ScopePtr mirrors{};
};

/// Whether `inner` is `outer` or lies inside it. Null is the outermost scope.
inline bool encloses(const Scope* outer, const Scope* inner) {
  while (inner != nullptr && inner != outer) inner = inner->parent.get();
  return inner == outer;
}

/// The innermost loop that `scope` is part of, or null.
inline const Scope* loop_around(const Scope* scope) {
  while (scope != nullptr && !scope->repeats) scope = scope->parent.get();
  return scope;
}

/// The outermost loop that `inner` is part of and `other` is not, or null.
inline const Scope* outermost_loop(const Scope* inner, const Scope* other) {
  const Scope* loop = nullptr;
  for (; !encloses(inner, other); inner = inner->parent.get()) loop = inner->repeats ? inner : loop;
  return loop;
}

/// Whether the nodes of `scope` have run, and still have their values, whenever the scope `user` runs.
[[gnu::noinline]] inline bool is_visible(const Scope* scope, const Scope* user) {
  if (encloses(scope, user)) return true;
  if (outermost_loop(scope, user) != nullptr) return false;
  for (; user != nullptr; user = user->parent.get()) {
    if (user->mirrors && is_visible(scope, user->mirrors.get())) return true;
  }
  return false;
}

/// One node of a graph, whatever its C++ type. It owns its inputs, and only its labels change once it is built.
struct Node : Allocated, std::enable_shared_from_this<Node> {
  const NodeType* type = nullptr;
  /// The operation as the unit that built the node saw it. See `Demand::check_operation`.
  const OpInfo* op = nullptr;
  /// Its place in the order of effects, which no other node has. Only an `ArgumentOrder` changes it.
  std::uint64_t serial = 0;
  /// The serial number that it was built with, which a Session keeps its state under.
  std::uint64_t identity = 0;
  SerialSource serial_source;
  ScopePtr scope;
  Origin origin;
  /// The operands that its type names, then any that are known only at run time.
  Vector<NodePtr> inputs;
  std::unique_ptr<Payload> attributes;
  /// A node with an `upto` axis whose number of rows this one goes by, though it is no input and need not run.
  NodePtr rows_like;
  /// Where a type was erased: the kernels for this node and for everything above it.
  const Recipes* recipes = nullptr;
  /// For the debugger: a list of `Label`s, and whether any plan has needed it.
  std::unique_ptr<Payload> labels;
  /// Its entries in `NodeRegistry`s.
  std::unique_ptr<Payload> registrations;
  Atomic<bool> was_needed{false};
  Node* next_to_destroy = nullptr;

  /// In place of the base's, whose check would link `abort` into firmware, and `malloc` with it.
  NodePtr shared_from_this() { return weak_from_this().lock(); }
  std::shared_ptr<const Node> shared_from_this() const { return weak_from_this().lock(); }

  template <class Attributes>
  Attributes& as() const {
    return static_cast<Attributes&>(*attributes);
  }
};

/// Destroys the nodes that die with `node` one after another, since recursion would overflow the stack on a long chain.
[[gnu::noinline]] inline void destroy_node(Node* node) {
  TYPEFLOW_THREAD_LOCAL Node* waiting = nullptr;
  TYPEFLOW_THREAD_LOCAL bool draining = false;
  if (node->op->is_action && !node->was_needed && on_dropped_action != nullptr) on_dropped_action(*node);
  node->next_to_destroy = std::exchange(waiting, node);
  if (std::exchange(draining, true)) return;
  while (waiting != nullptr) delete std::exchange(waiting, waiting->next_to_destroy);
  draining = false;
}

}  // namespace typeflow::detail

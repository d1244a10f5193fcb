#pragma once

#include <cstdint>
#include <utility>

#include <typeflow/autodiff/saved.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/graph/context.hpp>
#include <typeflow/graph/make_node.hpp>
#include <typeflow/plan/index.hpp>
#include <typeflow/plan/pool.hpp>

namespace typeflow::detail {

/// Says where the gradient of each forward node is built, and brings forward values there.
///
/// That is the node's own scope where it can be, so the gradient of a branch runs only if the branch did. The body of a
/// loop, and any branch in it, is mirrored by a scope of the backward loop.
class Mirror final : public Importer {
 public:
  /// `base` is the scope in which the gradient is asked for.
  explicit Mirror(ScopePtr base) : base_(std::move(base)) {}

  const Scope* base() const { return base_.get(); }

  void pair(const ScopePtr& forward, const ScopePtr& backward) {
    backward->mirrors = forward;
    scopes_.set(key_of(forward.get()), &records_.make<ScopePtr>(backward));
  }

  [[gnu::noinline]] ScopePtr scope_for(const ScopePtr& forward) {
    if (encloses(forward.get(), base())) return base_;
    if (const ScopePtr* const known = scopes_.find(key_of(forward.get())))
      return forward->repeats ? scope_for(LoopParts::of(*forward).body()) : *known;
    Context context;
    context.scope = scope_for(forward->parent);
    if (context.scope == forward->parent) return forward;
    // The branch is mirrored in a backward loop, or in the later branch or loop that asks for the gradient.
    pair(forward, open_scope(is_in_mirrored_loop(*forward->guard) ? saved_anything(forward->guard) : forward->guard,
                             forward->when));
    return scope_for(forward);
  }

  /// The node of `type`, a Saved, through which the backward pass sees `forward`.
  [[gnu::noinline]] NodePtr saved(const NodePtr& forward, const NodeType& type) {
    const Digest key{0, forward->serial};
    if (const NodePtr* const known = saved_.find(key)) return *known;
    auto& made = records_.make<NodePtr>(is_in_mirrored_loop(*forward)
                                            ? cross(type, forward, saved_in(*forward), scope_for(forward->scope))
                                            : stand_for(type, forward, forward->scope));
    saved_.set(key, &made);
    return made;
  }

  /// A node in the scope `to` that gives what `value` was each time that the scope `from` ran, last first.
  [[gnu::noinline]] static NodePtr cross(const NodeType& type, const NodePtr& value, const ScopePtr& from,
                                         const ScopePtr& to) {
    NodePtr node = stand_for(type, value, to);
    auto& crossing = attach<Crossing>(*node);
    crossing.from = from;
    crossing.keep(from.get(), to.get());
    return node;
  }

  /// A user's gradient function names forward nodes by their own types, and its kernels may fuse them. So one that can
  /// fuse is computed again, from saved values.
  [[gnu::noinline]] NodePtr bring_in(const NodePtr& node) override {
    if (!is_in_mirrored_loop(*node)) return node;
    if (node->op->fuses_as == Fusing::none || node->op->is_effect) return saved_anything(node);
    const Digest key{1, node->serial};
    const NodePtr* const known = saved_.find(key);
    if (known != nullptr && encloses((*known)->scope.get(), Context::current()->scope.get())) return *known;
    Vector<NodePtr> inputs;
    for (const NodePtr& input : node->inputs) inputs.push_back(bring_in(input));
    auto& copy = records_.make<NodePtr>(make_node(*node->type, node->origin.site, {}));
    copy->inputs = std::move(inputs);
    saved_.set(key, &copy);
    return copy;
  }

 private:
  static Digest key_of(const Scope* scope) { return {0, reinterpret_cast<std::uintptr_t>(scope)}; }

  bool is_in_mirrored_loop(const Node& node) const { return scopes_.find(key_of(loop_around(node.scope.get()))); }

  /// A loop variable is saved in the body, which the last test of the condition does not reach.
  static const ScopePtr& saved_in(const Node& node) {
    return node.scope->repeats ? LoopParts::of(*node.scope).body() : node.scope;
  }

  static NodePtr stand_for(const NodeType& type, const NodePtr& value, const ScopePtr& scope) {
    NodePtr node = make_node(type, value->origin.site, {});
    node->scope = scope;
    node->inputs.push_back(value);
    return node;
  }

  NodePtr saved_anything(const NodePtr& value) {
    const NodeType& type = DefinitionOf<NodeOf<SavedAnything>>::type;
    NodePtr node = cross(type, value, saved_in(*value), scope_for(value->scope));
    NodeType& own = node->as<Crossing>().type = type;
    own.layout = value->type->layout;
    node->type = &own;
    return node;
  }

  ScopePtr base_;
  Pool records_;
  Index<ScopePtr> scopes_;
  Index<NodePtr> saved_;
};

}  // namespace typeflow::detail

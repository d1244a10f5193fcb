#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string_view>
#include <utility>

#include <typeflow/core/allocation.hpp>
#include <typeflow/core/error.hpp>
#include <typeflow/core/origin.hpp>
#include <typeflow/graph/context.hpp>
#include <typeflow/graph/node.hpp>

namespace typeflow::detail {

[[gnu::noinline]] inline const NodePtr& checked(const NodePtr& node) {
  if (!node) fail({"an empty Tensor, or a node that was moved from, was used; assign a value to it first"});
  node->serial_source.check();
  return node;
}

inline void check_visible(const Node& node, const Scope* from) {
  if (is_visible(node.scope.get(), from)) return;
  fail_at(node.origin,
          {"it was built inside a branch or a loop, and is used outside it; return it from that function instead"});
}

/// `node`, or what stands for it in the current scope.
[[gnu::noinline]] inline NodePtr imported(const NodePtr& node) {
  const Context* const context = Context::current();
  if (context == nullptr || context->importer == nullptr) return checked(node);
  return is_visible(checked(node)->scope.get(), context->scope.get()) ? node : context->importer->bring_in(node);
}

/// Adds an input that `node` uses in the scope `used_in`.
[[gnu::noinline]] inline void add_input(Node& node, const NodePtr& input, const Scope* used_in) {
  check_visible(*checked(input), used_in);
  node.inputs.push_back(input);
}

/// A scope inside the current one, whose nodes run when `guard` equals `when`, or always if `guard` is null.
[[gnu::noinline]] inline ScopePtr open_scope(const NodePtr& guard, bool when) {
  ScopePtr scope = shared(new Scope);
  if (Context::current() != nullptr) scope->parent = Context::current()->scope;
  scope->when = when;
  if (guard) check_visible(*(scope->guard = imported(guard)), scope->parent.get());
  return scope;
}

/// A new node in the current scope. One with no site of its own, an operator's, takes that of its newest input.
[[gnu::noinline]] inline NodePtr make_node(const NodeType& type, Site site,
                                           std::initializer_list<const NodePtr*> inputs) {
  auto* const made = new Node;
  made->type = &type;
  made->op = type.op;
  NodePtr node = shared(made, &destroy_node);
  node->origin.op = type.op->name;
  node->origin.site = if_users(blamed_site(site));
  node->origin.has_own_site = node->origin.site.line() != 0;
  if (const Context* context = Context::current()) {
    node->scope = context->scope;
    node->origin.built_in = node->origin.named_in = context->place;
  }

  node->inputs.reserve(inputs.size());
  std::uint64_t newest = node->origin.has_own_site ? UINT64_MAX : 0;
  for (const NodePtr* input : inputs) {
    add_input(*node, imported(*input), node->scope.get());
    if (node->origin.built_in && (*input)->op->role == Role::variable && (*input)->attributes)
      node->origin.built_in->note_variable((*input)->origin.named_in);
    // Where the library calls a layer, as `scan` does, its input's line says more than the one that made its weights.
    if ((*input)->op->role == Role::variable && !node->origin.has_own_site && blamed_site(site).line() != 0) continue;
    if ((*input)->serial < newest || (*input)->origin.site.line() == 0) continue;
    newest = (*input)->serial;
    node->origin.site = (*input)->origin.site;
  }
  for (Scope* scope = node->scope.get(); scope != nullptr; scope = scope->parent.get()) {
    if (scope->repeats && scope->loop_end.expired()) scope->contents.emplace_back(node);
  }
  node->identity = node->serial = ++last_serial;
  return node;
}

}  // namespace typeflow::detail

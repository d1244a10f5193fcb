#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include <typeflow/core/error.hpp>
#include <typeflow/core/origin.hpp>
#include <typeflow/graph/context.hpp>
#include <typeflow/graph/node.hpp>

namespace typeflow::detail {

inline const NodePtr& checked(const NodePtr& node) {
  if (!node) fail({"an empty Tensor, or a node that was moved from, was used; assign a value to it first"});
  node->serial_source.check();
  return node;
}

inline void check_visible(const Node& node, const Scope* from) {
  if (encloses(node.scope.get(), from) || retracing(node.scope.get(), from) != nullptr) return;
  fail_at(node.origin,
          {"it was built inside a branch or a loop, and is used outside it; return it from that function instead"});
}

/// Adds an input that `node` uses in the scope `used_in`.
[[gnu::noinline]] inline void add_input(Node& node, const NodePtr& input, const Scope* used_in) {
  check_visible(*checked(input), used_in);
  node.inputs.push_back(input);
}

/// A scope inside the current one, whose nodes run when `guard` equals `when`, or always if `guard` is null.
[[gnu::noinline]] inline ScopePtr open_scope(const NodePtr& guard, bool when) {
  ScopePtr scope(new Scope{Context::current() == nullptr ? nullptr : Context::current()->scope, guard, when});
  if (guard) check_visible(*guard, scope->parent.get());
  return scope;
}

/// A new node in the current scope. One with no site of its own, an operator's, takes that of its newest input.
[[gnu::noinline]] inline NodePtr make_node(const NodeType& type, const OpInfo& op, Site site,
                                           std::initializer_list<const NodePtr*> inputs) {
  NodePtr node(new Node, &destroy_node);
  node->type = &type;
  node->op = &op;
  node->identity = node->serial = ++last_serial;
  node->origin.op = op.name;
  node->origin.site = blamed_site(site);
  node->origin.has_own_site = node->origin.site.line() != 0;
  if (const Context* context = Context::current()) {
    node->scope = context->scope;
    append(node->origin.name_scope, {context->name_scope});
    append(node->origin.gradient_of, {context->gradient_of});
  }

  std::uint64_t newest = node->origin.has_own_site ? node->serial : 0;
  for (const NodePtr* input : inputs) {
    add_input(*node, *input, node->scope.get());
    if ((*input)->serial < newest || (*input)->origin.site.line() == 0) continue;
    newest = (*input)->serial;
    node->origin.site = (*input)->origin.site;
  }
  return node;
}

}  // namespace typeflow::detail

#pragma once

#include <memory>
#include <utility>

#include <typeflow/building/operation.hpp>
#include <typeflow/core/origin.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/graph/context.hpp>
#include <typeflow/graph/definition.hpp>
#include <typeflow/graph/make_node.hpp>
#include <typeflow/graph/node_registry.hpp>
#include <typeflow/lowering/recipes.hpp>

namespace typeflow::detail {

/// Has the `tf::function` being traced, if any, run `effect` on every call. No fetch may reach it, so it is compiled
/// here.
template <expression E>
void keep_in_trace(const E& effect) {
  if (!is_tracing()) return;
  effect.node_->recipes = &recipes_to_run<TypeList<E>>();
  Context::current()->effects->push_back(effect.node_);
}

/// The same for an assignment behind a Tensor, which is not compiled here: that would compile a training step again
/// for each of its variables. If no fetch reaches it, the run fails and says so.
[[gnu::noinline]] inline void expect_in_trace(const NodePtr& effect) {
  if (is_tracing()) Context::current()->effects->push_back(effect);
}

/// Inside a `tf::function`, an effect that depends on an argument may be dropped. Behind a Tensor no type can tell,
/// so there a print or a check is compiled in case it is.
template <class Op, class E>
concept traced_effect =
    Op::traits.is_effect && (DefinitionOf<E>::may_be_dropped ||
                             (DefinitionOf<E>::may_be_traced && Op::traits.is_action && !Op::traits.writes_variable()));

/// A typed handle on a node of `Op` that was put together by hand.
template <class Op, expression Result>
Result adopt(const NodePtr& node) {
  Result result{{{node}}};
  if constexpr (traced_effect<Op, Result>) keep_in_trace(result);
  return result;
}

/// A typed handle on a new node that applies `Op`. The caller may still add attributes, and inputs that the type omits.
template <class Op, expression... Operands>
auto build(Site site, const Operands&... operands) {
  static_assert(has_linkage<Op>, "declare an operation at namespace scope, outside any unnamed namespace");
  using Result = NodeOf<Op, Operands...>;
  Result result{{{DefinitionOf<Result>::type, site, {&operands.node_...}}}};
  if constexpr (Op::traits.is_action) notable_nodes().add(result.node_);
  if constexpr (traced_effect<Op, Result>) {
    keep_in_trace(result);
  } else if constexpr (Op::traits.writes_variable() && DefinitionOf<Result>::may_be_traced) {
    expect_in_trace(result.node_);
  }
  return result;
}

/// Gives `made`, a new node with no `upto` operand, the live rows of `model`, which need not run for that.
template <class Made, class Model>
Made with_rows_like(Made made, [[maybe_unused]] const Model& model) {
  if constexpr (Model::shape::has_upto) made.node_->rows_like = checked(model.node_);
  return made;
}

/// Gives a node that was just built its attributes.
template <class Attributes>
Attributes& attach(Node& node) {
  auto* const attributes = new Attributes;
  node.attributes.reset(attributes);
  return *attributes;
}

/// In a pullback: the attributes of the node `out`, which may be seen through a saved value.
template <class Attributes>
Attributes& attributes_of(const Handle& out) {
  return (out.node_->op->role == Role::saved ? out.node_->inputs[0] : out.node_)->as<Attributes>();
}

/// A typed handle on a node that is known to have the type `E`.
template <expression E>
E handle_to(const NodePtr& node) {
  return E{{{node}}};
}

}  // namespace typeflow::detail

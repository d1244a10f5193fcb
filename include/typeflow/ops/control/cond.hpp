#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>

#include <typeflow/building/build.hpp>
#include <typeflow/building/define_function.hpp>
#include <typeflow/building/inference.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/graph/context.hpp>
#include <typeflow/ops/control/matching.hpp>
#include <typeflow/plan/draft.hpp>

namespace typeflow {

template <class...>
struct cond_takes_each_branch_as_a_lambda_with_no_parameters;
template <class Returned>
struct cond_branches_must_return_tensors_not;
template <std::size_t First, std::size_t Second>
struct cond_branches_differ_in_count;
template <class...>
struct cond_branches_differ_in_how_their_tuples_nest;
template <class First, class Second>
struct cond_branches_differ_in_dtype;
template <class First, class Second>
struct cond_branches_differ_in_shape;

namespace detail {

struct BranchMessages {
  template <class Returned>
  using no_tensor = cond_branches_must_return_tensors_not<Returned>;
  template <std::size_t First, std::size_t Second>
  using count = cond_branches_differ_in_count<First, Second>;
  using nesting = cond_branches_differ_in_how_their_tuples_nest<>;
  template <class First, class Second>
  using dtype = cond_branches_differ_in_dtype<First, Second>;
  template <class First, class Second>
  using shape = cond_branches_differ_in_shape<First, Second>;
};

template <class Function>
using Returned = std::remove_cvref_t<std::invoke_result_t<Function&>>;

template <class Predicate, class TrueFn, class FalseFn>
constexpr auto cond_verdict() {
  if constexpr (std::is_invocable_v<TrueFn&> && std::is_invocable_v<FalseFn&>) {
    return first_refusal(predicate_verdict<Predicate>(),
                         match_verdict<BranchMessages, Returned<TrueFn>, Returned<FalseFn>>());
  } else {
    return Refusal<cond_takes_each_branch_as_a_lambda_with_no_parameters<>>{};
  }
}

template <class Predicate, class TrueFn, class FalseFn>
using CondVerdict = decltype(cond_verdict<Predicate, TrueFn, FalseFn>());

/// The two scopes of a `cond`.
struct Branches {
  ScopePtr if_true;
  ScopePtr if_false;

  [[gnu::noinline]] explicit Branches(const NodePtr& predicate)
      : if_true(open_scope(checked(predicate), true)), if_false(open_scope(if_true->guard, false)) {}
};

/// One result of a `cond`. Its operands are the predicate, and a value from each branch.
struct Cond : Operation {
  /// In a `tf::function`, the dropped effects in its branches need its predicate.
  static constexpr auto traits = Traits{.name = "cond", .role = Role::choice, .is_effect = true};
  static constexpr auto infer(auto /*predicate*/, auto if_true, auto /*if_false*/) { return if_true; }

  struct Attributes : Payload {
    ScopePtr scopes[2];
  };

  static const ScopePtr& scope_of_use(const Node& node, std::size_t input) {
    return node.as<Attributes>().scopes[input - 1];
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    task.value = draft.temporary(task);
    for (std::size_t i = 0; i < 2; ++i) {
      draft.move(task, task.operands[1 + i]->value, task.value, task.node->as<Attributes>().scopes[i].get());
    }
  }

  [[gnu::noinline]] static NodePtr merge(const NodeType& type, Site site, const Branches& branches,
                                         const NodePtr& if_true, const NodePtr& if_false) {
    NodePtr node = make_node(type, site, {&branches.if_true->guard});
    add_input(*node, if_true, branches.if_true.get());
    add_input(*node, if_false, branches.if_false.get());
    auto& scopes = attach<Attributes>(*node).scopes;
    scopes[0] = branches.if_true;
    scopes[1] = branches.if_false;
    return node;
  }
};

template <expression X>
X imported(const X& result) {
  return handle_to<X>(imported(result.node_));
}

/// Calls `function` with `scope` current, and makes nodes of its results there.
auto build_in(const ScopePtr& scope, auto&& function) {
  Context context;
  context.scope = scope;
  return map_leaves(function(), [](const auto& result) { return imported(to_node(result)); });
}

template <class Predicate>
auto build_cond(Site site, const Predicate& predicate, auto& true_fn, auto& false_fn) {
  const Branches branches(predicate.node_);
  const auto if_true = build_in(branches.if_true, true_fn);
  const auto if_false = build_in(branches.if_false, false_fn);
  return zip_leaves(if_true, if_false, [&]<class X, class Y>(const X& x, const Y& y) {
    using Result = NodeOf<Cond, Predicate, X, Y>;
    return adopt<Cond, Result>(Cond::merge(DefinitionOf<Result>::type, site, branches, x.node_, y.node_));
  });
}

}  // namespace detail

/// The result of `true_fn` if the scalar `pred` is true when it runs, and otherwise that of `false_fn`: a tensor, or a
/// tuple. Both functions are called now. What they build runs only if their branch is taken; what was built before runs
/// either way. With Arrays alone, only the chosen function is called.
template <class Predicate, std::invocable TrueFn, std::invocable FalseFn>
  requires(!detail::refusal<detail::CondVerdict<Predicate, TrueFn, FalseFn>>)
auto cond(const Predicate& pred, TrueFn&& true_fn, FalseFn&& false_fn, detail::Site site = detail::Site::current()) {
  using Result = detail::Returned<TrueFn>;
  if constexpr (std::same_as<Result, detail::Returned<FalseFn>> &&
                !detail::any_node<detail::LeafTypes<Predicate, Result>>) {
    return pred() ? Result(true_fn()) : Result(false_fn());
  } else {
    return detail::build_cond(site, detail::to_node(pred), true_fn, false_fn);
  }
}
template <class Predicate, class TrueFn, class FalseFn>
TYPEFLOW_REFUSING_OVERLOAD(cond, (detail::CondVerdict<Predicate, TrueFn, FalseFn>{}), const Predicate&, TrueFn&&,
                           FalseFn&&);

}  // namespace typeflow

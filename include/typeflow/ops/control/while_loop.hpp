#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/building/define_function.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/ops/control/cond.hpp>
#include <typeflow/ops/control/loop.hpp>
#include <typeflow/ops/control/matching.hpp>

namespace typeflow {

template <class Returned>
struct loop_body_must_return_tensors_not;
template <std::size_t Before, std::size_t After>
struct loop_variables_change_in_count;
template <class...>
struct loop_variables_change_in_how_their_tuples_nest;
template <class Before, class After>
struct loop_variable_changes_dtype;
template <class Before, class After>
struct loop_variable_changes_shape;

namespace detail {

struct LoopMessages {
  template <class Returned>
  using no_tensor = loop_body_must_return_tensors_not<Returned>;
  template <std::size_t Before, std::size_t After>
  using count = loop_variables_change_in_count<Before, After>;
  using nesting = loop_variables_change_in_how_their_tuples_nest<>;
  template <class Before, class After>
  using dtype = loop_variable_changes_dtype<Before, After>;
  template <class Before, class After>
  using shape = loop_variable_changes_shape<Before, After>;
};

/// Calls `function` with a tuple spread over its parameters, or with a single value.
template <class Function, class... Parts>
auto call_spread(Function& function, const std::tuple<Parts...>& state)
    -> std::invoke_result_t<Function&, const Parts&...> {
  return std::apply(function, state);
}
// Not a constraint: clang would work out the result first, and so try a generic lambda's body on the whole tuple.
template <class Function, class X, class = std::enable_if_t<operand<X>>>
auto call_spread(Function& function, const X& state) -> std::invoke_result_t<Function&, const X&> {
  return function(state);
}

template <class Function, class State>
using SpreadResult =
    std::remove_cvref_t<decltype(detail::call_spread(std::declval<Function&>(), std::declval<const State&>()))>;

template <class... Xs>
constexpr bool any_traced(TypeList<Xs...>) {
  return (DefinitionOf<NodeFor<Xs>>::is_traced || ...);
}

/// The leaves that stand for `State` inside its loop.
template <class State, bool Traced>
struct LoopLeaves : std::type_identity<NodeOf<LoopVariable<SpecAlone<State>, Traced>>> {};
template <class... Parts, bool Traced>
struct LoopLeaves<std::tuple<Parts...>, Traced>
    : std::type_identity<std::tuple<typename LoopLeaves<std::remove_cvref_t<Parts>, Traced>::type...>> {};

template <class State, bool Traced = any_traced(LeafTypes<State>{})>
using LeavesFor = typename LoopLeaves<State, Traced>::type;

template <class Condition, class Body, operands State>
using WhileVerdict =
    decltype(first_refusal(predicate_verdict<SpreadResult<Condition, LeavesFor<State>>>(),
                           match_verdict<LoopMessages, State, SpreadResult<Body, LeavesFor<State>>>()));

template <class Condition, class... Parts>
NodeOf<LoopEnd, NodeOf<LoopEntry>, Condition, Parts...> loop_end_type(TypeList<Parts...>);

/// A loop that has been built: its variables, what the body returned beside their next values, and its end.
template <class Variables, class Extra, class End>
struct BuiltLoop {
  Variables variables;
  Extra extra;
  End end;

  /// What nodes of the loop hold after it.
  auto results(const auto& nodes) const {
    return map_leaves(nodes, [&]<class X>(const X& node) {
      using Result = NodeOf<LoopResult, X, End>;
      return handle_to<Result>(leave_loop(DefinitionOf<Result>::type, node.node_, end.node_, end.node_->scope));
    });
  }
};

/// `condition` and `body` take the variables as one structure. `body` returns a tuple of their next values and of any
/// other nodes that are wanted after the loop.
template <bool Traced, class State>
auto build_loop(Site site, std::size_t iterations, const State& state, auto&& condition, auto&& body) {
  const auto initial = map_leaves(state, [](const auto& value) { return to_node(value); });
  LoopBuilder loop(DefinitionOf<NodeOf<LoopEntry>>::type, site, iterations);
  auto variables = map_leaves(initial, [&]<class X>(const X& value) {
    using Variable = NodeOf<LoopVariable<SpecOf<X>, Traced>>;
    return handle_to<Variable>(loop.add_variable(DefinitionOf<Variable>::type, value.node_));
  });
  const auto goes_on = build_in(loop.head(), [&] { return condition(variables); });
  loop.set_condition(goes_on.node_);
  auto [next, extra] = build_in(loop.body(), [&] { return body(variables); });
  for_each_leaf(next, [&](const auto& value) { loop.add_next(value.node_); });

  using Parts = LeafTypes<decltype(variables), decltype(initial), decltype(next)>;
  using End = decltype(loop_end_type<std::remove_const_t<decltype(goes_on)>>(Parts{}));
  return BuiltLoop<decltype(variables), decltype(extra), End>{
      variables, extra, adopt<LoopEnd, End>(loop.finish(DefinitionOf<End>::type))};
}

template <class Condition, class Body, class State>
concept eager_loop = all_arrays<LeafTypes<State>> && std::same_as<SpreadResult<Body, State>, State> &&
                     array<SpreadResult<Condition, State>>;

}  // namespace detail

/// `while (cond(vars...)) vars = body(vars...)`, as a node for each of `loop_vars`: a tuple, or one tensor. Both
/// functions are called once, now. What they build runs in each iteration; what was built before runs once. With Arrays
/// alone, it runs now.
template <class Condition, class Body, class State>
  requires(!detail::refusal<detail::WhileVerdict<Condition, Body, State>>)
auto while_loop(Condition&& cond, Body&& body, const State& loop_vars, detail::Site site = detail::Site::current()) {
  if constexpr (detail::eager_loop<Condition, Body, State>) {
    State state = loop_vars;
    while (detail::call_spread(cond, state)()) state = State(detail::call_spread(body, state));
    return state;
  } else {
    const auto loop = detail::build_loop<detail::any_traced(detail::LeafTypes<State>{})>(
        site, SIZE_MAX, loop_vars, [&](const auto& state) { return detail::call_spread(cond, state); },
        [&](const auto& state) { return std::make_tuple(detail::call_spread(body, state), std::tuple{}); });
    return loop.results(loop.variables);
  }
}
template <class Condition, class Body, class State>
TYPEFLOW_REFUSING_OVERLOAD(while_loop, (detail::WhileVerdict<Condition, Body, State>{}), Condition&&, Body&&,
                           const State&);

}  // namespace typeflow

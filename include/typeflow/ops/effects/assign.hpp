#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include <typeflow/building/build.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/inference.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/ops/effects/variable.hpp>
#include <typeflow/plan/borrowing.hpp>

namespace typeflow {

template <class Op>
struct only_a_Variable_can_be_assigned_not_the_result_of;
template <class Given>
struct only_a_Variable_can_be_assigned_not;
template <class Variable, class Value>
struct assigned_shape_differs_from_the_variables;

namespace detail {

/// One loop computes the value, fused, straight into the variable. It yields the new value.
template <template <class> class Domain, bool ReadsOldValue>
struct Assignment : Elementwise<Domain> {
  static constexpr Derivative derivative = passes_no_gradient;

  template <class Target, class Value>
  static constexpr auto infer(Target target, Value) {
    using Wanted = typename Target::shape;
    using Given = typename Value::shape;
    return first_refusal(
        SameDtype<Target, Value>{}, Domain<typename Target::dtype>{},
        Require<std::same_as<Wanted, Given>, assigned_shape_differs_from_the_variables<Wanted, Given>>{}, target);
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    const Task& variable = *task.operands[0];
    if (ReadsOldValue) VariableRecord::emit_check(draft, task, variable);
    VariableRecord::finish_write(draft, task, variable,
                                 draft.emit_on_operands(task, task.recipe->kernel, 0, {variable.value}));
    task.value = borrow(draft, task, variable.value);
  }
};

struct Assign : Assignment<AnyDtype, false> {
  static constexpr auto traits =
      Traits{.name = "assign", .role = Role::assignment, .is_effect = true, .is_action = true};
  static auto apply(auto /*old*/, auto value) { return value; }
};

struct AssignAdd : Assignment<Numbers, true> {
  static constexpr auto traits =
      Traits{.name = "assign_add", .role = Role::update, .is_effect = true, .is_action = true};
  static auto apply(auto old, auto value) { return old + value; }
};

struct AssignSub : Assignment<Numbers, true> {
  static constexpr auto traits =
      Traits{.name = "assign_sub", .role = Role::update, .is_effect = true, .is_action = true};
  static auto apply(auto old, auto value) { return old - value; }
};

template <class Op, class Target, class... Operands>
constexpr auto assignment_verdict() {
  if constexpr (variable<Target>) {
    return Verdict<Op, Target, Operands...>{};
  } else if constexpr (!expression<Target>) {
    return Refusal<only_a_Variable_can_be_assigned_not<Target>>{};
  } else {
    return first_refusal(Require<OpOf<Target>::traits.writes_variable(),
                                 only_a_Variable_can_be_assigned_not_the_result_of<OpOf<Target>>>{},
                         Verdict<Op, Target, Operands...>{});
  }
}

template <class Op, operand Target, operand... Operands>
using AssignmentVerdict = decltype(assignment_verdict<Op, Target, Operands...>());

template <class Op, class Target, class... Operands>
concept can_assign = !refusal<AssignmentVerdict<Op, Target, Operands...>>;

/// `place` says where in the variable, if not everywhere. The result of an assignment can be assigned again, which runs
/// both.
template <class Op, class Target, class Value>
auto build_assignment(Site site, const Target& target, const Value& value, const auto&... place) {
  const auto& assigned = as_node<typename Target::dtype>(value);
  if constexpr (variable<Target>) {
    return build<Op>(site, memory_of(target), place..., assigned);
  } else {
    using Memory = NodeOf<VariableMemory<SpecOf<Target>>>;
    return build<Op>(site, handle_to<Memory>(checked(target.node_)->inputs[0]), place...,
                     build<After>(site, assigned, target));
  }
}

}  // namespace detail

// Each is a node: it changes the variable when it runs, and yields the new value. `value` may depend on the variable.

template <detail::operand Target, detail::operand Value>
  requires detail::can_assign<detail::Assign, Target, Value>
auto assign(const Target& ref, const Value& value, detail::Site site = detail::Site::current()) {
  return detail::build_assignment<detail::Assign>(site, ref, value);
}
template <class Target, class Value>
auto assign(const Target&, const Value&)
    -> decltype(message_of(detail::AssignmentVerdict<detail::Assign, Target, Value>{}));

template <detail::operand Target, detail::operand Value>
  requires detail::can_assign<detail::AssignAdd, Target, Value>
auto assign_add(const Target& ref, const Value& value, detail::Site site = detail::Site::current()) {
  return detail::build_assignment<detail::AssignAdd>(site, ref, value);
}
template <class Target, class Value>
auto assign_add(const Target&, const Value&)
    -> decltype(message_of(detail::AssignmentVerdict<detail::AssignAdd, Target, Value>{}));

template <detail::operand Target, detail::operand Value>
  requires detail::can_assign<detail::AssignSub, Target, Value>
auto assign_sub(const Target& ref, const Value& value, detail::Site site = detail::Site::current()) {
  return detail::build_assignment<detail::AssignSub>(site, ref, value);
}
template <class Target, class Value>
auto assign_sub(const Target&, const Value&)
    -> decltype(message_of(detail::AssignmentVerdict<detail::AssignSub, Target, Value>{}));

}  // namespace typeflow

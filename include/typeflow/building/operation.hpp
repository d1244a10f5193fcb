#pragma once

#include <concepts>
#include <type_traits>

#include <typeflow/building/pullback.hpp>
#include <typeflow/graph/node_type.hpp>
#include <typeflow/plan/draft.hpp>
#include <typeflow/plan/recipe.hpp>

// The contract of an operation. It is a struct with only static members, and derives from the base of its kind:
//
//   Base          It gives
//   Composite     infer, and compose: a function of other operations
//   Elementwise   traits, and apply: a function of SIMD vectors
//   Computed      traits, infer and kernel
//   Product       traits, infer and Method: a kernel that can take an epilogue
//   View          traits and infer
//   Operation     traits, infer, and plan: it adds its own steps to a run
//
// All but a Composite also give a `pullback`, or a `derivative` that says why they need none. Whatever is optional is a
// field of `Traits`, `KernelInfo` or `Derivative`, so nothing can be misspelt in silence. A member that takes operands
// is checked by calling it: `infer` when a node is built, `apply`, `kernel` and `Method` when it is fetched, and
// `pullback` when it is differentiated.
namespace typeflow::detail {

/// All that is known of an operation as a value. Every `OpInfo` is one of these.
struct OperationInfo : OpInfo {
  Derivative derivative;
  bool has_pullback;
};

template <class Op>
consteval OperationInfo describe_operation();

/// A rule for the shapes and dtypes of operands, `infer`: see inference.hpp. It need not build a node.
struct ShapeRule {
  static constexpr auto traits = Traits{.rows = RowRule::independent};
};

/// An operation that is a plain function, `compose`, of other operations. Its `infer` checks the operands first, so
/// that a mistake is still reported on the user's line.
struct Composite : ShapeRule {};

/// The base of every operation that is a node.
struct Operation {
  static constexpr Derivative derivative{};
  static constexpr MissingPullback pullback{};

  /// What a base adds to the traits of all its operations.
  static constexpr Traits with_kind(Traits traits) { return traits; }

  template <class Self>
  static constexpr OperationInfo info = describe_operation<Self>();
};

/// An operation that is computed by one kernel. `kernel<Region>` makes it, for a region with the operation at its root.
struct Computed : Operation {
  static constexpr auto plan = &plan_kernel;
};

template <class Op>
concept composite = std::is_base_of_v<Composite, Op>;

template <class Op>
concept has_kernel = std::is_base_of_v<Computed, Op>;

/// It has `traits`, with a name.
template <class Op>
concept described = std::same_as<decltype(Op::traits), const Traits> && !Op::traits.name.empty();

/// It has a `plan`, and a `demand` if and only if its traits say so.
template <class Op>
concept plannable = requires(Draft& draft, Task& task) { Op::plan(draft, task); } &&
                    Op::traits.chooses_inputs == requires(Demand& demand, Task& task) { Op::demand(demand, task); };

/// It has a `pullback`, unless no gradient can pass through it or it has an excuse.
template <class Op>
concept states_its_derivative =
    std::same_as<decltype(Op::derivative), const Derivative> && !has_ill_typed_pullback<Op> &&
    (has_pullback<Op> || !needs_pullback(Op::traits, Op::derivative));

template <class Op>
concept operation = std::is_base_of_v<Operation, Op> && described<Op> && plannable<Op> && states_its_derivative<Op>;

template <void (*Plan)(Draft&, Task&)>
struct PlannedBy;

/// An operation that only routes values, or reads none, is right for any rows.
template <class Op>
consteval Traits with_row_rule(Traits traits) {
  if (traits.rows != RowRule::refused) return traits;
  if (std::is_same_v<PlannedBy<Op::plan>, PlannedBy<plan_alias>> ||
      std::is_same_v<PlannedBy<Op::plan>, PlannedBy<plan_nothing>> || traits.role == Role::loop_end)
    traits.rows = RowRule::passed_on;
  if (traits.role == Role::choice || traits.role == Role::sum) traits.rows = RowRule::counted;
  return traits;
}

template <class Op>
consteval OperationInfo describe_operation() {
  static_assert(operation<Op>, "this struct breaks the contract in building/operation.hpp");
  return {{with_row_rule<Op>(Op::with_kind(Op::traits)), has_kernel<Op>}, Op::derivative, has_pullback<Op>};
}

template <class Op>
inline constexpr const OperationInfo& op_info = Op::template info<Op>;

constexpr const OperationInfo& info_of(const OpInfo& op) { return static_cast<const OperationInfo&>(op); }

}  // namespace typeflow::detail

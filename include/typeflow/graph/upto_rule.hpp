#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include <typeflow/core/shape.hpp>
#include <typeflow/core/spec.hpp>
#include <typeflow/core/upto.hpp>
#include <typeflow/graph/refusal.hpp>
#include <typeflow/graph/traits.hpp>

// The spec of an operation's result, where some operand has an `upto` axis.
//
// Shape rules know nothing of such axes. So the rule is asked twice: with the bound in place of the axis, and with
// twice the bound. If the result's first extent doubles and no other changes, it has a row for each row of the
// operands. If nothing changes, the operation has combined the rows. Anything else is refused: (upto<4>,3) + (4,3)
// broadcasts at the bound but not at twice that, and a transposition doubles the wrong extent.
namespace typeflow {

template <class Op>
struct this_operation_cannot_take_upto_rows;
template <class... Shapes>
struct upto_rows_must_stay_the_first_axis_and_meet_only_their_like;

namespace detail {

template <class Op>
constexpr RowRule row_rule_of() {
  if constexpr (requires { Op::with_kind(Op::traits); }) {
    return Op::template info<Op>.rows;
  } else {
    return Op::traits.rows;
  }
}

/// An operation along one axis says, in `mixes_rows`, when that is the first axis of its first operand. Its shapes
/// would not show it.
template <class Op, class First, class... Rest>
constexpr bool mixes_rows() {
  using S = typename First::shape;
  if constexpr (requires { Op::mixes_rows(dims_of<S>); }) return S::has_upto && Op::mixes_rows(dims_of<S>);
  return false;
}

template <class Op, class... Specs>
constexpr auto infer_by_doubling() {
  constexpr std::size_t bound = std::max({upto_bound<typename Specs::shape>...});
  using Misplaced = Refusal<upto_rows_must_stay_the_first_axis_and_meet_only_their_like<typename Specs::shape...>>;
  using AtBound = decltype(Op::infer(SpecWithRows<Specs, upto_bound<typename Specs::shape>>{}...));
  using Doubled = decltype(OpWithRows<Op, 2 * bound>::type::infer(SpecWithRows<Specs, 2 * bound>{}...));

  if constexpr (refusal<AtBound>) {
    return AtBound{};
  } else if constexpr (refusal<Doubled> || mixes_rows<Op, Specs...>() ||
                       ((Specs::shape::has_upto && upto_bound<typename Specs::shape> != bound) || ...)) {
    return Misplaced{};
  } else {
    using S = typename AtBound::shape;
    if constexpr (std::is_same_v<AtBound, Doubled>) {
      return std::conditional_t<row_rule_of<Op>() == RowRule::combined, AtBound, Misplaced>{};
    } else if constexpr (bound_of(S::first_extent) == bound &&
                         std::is_same_v<WithFirstExtent<S, 2 * bound>, typename Doubled::shape>) {
      return Spec<typename AtBound::dtype, WithFirstExtent<S, upto<bound>>>{};
    } else {
      return Misplaced{};
    }
  }
}

/// A Spec or a Refusal, as `Op::infer` gives, for operands of any specs.
template <class Op, class... Specs>
struct Inferred {
  using type = decltype(Op::infer(Specs{}...));
};

template <class Op, class... Specs>
  requires((Specs::shape::has_upto || ...) && runs_on_chunks(row_rule_of<Op>()))
struct Inferred<Op, Specs...> {
  using type = decltype(infer_by_doubling<Op, Specs...>());
};

template <class Op, class... Specs>
  requires((Specs::shape::has_upto || ...) && row_rule_of<Op>() == RowRule::refused)
struct Inferred<Op, Specs...> {
  using type = Refusal<this_operation_cannot_take_upto_rows<Op>>;
};

/// The spec of a node. A Composite may build one that cannot take its `upto` rows, which only shows here. The node
/// then has its spec at the bound, so that no other error follows.
template <class Op, class... Specs>
struct NodeSpec : Inferred<Op, Specs...> {};

template <class Op, class... Specs>
  requires((Specs::shape::has_upto || ...) && refusal<typename Inferred<Op, Specs...>::type>)
struct NodeSpec<Op, Specs...> {
  static_assert(sizeof(Op) == 0, "an operation that this call is made of cannot take tf::upto rows in these shapes");
  using type = decltype(Op::infer(SpecWithRows<Specs, upto_bound<typename Specs::shape>>{}...));
};

}  // namespace detail
}  // namespace typeflow

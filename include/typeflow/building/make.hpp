#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/building/build.hpp>
#include <typeflow/building/drawn.hpp>
#include <typeflow/building/eager.hpp>
#include <typeflow/building/inference.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/building/operand.hpp>
#include <typeflow/building/operation.hpp>
#include <typeflow/graph/context.hpp>

namespace typeflow::detail {

template <class Op, class... Dtypes, class... Xs>
auto make_with(TypeList<Dtypes...>, Site site, const Xs&... operands) {
  if constexpr (composite<Op>) {
    const OnBehalfOf caller(site);
    return Op::compose(as_tensor<Dtypes>(operands)...);
  } else if constexpr ((node_like<Xs> || ...)) {
    return build<Op>(site, as_node<Dtypes>(operands)...);
  } else {
    return run_eagerly<Op>(site, as_tensor<Dtypes>(operands)...);
  }
}

/// Applies an operation that `accepts` the operands: builds a node if any of them is one, and otherwise runs at once.
template <class Op, class... Xs>
auto make(Site site, const Xs&... operands) {
  if constexpr ((is_drawn<Xs> || ...) && (known_now<Xs> && ...) && (has_kernel<Op> || view<Op>)) {
    auto node = make<Op>(site, detail::without_values(operands)...);
    return Drawn<decltype(node)>{std::move(node), make<Op>(site, detail::without_node(operands)...)};
  } else if constexpr (!composite<Op> && (expression<Xs> && ...)) {
    return build<Op>(site, operands...);  // The usual case, with fewer functions to instantiate for each graph type.
  } else {
    return make_with<Op>(typename InferenceFor<Op, Xs...>::dtypes{}, site, operands...);
  }
}

template <class Op, class... Xs>
auto make_from_tuple(Site site, const std::tuple<Xs...>& operands) {
  return std::apply([&](const auto&... xs) { return make<Op>(site, xs...); }, operands);
}

}  // namespace typeflow::detail

#pragma once

#include <boost/hana/unpack.hpp>
#include <concepts>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>

#include <typeflow/building/build.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/building/view.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/ops/control/argument_order.hpp>
#include <typeflow/plan/draft.hpp>

// Effects run in the order they were built, so a dependency has only to make sure that a node runs at all.
namespace typeflow {
namespace detail {

struct Group : Operation {
  static constexpr auto traits = Traits{.name = "group", .role = Role::group, .first_control_operand = 0};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr NoValue infer(auto... /*inputs*/) { return {}; }
  static constexpr auto plan = &plan_nothing;
};

/// Its first operand, once the second has run.
struct After : Alias {
  static constexpr auto traits = Traits{.name = "control_dependencies", .first_control_operand = 1};
  static constexpr auto derivative = Derivative{.operands = {0}, .ties_effects = true};
  static constexpr auto infer(auto value, auto /*dependency*/) { return value; }

  /// A training step may not need the loss's value, but an Assert that was tied to it must still stop the step.
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*value*/, const auto& dependency) {
    return build<After>(Site{}, grad, dependency);
  }
};

template <class Structure>
auto build_group(Site site, const Structure& inputs) {
  return hana::unpack(leaves(inputs), [&](const auto*... input) { return build<Group>(site, to_node(*input)...); });
}

/// Calls `body`, and makes each of its results wait for the node that `dependency()` then gives. With no result, that
/// node is the result.
template <class AfterOp>
auto build_after(Site site, auto&& body, const auto& dependency) {
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return dependency();
  } else {
    const auto results = map_leaves(body(), [](const auto& result) { return to_node(result); });
    const auto awaited = dependency();
    return map_leaves(results, [&](const auto& result) { return build<AfterOp>(site, result, awaited); });
  }
}

}  // namespace detail

/// A node with no value that runs all of `inputs`: nodes, or tuples of them.
template <detail::operands... Inputs>
auto group(const Inputs&... inputs) {
  return detail::build_group({}, std::tie(inputs...));
}

/// Nodes that are built among the arguments run from left to right.
template <TYPEFLOW_ORDERED_TYPES(std::tuple<>)>
  requires(detail::temporaries_among<TYPEFLOW_ORDERED(X)> > 1 && detail::operands<std::tuple<TYPEFLOW_ORDERED(X)>>)
auto group(TYPEFLOW_ORDERED_PARAMETERS) {
  order.left_to_right(TYPEFLOW_ORDERED(x));
  return detail::build_group({}, std::tie(TYPEFLOW_ORDERED(x)));
}
template <class... Inputs>
  requires detail::too_many_to_order<Inputs...>
auto group(Inputs&&...) -> over_16_arguments_have_no_order_so_pass_one_std_tuple_in_braces<>;

inline auto no_op(detail::Site site = detail::Site::current()) { return detail::build<detail::Group>(site); }

/// Calls `body`, and returns its results, each of which now runs `control_inputs` first.
template <detail::operands Inputs, std::invocable Body>
auto control_dependencies(const Inputs& control_inputs, Body&& body, detail::Site site = detail::Site::current()) {
  auto inputs = detail::build_group(site, control_inputs);
  return detail::build_after<detail::After>(site, body, [&] { return inputs; });
}

}  // namespace typeflow

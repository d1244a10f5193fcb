#pragma once

#include <boost/hana/unpack.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/autodiff/backward_types.hpp>
#include <typeflow/autodiff/steering.hpp>
#include <typeflow/building/inference.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/ops/control/matching.hpp>
#include <typeflow/ops/effects/variable.hpp>
#include <typeflow/ops/values/fill.hpp>

namespace typeflow {

enum class UnconnectedGradients : std::uint8_t {
  /// TensorFlow gives None. Here it throws.
  NONE,
  ZERO,
};

struct GradientOptions {
  UnconnectedGradients unconnected_gradients = UnconnectedGradients::NONE;
};

namespace detail {

/// The root of a backward graph. Its operands are `Count` targets, and then the gradient that each starts with.
template <std::size_t Count>
struct Seeds : Operation {
  static constexpr Traits traits{.name = "gradient"};
  static constexpr Derivative derivative{.operands = OperandSet::before(Count)};
  static constexpr auto plan = &plan_nothing;
  static constexpr NoValue infer(auto... /*operands*/) { return {}; }

  static auto pullback(const auto& /*grad*/, const auto& /*out*/, const auto&... operands) {
    return [all = std::tie(operands...)]<std::size_t... I>(std::index_sequence<I...>) {
      return std::make_tuple(std::get<Count + I>(all)...);
    }(std::make_index_sequence<Count>{});
  }
};

template <class B, class Source>
auto gradient_for(Backprop& backprop, const Source& source) {
  constexpr std::size_t place = B::graph.place_of(B::forward.number_of(DefinitionOf<Source>::type));
  using Sum =
      typename std::conditional_t<place == B::graph.size, std::type_identity<NodeOf<Accumulate<SpecOf<Source>>>>,
                                  GradientAt<B, place>>::type;
  return steered<B>(handle_to<Sum>(backprop.gradient_of(*source.node_, DefinitionOf<Sum>::type)), backprop);
}

template <class... Xs>
TypeList<OwnNodeOf<Xs>...> own_node_types(TypeList<Xs...>);

template <class Targets, class Starts>
auto build_seeds(const Targets& targets, const Starts& starts) {
  return hana::unpack(joined(leaves(targets), leaves(starts)), [](const auto*... operand) {
    return build<Seeds<sizeof...(operand) / 2>>(Site{}, to_node(*operand)...);
  });
}

template <class Targets, class Sources, class Starts>
auto build_gradients(Site site, const Targets& targets, const Sources& sources, const Starts& starts,
                     GradientOptions options) {
  const OnBehalfOf caller(site);
  const auto seeds = build_seeds(targets, starts);
  using B = Backward<std::remove_const_t<decltype(seeds)>, decltype(own_node_types(LeafTypes<Sources>{}))>;
  // Naming the rules' type makes every gradient type in order, before any is asked for out of it.
  static_assert(rules<B>.size() != 0);
  Backprop backprop(rules<B>, seeds.node_);
  for_each_leaf(sources, [&](const auto& source) {
    backprop.add_source(*checked(own_node(source).node_), options.unconnected_gradients == UnconnectedGradients::ZERO);
  });
  backprop.run();
  return map_leaves(sources, [&](const auto& source) { return gradient_for<B>(backprop, own_node(source)); });
}

template <class Given>
struct gradients_need_nodes_not;
template <class Given>
struct gradients_need_float_or_double_not;
template <class... Given>
struct grad_ys_must_match_ys_in_count_dtype_and_shape;

template <class X>
constexpr auto differentiable_verdict() {
  if constexpr (node_like<X>) {
    return Require<std::floating_point<typename X::dtype>, gradients_need_float_or_double_not<typename X::dtype>>{};
  } else {
    return Refusal<gradients_need_nodes_not<X>>{};
  }
}

template <class... Xs>
constexpr auto all_differentiable(TypeList<Xs...>) {
  return first_refusal(differentiable_verdict<Xs>()..., Accepted{});
}

template <class... Structures>
using GradientsVerdict = decltype(all_differentiable(LeafTypes<Structures...>{}));

template <class... Xs>
TypeList<SpecAlone<Xs>...> specs_of(TypeList<Xs...>);

template <operands Targets, class Sources, operands Starts, class Wanted = decltype(specs_of(LeafTypes<Targets>{})),
          class Given = decltype(specs_of(LeafTypes<Starts>{}))>
using SeededVerdict = decltype(first_refusal(
    GradientsVerdict<Targets, Sources>{},
    Require<std::same_as<Wanted, Given>, grad_ys_must_match_ys_in_count_dtype_and_shape<Wanted, Given>>{}));

}  // namespace detail

/// The gradient of the sum of all elements of `ys` with respect to each of `xs`: variables, placeholders or any other
/// nodes. Each is a node or a tuple, and the result has the form of `xs`. It is a graph like any other. Throws if one
/// of `xs` is unconnected, or is reached through a Tensor or an operation with no derivative.
template <class Targets, class Sources>
  requires(!detail::refusal<detail::GradientsVerdict<Targets, Sources>>)
auto gradients(const Targets& ys, const Sources& xs, GradientOptions options = {},
               detail::Site site = detail::Site::current()) {
  return detail::build_gradients(site, ys, xs,
                                 detail::map_leaves(ys, [&](const auto& y) { return ones_like(y, site); }), options);
}
template <class Targets, class Sources>
auto gradients(const Targets&, const Sources&, GradientOptions = {}) ->
    typename detail::GradientsVerdict<Targets, Sources>::message;

/// The same, with each element of `ys` weighted by that of `grad_ys`.
template <class Targets, class Sources, detail::operands Starts>
  requires(!detail::refusal<detail::SeededVerdict<Targets, Sources, Starts>>)
auto gradients(const Targets& ys, const Sources& xs, const Starts& grad_ys, GradientOptions options = {},
               detail::Site site = detail::Site::current()) {
  return detail::build_gradients(site, ys, xs, grad_ys, options);
}
template <class Targets, class Sources, detail::operands Starts>
auto gradients(const Targets&, const Sources&, const Starts&, GradientOptions = {}) ->
    typename detail::SeededVerdict<Targets, Sources, Starts>::message;

}  // namespace typeflow

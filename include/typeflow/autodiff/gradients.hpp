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
#include <typeflow/autodiff/gradient_manifest.hpp>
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

template <class Given>
struct gradients_need_nodes_not;
template <class Given>
struct gradients_need_float_or_double_not;
template <class... Given>
struct grad_ys_must_match_ys_in_count_dtype_and_shape;

namespace detail {

/// The root of a backward graph. Its operands are `Count` targets, and then the gradient that each starts with.
template <std::size_t Count>
struct Seeds : Operation {
  static constexpr auto traits = Traits{.name = "gradients"};
  static constexpr auto derivative = Derivative{.operands = OperandSet::before(Count)};
  static constexpr auto plan = &plan_nothing;
  static constexpr NoValue infer(auto... /*operands*/) { return {}; }

  static auto pullback(const auto& /*grad*/, const auto& /*out*/, const auto&... operands) {
    return [all = std::tie(operands...)]<std::size_t... I>(std::index_sequence<I...>) {
      return std::make_tuple(std::get<Count + I>(all)...);
    }(std::make_index_sequence<Count>{});
  }
};

/// One backward pass, from a `Root` of Seeds to any number of nodes of the `Sources` types.
template <class Root, class Sources>
class BackwardPass {
  using B = Backward<Root, Sources>;
  // Naming the rules' type makes every gradient type in order, before any is asked for out of it.
  static_assert(rules<B>.size() != 0);

 public:
  explicit BackwardPass(const Root& seeds) : backprop_(rules<B>, seeds.node_) {}

  void add_source(const NodePtr& source, bool may_be_unconnected) {
    backprop_.add_source(*checked(source), may_be_unconnected);
  }

  void run() { backprop_.run(); }

  template <class Source>
  auto gradient_for(const Source& source) {
    if constexpr (!has_defaults(DefinitionOf<Source>::type)) {
      constexpr std::size_t place = B::graph.place_of(B::forward.number_of(DefinitionOf<Source>::type));
      using Sum =
          typename std::conditional_t<place == B::graph.size, std::type_identity<NodeOf<SumOfTerms<SpecOf<Source>>>>,
                                      GradientAt<B, place>>::type;
      return with_gradient_manifest<B>(handle_to<Sum>(backprop_.gradient_of(*source.node_, DefinitionOf<Sum>::type)));
    } else {
      using Sum = decltype(sum_of<SpecOf<Source>>(namesakes<Source>(std::make_index_sequence<B::graph.size>{})));
      return with_gradient_manifest<B>(
          handle_to<Sum>(backprop_.gradient_of_namesakes(*source.node_, DefinitionOf<Sum>::type)));
    }
  }

 private:
  /// Placeholders of one name have one type, unless some have a default.
  static constexpr bool has_defaults(const NodeType& source) {
    if (source.op->feed_name.empty()) return false;
    for (std::size_t place = 0; place < B::forward.size; ++place) {
      if (are_namesakes(source, *B::forward[place].type) && !B::forward[place].type->op->needs_feed) return true;
    }
    return !source.op->needs_feed;
  }

  template <class Source, std::size_t... Place>
  static auto namesakes(std::index_sequence<Place...>)
      -> decltype((TypeList<>{} + ... +
                   std::conditional_t<are_namesakes(DefinitionOf<Source>::type, ForwardAt<B, Place>::type),
                                      TypeList<typename GradientAt<B, Place>::type>, TypeList<>>{}));

  template <class S, class... Gradients>
  static NodeOf<SumOfTerms<S>, Gradients...> sum_of(TypeList<Gradients...>);

  Backprop backprop_;
};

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
  BackwardPass<std::remove_const_t<decltype(seeds)>, decltype(own_node_types(LeafTypes<Sources>{}))> pass(seeds);
  for_each_leaf(sources, [&](const auto& source) {
    pass.add_source(own_node(source).node_, options.unconnected_gradients == UnconnectedGradients::ZERO);
  });
  pass.run();
  return map_leaves(sources, [&](const auto& source) { return pass.gradient_for(own_node(source)); });
}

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
auto gradients(const Targets&, const Sources&, GradientOptions = {})
    -> decltype(message_of(detail::GradientsVerdict<Targets, Sources>{}));

/// The same, with each element of `ys` weighted by that of `grad_ys`.
template <class Targets, class Sources, detail::operands Starts>
  requires(!detail::refusal<detail::SeededVerdict<Targets, Sources, Starts>>)
auto gradients(const Targets& ys, const Sources& xs, const Starts& grad_ys, GradientOptions options = {},
               detail::Site site = detail::Site::current()) {
  return detail::build_gradients(site, ys, xs, grad_ys, options);
}
template <class Targets, class Sources, detail::operands Starts>
auto gradients(const Targets&, const Sources&, const Starts&, GradientOptions = {})
    -> decltype(message_of(detail::SeededVerdict<Targets, Sources, Starts>{}));

}  // namespace typeflow

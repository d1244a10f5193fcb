#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include <typeflow/autodiff/backward_types.hpp>
#include <typeflow/building/view.hpp>
#include <typeflow/ops/control/cond.hpp>

// A backward pass goes the way that the forward pass went, so it needs nodes that are no operand of any gradient: the
// predicates, the forward loops, and the next values of its own loops, which feed on themselves as no type can say.
namespace typeflow::detail {

/// Lists the types of such nodes, so that they get recipes. Its node has no inputs.
struct Steering : Operation {
  static constexpr Traits traits{.name = "gradient"};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr NoValue infer(auto... /*types*/) { return {}; }
  static constexpr auto plan = &plan_nothing;
};

/// A gradient, which is its node's one input, and then a Steering for each part of a branch or loop that it came
/// through.
struct Steered : Alias {
  static constexpr Traits traits{.name = "gradient"};
  static constexpr Derivative derivative{.operands = {0}, .steers = true};
  static constexpr auto infer(auto gradient, auto... /*steering*/) { return gradient; }

  struct Attributes : Payload {
    std::vector<NodePtr> loop_ends;
  };
};

template <class Gradient, class Predicate, class... Branches>
NodeOf<Steering, Predicate> steering_for(Definition<Cond, Predicate, Branches...>);

template <class Gradient, class... Parts>
NodeOf<Steering, NodeOf<LoopEnd, Parts...>> steering_for(Definition<LoopEnd, Parts...>);

template <class Gradient, class S, bool Traced>
NodeOf<Steering, Gradient, typename Carried<S>::Result> steering_for(Definition<LoopVariable<S, Traced>>);

template <class Gradient, class First, class... Earlier>
NodeOf<Steering, Earlier...> steering_for(Definition<Steered, First, Earlier...>);

template <class B>
constexpr auto steering_places() {
  constexpr std::size_t count = [] {
    std::size_t found = 0;
    for (std::size_t place = 0; place < B::graph.size; ++place) found += B::graph.vertices[place].steers ? 1U : 0U;
    return found;
  }();
  std::array<std::size_t, count> places{};
  for (std::size_t place = 0, next = 0; next != count; ++place) {
    if (B::graph.vertices[place].steers) places[next++] = place;
  }
  return places;
}

template <class B>
inline constexpr auto steering_places_of = steering_places<B>();

template <class B, std::size_t Place>
using SteeringAt = decltype(steering_for<typename GradientAt<B, Place>::type>(ForwardAt<B, Place>{}));

/// `gradient`, with all that the backward graph `B` needs to find its way.
template <class B, class Gradient>
auto steered(const Gradient& gradient, const Backprop& backprop) {
  if constexpr (steering_places_of<B>.empty()) {
    return gradient;
  } else {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      using Result = NodeOf<Steered, Gradient, SteeringAt<B, steering_places_of<B>[I]>...>;
      auto result =
          handle_to<Result>(make_node(DefinitionOf<Result>::type, op_info<Steered>, Site{}, {&gradient.node_}));
      attach<Steered::Attributes>(*result.node_).loop_ends = backprop.loop_ends();
      return result;
    }(std::make_index_sequence<steering_places_of<B>.size()>{});
  }
}

}  // namespace typeflow::detail

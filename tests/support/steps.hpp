// Counts the steps of a fused graph, and checks its value.
#pragma once

#include <cstddef>

#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"

namespace tf = typeflow;

template <std::size_t... Extents>
auto wavy(int seed) {
  tf::Array<float, Extents...> values;
  for (float& value : values) value = static_cast<float>((seed = (seed * 37 + 11) % 101) - 50) / 64;
  return values;
}

template <class Graph>
std::size_t steps_in(const Graph& graph) {
  tf::Session sess;
  tf::detail::Plan plan;
  const auto fetches = tf::detail::fetched_nodes(graph);
  tf::detail::make_plan(plan, state_of(sess), {fetches, {}, &tf::detail::recipes<tf::detail::FetchedTypes<Graph>>});
  return plan.steps.size();
}

/// Checks `formula` as a graph of constants against eager mode, and returns the number of steps in its plan.
template <class... Arrays>
std::size_t steps_of(auto formula, const Arrays&... inputs) {
  const auto graph = formula(tf::constant(inputs)...);
  CHECK(tf::Session().run(graph) == formula(inputs...));
  return steps_in(graph);
}

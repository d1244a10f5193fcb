#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include <typeflow/core/fixed_string.hpp>
#include <typeflow/lowering/type_graph.hpp>
#include <typeflow/session/fetch.hpp>

// Questions about a graph's type, for `static_assert`. `Graph` is the `decltype` of a node, or for the last three of a
// tuple of nodes. They see nothing above a Tensor.
namespace typeflow {
namespace detail {

template <class Graph>
inline constexpr const auto& graph_of = type_graph<FetchedTypes<Graph>>;

constexpr std::size_t count_types(const auto& graph, auto matches) {
  std::size_t count = 0;
  for (std::size_t place = 0; place < graph.size; ++place) count += matches(*graph[place].type->op) ? 1U : 0U;
  return count;
}

template <class Graph>
constexpr auto placeholder_names() {
  constexpr const auto& graph = graph_of<Graph>;
  std::array<std::string_view, count_types(graph, [](const OpInfo& op) { return op.needs_feed; })> names;
  std::size_t count = 0;
  for (std::size_t place = 0; place < graph.size; ++place) {
    if (const OpInfo& op = *graph[place].type->op; op.needs_feed) names[count++] = op.feed_name;
  }
  return names;
}

template <class Graph>
constexpr bool holds_role(Role role) {
  return count_types(graph_of<Graph>, [&](const OpInfo& op) { return op.role == role; }) != 0;
}

constexpr bool holds(const auto& graph, std::string_view OpInfo::* field, std::string_view name) {
  return count_types(graph, [&](const OpInfo& op) { return op.*field == name; }) != 0;
}

}  // namespace detail

template <class Graph>
using dtype_of = typename std::remove_cvref_t<Graph>::dtype;

/// A `tf::Shape`, which has `rank`, `size` and `extents`.
template <class Graph>
using shape_of = typename std::remove_cvref_t<Graph>::shape;

/// The names of the placeholders that it needs, as a `std::array` of `std::string_view`.
template <class Graph>
inline constexpr auto placeholders_of = detail::placeholder_names<Graph>();

template <class Graph, detail::FixedString Name>
inline constexpr bool needs_placeholder =
    detail::holds(detail::graph_of<Graph>, &detail::OpInfo::feed_name, Name.view());

/// Whether it holds the operation that a function of this name builds, such as "Print" or "tanh".
template <class Graph, detail::FixedString Name>
inline constexpr bool holds_op = detail::holds(detail::graph_of<Graph>, &detail::OpInfo::name, Name.view());

}  // namespace typeflow

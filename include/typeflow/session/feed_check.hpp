#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <typeflow/building/inference.hpp>
#include <typeflow/graph/definition.hpp>
#include <typeflow/graph/fold.hpp>
#include <typeflow/lowering/type_graph.hpp>

namespace typeflow {

template <class Placeholder>
struct missing_feed_for;
template <class Placeholder>
struct two_feeds_for;

namespace detail {

/// A placeholder's type, if one was found.
struct Culprit {
  bool found = false;
  Digest digest{};
};

constexpr bool has_operands(NodeTypes types) {
  for (const NodeType* type : types) {
    if (type->arity != 0) return true;
  }
  return false;
}

constexpr Culprit first_unfed(const auto& graph, NodeTypes fed) {
  for (std::size_t place = 0; place < graph.size; ++place) {
    const NodeType& type = *graph[place].type;
    if (type.op->needs_feed && !fed.contains(type)) return {true, type.digest};
  }
  return {};
}

constexpr Culprit first_fed_twice(NodeTypes fed) {
  for (std::size_t i = 0; i < fed.size; ++i) {
    const NodeType& type = *fed.first[i];
    if (!type.op->feed_name.empty() && NodeTypes{fed.first, i}.contains(type)) return {true, type.digest};
  }
  return {};
}

template <std::uint64_t High, std::uint64_t Low>
using BoundOp = decltype(op_of(typename fold::Bound<High, Low>::type{}));

/// Whether nodes of the types `Fed` feed every placeholder that the types `Fetched` need, once.
/// A fed node hides what is above it. Another node of the same type would not, which only the planner can tell.
template <class Fetched, class Fed>
constexpr auto feeds_verdict() {
  using Opaque = std::conditional_t<has_operands(node_types<Fed>), Fed, TypeList<>>;
  if constexpr (constexpr Culprit unfed = first_unfed(type_graph<Fetched, Opaque>, node_types<Fed>); unfed.found) {
    return Refusal<missing_feed_for<BoundOp<unfed.digest.high, unfed.digest.low>>>{};
  } else if constexpr (constexpr Culprit repeated = first_fed_twice(node_types<Fed>); repeated.found) {
    return Refusal<two_feeds_for<BoundOp<repeated.digest.high, repeated.digest.low>>>{};
  } else {
    return Accepted{};
  }
}

template <class Fetched, class Fed>
using FeedsVerdict = decltype(feeds_verdict<Fetched, Fed>());

}  // namespace detail
}  // namespace typeflow

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <typeflow/autodiff/reach.hpp>
#include <typeflow/graph/node_type.hpp>
#include <typeflow/lowering/type_graph.hpp>

namespace typeflow::detail {

/// A gradient is passed through at most this many types in a row without being summed, which bounds the recursion.
inline constexpr std::uint32_t longest_unsummed_chain = 16;

/// Whether a gradient can flow from a node of type `user` to its operand. A loop's end and a manifest have no
/// value, but lead on.
constexpr bool carries_gradient(const NodeType& user, std::size_t operand) {
  const NodeType& used = *user.operands[operand];
  return has_derivative(*user.op) && passes_gradient(*user.op, operand) &&
         (is_float(used) || (used.layout->dtype == Dtype::none && has_derivative(*used.op)));
}

/// Its operands stand for nodes that links and loop variables lead to, so their gradients come by way of links too.
constexpr bool lists_types(Role role) { return role == Role::loop_end || role == Role::manifest; }

constexpr bool is_source(const NodeType& type, NodeTypes sources) {
  if (type.op->feed_name.empty()) return sources.contains(type);
  return std::any_of(sources.begin(), sources.end(),
                     [&](const NodeType* source) { return are_namesakes(type, *source); });
}

constexpr std::size_t count_edges(const auto& graph) {
  std::size_t edges = 0;
  for (std::size_t place = 0; place < graph.size; ++place) edges += graph[place].type->arity;
  return edges;
}

/// The types between the target of a gradient and its sources, each before its operands, and the uses that connect
/// them.
template <std::size_t Capacity, std::size_t Edges>
class GradientGraph {
 public:
  /// Operand number `operand` of the type at `place`.
  struct Use {
    std::uint32_t place;
    std::uint32_t operand;
  };

  struct Vertex {
    Digest digest;
    std::uint32_t first_use;
    std::uint32_t use_count;
    /// Its gradient is stored. Otherwise it has one use, whose gradient is its own, and the two can fuse.
    bool is_summed;
    /// A loop or a manifest lists it.
    bool takes_links;
    Role role;
  };

  constexpr GradientGraph(const TypeGraph<Capacity>& graph, NodeTypes sources) {
    find_leads(graph, sources);
    std::uint32_t use_counts[Capacity + 1]{};
    std::uint32_t chain[Capacity + 1]{};
    for (std::size_t place = graph.size; place-- > 0;) {
      const std::uint32_t number = graph.order[place];
      const NodeType& type = *graph[place].type;
      if (use_counts[number] == 0 && place + 1 != graph.size) continue;
      const bool is_summed = use_counts[number] != 1 || type.op->fuses_as != Fusing::elementwise ||
                             is_source(type, sources) || chain[number] == longest_unsummed_chain;
      places_[number] = static_cast<std::uint32_t>(size) + 1;
      vertices[size++] = {type.digest, use_total_, 0, is_summed, false, type.op->role};
      use_total_ += use_counts[number];
      for_each_edge(graph, type, [&](std::uint32_t operand, std::size_t) {
        ++use_counts[operand];
        chain[operand] = is_summed ? 1 : chain[number] + 1;
      });
    }
    for (std::size_t place = graph.size; place-- > 0;) {
      const std::uint32_t user = places_[graph.order[place]];
      if (user == 0) continue;
      for_each_edge(graph, *graph[place].type, [&](std::uint32_t operand, std::size_t index) {
        Vertex& used = vertices[places_[operand] - 1];
        used.takes_links = used.takes_links || lists_types(graph[place].type->op->role);
        uses[used.first_use + used.use_count++] = {user - 1, static_cast<std::uint32_t>(index)};
      });
    }
  }

  /// The place of the type with this number in the type graph, or `size` if no gradient gets to it.
  constexpr std::size_t place_of(std::uint32_t number) const {
    return places_[number] == 0 ? size : places_[number] - 1;
  }

  Vertex vertices[Capacity]{};
  Use uses[Edges + 1]{};
  std::size_t size = 0;
  bool has_loops = false;

 private:
  /// The type of a loop variable or a link does not say what it stands for, so each is taken to lead to a source.
  constexpr void find_leads(const TypeGraph<Capacity>& graph, NodeTypes sources) {
    for (std::size_t place = 0; place < graph.size; ++place) {
      const NodeType& type = *graph[place].type;
      bool leads = is_source(type, sources) || type.op->role == Role::loop_variable || type.op->role == Role::link;
      has_loops = has_loops || type.op->role == Role::loop_end;
      for_each_edge(graph, type, [&](std::uint32_t, std::size_t) { leads = true; });
      leads_to_source_[graph.order[place]] = leads;
    }
  }

  constexpr void for_each_edge(const TypeGraph<Capacity>& graph, const NodeType& type, auto visit) const {
    for (std::size_t i = 0; i < type.arity; ++i) {
      const std::uint32_t operand = graph.number_of(*type.operands[i]);
      if (leads_to_source_[operand] && carries_gradient(type, i)) visit(operand, i);
    }
  }

  bool leads_to_source_[Capacity + 1]{};
  std::uint32_t places_[Capacity + 1]{};
  std::uint32_t use_total_ = 0;
};

}  // namespace typeflow::detail

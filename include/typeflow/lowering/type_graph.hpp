#pragma once

#include <cstddef>
#include <cstdint>

#include <typeflow/core/structure.hpp>
#include <typeflow/graph/definition.hpp>
#include <typeflow/graph/node_type.hpp>

namespace typeflow::detail {

/// A list of graph types as a value.
struct NodeTypes {
  const NodeType* const* first;
  std::size_t size;

  constexpr const NodeType* const* begin() const { return first; }
  constexpr const NodeType* const* end() const { return first + size; }

  constexpr bool contains(const NodeType& type) const {
    for (const NodeType* listed : *this) {
      if (listed->digest == type.digest) return true;
    }
    return false;
  }
};

template <class... Expressions>
inline constexpr const NodeType* node_type_array[] = {&DefinitionOf<Expressions>::type..., nullptr};

template <class List>
inline constexpr NodeTypes node_types{};
template <class... Expressions>
inline constexpr NodeTypes node_types<TypeList<Expressions...>>{node_type_array<Expressions...>,
                                                                sizeof...(Expressions)};

/// How many of its operands a run of `type` can need.
constexpr std::size_t arity_to_run(const NodeType& type) { return type.arity - (type.op->ends_in_twin ? 1 : 0); }

/// The distinct types that some roots reach, each after its operands.
///
/// Compilers cap both the depth and the steps of a constant evaluation, so this is a loop over plain arrays.
template <std::size_t Capacity>
class TypeGraph {
 public:
  static constexpr std::size_t capacity = Capacity;

  struct Vertex {
    const NodeType* type;
    /// How many operand positions, over all types, name this one.
    std::uint32_t uses;
    /// It is a root, or some user of it cannot take it in.
    bool must_be_stored;
    /// In place of a stack for the depth-first walk: the vertex to go back to, and the operand to visit next.
    std::uint32_t reached_from;
    std::uint32_t next_operand;
  };

  /// The walk does not go above the types in `opaque`.
  constexpr TypeGraph(NodeTypes roots, NodeTypes opaque, bool with_twins) {
    for (const NodeType* root : roots) {
      std::uint32_t current = enter(*root, 0, true);
      while (current != 0 && !overflowed) {
        Vertex& vertex = vertices[current];
        const std::size_t arity = with_twins ? vertex.type->arity : arity_to_run(*vertex.type);
        if (vertex.next_operand == arity || (opaque.size != 0 && opaque.contains(*vertex.type))) {
          order[size++] = current;
          current = vertex.reached_from;
        } else {
          const NodeType& operand = *vertex.type->operands[vertex.next_operand++];
          current = enter(operand, current, !vertex.type->op->can_take_in(*operand.op));
        }
      }
    }
  }

  /// Vertices are numbered from one. Zero means that the graph does not hold the type.
  constexpr std::uint32_t number_of(const NodeType& type) const { return slots_[slot_of(type)]; }

  /// The vertex at a place in the order.
  constexpr const Vertex& operator[](std::size_t place) const { return vertices[order[place]]; }

  Vertex vertices[Capacity + 1]{};
  std::uint32_t order[Capacity]{};
  std::size_t size = 0;
  bool overflowed = false;

 private:
  /// Counts a use of `type`, and returns the vertex to go on from: its own if it is new, and otherwise `from`.
  constexpr std::uint32_t enter(const NodeType& type, std::uint32_t from, bool must_be_stored) {
    std::uint32_t& number = slots_[slot_of(type)];
    if (number != 0) {
      ++vertices[number].uses;
      vertices[number].must_be_stored |= must_be_stored;
      return from;
    }
    if (entered_ == Capacity) {
      overflowed = true;
      return 0;
    }
    vertices[number = ++entered_] = {&type, 1, must_be_stored, from, 0};
    return number;
  }

  constexpr std::size_t slot_of(const NodeType& type) const {
    std::size_t slot = type.digest.high % (2 * Capacity);
    while (slots_[slot] != 0 && vertices[slots_[slot]].type->digest != type.digest) slot = (slot + 1) % (2 * Capacity);
    return slot;
  }

  std::uint32_t slots_[2 * Capacity]{};
  std::uint32_t entered_ = 0;
};

template <class Roots, class Opaque, bool WithTwins, std::size_t Capacity>
inline constexpr TypeGraph<Capacity> attempted_graph{node_types<Roots>, node_types<Opaque>, WithTwins};

/// A graph's size is not known until it has been walked, so the capacity grows until the walk fits.
template <class Roots, class Opaque, bool WithTwins, std::size_t Capacity = 128>
constexpr const auto& fitting_graph() {
  if constexpr (attempted_graph<Roots, Opaque, WithTwins, Capacity>.overflowed) {
    return fitting_graph<Roots, Opaque, WithTwins, 8 * Capacity>();
  } else {
    return attempted_graph<Roots, Opaque, WithTwins, Capacity>;
  }
}

template <class Roots, class Opaque = TypeList<>, bool WithTwins = false>
inline constexpr const auto& type_graph = fitting_graph<Roots, Opaque, WithTwins>();

}  // namespace typeflow::detail

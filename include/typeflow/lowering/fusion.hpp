#pragma once

#include <cstddef>
#include <cstdint>

#include <typeflow/graph/node_type.hpp>
#include <typeflow/lowering/type_graph.hpp>
#include <typeflow/plan/recipe.hpp>

namespace typeflow::detail {

/// Operations and leaves in one region. More would spill registers, and slow the compiler.
inline constexpr std::size_t largest_region = 56;

/// A type with several uses is computed again in each if it costs no more than storing and loading it would.
inline constexpr std::size_t recompute_cost = 2;

/// A type whose value is kept in memory, and the region that computes it.
struct StoredType {
  Digest digest;
  RegionBits region;
};

/// Decides, on types alone, which operations run inside the loop of another.
template <std::size_t Capacity>
class Fusion {
 public:
  constexpr Fusion(const TypeGraph<Capacity>& graph, NodeTypes fed) {
    for (const NodeType* type : fed) is_stored_[graph.number_of(*type)] = true;
    for (std::size_t place = 0; place < graph.size; ++place) {
      is_stored_[graph.order[place]] |= graph[place].must_be_stored;
      regions_[graph.order[place]] = grow(graph, *graph[place].type);
    }
    for (std::size_t place = 0; place < graph.size; ++place) {
      if (is_stored_[graph.order[place]])
        stored[size++] = {graph[place].type->digest, regions_[graph.order[place]].bits};
    }
  }

  StoredType stored[Capacity]{};
  std::size_t size = 0;

 private:
  /// No member has a default: g++ 12 loses those in the elements of a constexpr array.
  struct Region {
    RegionBits bits;
    std::size_t length;
    std::size_t cost;
  };

  /// The region of `type`, from those of its operands.
  constexpr Region grow(const TypeGraph<Capacity>& graph, const NodeType& type) {
    Region region{unfused, 1, type.op->cost};
    if (type.op->fuses == Fusing::none) return {unfused, 1 + type.arity, region.cost};
    for (std::size_t i = 0; i < type.arity; ++i) {
      const NodeType& operand = *type.operands[i];
      const std::uint32_t number = graph.number_of(operand);
      const Region& above = regions_[number];
      const bool is_repeated_by_broadcast =
          operand.op->fuses_as == Fusing::elementwise && operand.layout->size < type.layout->size;
      if (!is_stored_[number] && !is_repeated_by_broadcast &&
          (graph.vertices[number].uses == 1 || above.cost <= recompute_cost) &&
          region.length + above.length + (type.arity - i - 1) <= largest_region) {
        region = {region.bits | above.bits << region.length, region.length + above.length, region.cost + above.cost};
      } else {
        is_stored_[number] = true;
        ++region.length;
      }
    }
    return region;
  }

  Region regions_[Capacity + 1]{};
  bool is_stored_[Capacity + 1]{};
};

template <class Roots, class Fed>
inline constexpr Fusion fusion{type_graph<Roots>, node_types<Fed>};

}  // namespace typeflow::detail

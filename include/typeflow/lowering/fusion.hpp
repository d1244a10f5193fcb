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

/// Only a product with sums this short takes an epilogue. A longer one hides the cost of a second loop. And types
/// cannot tell when fusing repeats work, as it does for a node that is shared, or is used in a loop that it was built
/// outside.
inline constexpr std::size_t deepest_fused_product = 64;

/// The terms in each of a product's sums, by the elements that its right operand has for each column of the result.
constexpr bool is_shallow(const NodeType& product) {
  const Layout& result = *product.layout;
  return product.operands[1]->layout->size <= deepest_fused_product * result.extents[result.rank - 1];
}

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
    bool has_product;
  };

  /// The region of `type`, from those of its operands.
  constexpr Region grow(const TypeGraph<Capacity>& graph, const NodeType& type) {
    Region region{unfused, 1, type.op->cost, false};
    for (std::size_t i = 0; i < type.arity; ++i) {
      const NodeType& operand = *type.operands[i];
      const std::uint32_t number = graph.number_of(operand);
      const Region& above = regions_[number];
      if (type.op->fuses != Fusing::none && !is_stored_[number] &&
          is_worth_fusing(type, region, operand, above, graph.vertices[number].uses) &&
          region.length + above.length + (type.arity - i - 1) <= largest_region) {
        region = {region.bits | above.bits << region.length, region.length + above.length, region.cost + above.cost,
                  region.has_product || above.has_product};
      } else {
        is_stored_[number] = true;
        ++region.length;
      }
    }
    region.has_product |= type.op->fuses_as == Fusing::product;
    return region;
  }

  static constexpr bool is_worth_fusing(const NodeType& type, const Region& region, const NodeType& operand,
                                        const Region& above, std::uint32_t uses) {
    const bool is_repeated_by_broadcast =
        operand.op->fuses_as != Fusing::transposition && operand.layout->size < type.layout->size;
    if (is_repeated_by_broadcast) return false;
    // A sum over `upto` rows is not complete until its last chunk.
    if (!operand.layout->has_upto && operand.touches_upto()) return false;
    if (!above.has_product) return uses == 1 || above.cost <= recompute_cost;
    // The product is summed in the output's memory, so the two are alike.
    return uses == 1 && !region.has_product && type.op->can_be_epilogue() && type.layout->size != 0 &&
           type.layout->dtype == operand.layout->dtype &&
           (operand.op->fuses_as != Fusing::product || is_shallow(operand));
  }

  Region regions_[Capacity + 1]{};
  bool is_stored_[Capacity + 1]{};
};

template <class Roots, class Fed>
inline constexpr Fusion fusion{type_graph<Roots>, node_types<Fed>};

}  // namespace typeflow::detail

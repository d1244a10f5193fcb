#pragma once

#include <cstddef>
#include <cstdint>

#include <typeflow/graph/node_type.hpp>
#include <typeflow/kernels/index_map.hpp>
#include <typeflow/kernels/loops.hpp>
#include <typeflow/lowering/runs.hpp>
#include <typeflow/lowering/type_graph.hpp>
#include <typeflow/plan/recipe.hpp>

namespace typeflow::detail {

/// Operations and leaves in one region. More would spill registers, and slow the compiler.
inline constexpr std::size_t largest_region = 56;

/// A type with several uses is computed again in each if it costs no more than storing and loading it would.
inline constexpr std::size_t recompute_cost = 2;

/// A product whose sums have at most this many terms always takes an epilogue. For a longer one fusing is a risk: it
/// would compute the product again for a node that is shared, or in each turn of a loop that the product was built
/// outside, and types cannot tell when that is so.
inline constexpr std::size_t deepest_fused_product = 64;

/// Each sum has as many terms as the right operand has elements for one column of the result.
constexpr bool is_shallow(const NodeType& product) {
  const Layout& result = *product.layout;
  return product.operands[1]->layout->size <= deepest_fused_product * result.extents[result.rank - 1];
}

/// Whether a graph may be, or hide, a part of a loop: one of its own, or one in C++ that goes round a Tensor.
template <std::size_t Capacity>
constexpr bool may_repeat(const TypeGraph<Capacity>& graph) {
  for (std::size_t place = 0; place < graph.size; ++place) {
    const Traits& op = *graph[place].type->op;
    if (op.role == Role::loop_variable || op.role == Role::erasure || op.role == Role::link) return true;
  }
  return false;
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
  constexpr Fusion(const TypeGraph<Capacity>& graph, NodeTypes fed) : may_repeat_(may_repeat(graph)) {
    for (const NodeType* type : fed)
      is_stored_[graph.number_of(*type)] = regions_[graph.number_of(*type)].is_fed = true;
    for (std::size_t place = 0; place < graph.size; ++place) {
      const std::uint32_t number = graph.order[place];
      regions_[number] = grow(graph, *graph[place].type);
      if (is_stored_[number] || graph[place].must_be_stored) store(graph, number);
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
    /// These two are the `row` and the `permutes` of kernels/region.hpp.
    std::size_t run;
    bool permutes;
    bool has_product;
    bool has_map;
    bool has_deep_product;
    /// It depends on a feed, and so on more than weights.
    bool is_fed;
  };

  /// An index map takes its operand in only to pass it on to its user. If it is stored itself, so is its operand.
  constexpr void store(const TypeGraph<Capacity>& graph, std::uint32_t number) {
    for (;;) {
      is_stored_[number] = true;
      const NodeType& type = *graph.vertices[number].type;
      if (type.op->fuses_as != Fusing::indexing || regions_[number].bits == unfused) return;
      regions_[number].bits = unfused;
      number = graph.number_of(*type.operands[0]);
    }
  }

  /// The region of `type`, from those of its operands.
  constexpr Region grow(const TypeGraph<Capacity>& graph, const NodeType& type) {
    Region region = alone(type);
    region.is_fed = regions_[graph.number_of(type)].is_fed || !type.op->feed_name.empty();
    for (std::size_t i = 0; i < type.arity; ++i) region.is_fed |= regions_[graph.number_of(*type.operands[i])].is_fed;
    for (std::size_t i = 0; i < arity_to_run(type); ++i) {
      const NodeType& operand = *type.operands[i];
      const std::uint32_t number = graph.number_of(operand);
      const Region& above = regions_[number];
      if (type.op->fuses != Fusing::none && !is_stored_[number] &&
          is_worth_fusing(type, region, operand, above, graph.vertices[number].uses) &&
          region.length + above.length + (type.arity - i - 1) <= largest_region) {
        region = joined(type, region, operand, above);
      } else {
        store(graph, number);
        ++region.length;
      }
    }
    region.has_product |= type.op->fuses_as == Fusing::product;
    region.has_deep_product |= type.op->fuses_as == Fusing::product && !is_shallow(type);
    return region;
  }

  /// The region of `type` before it takes any operand in.
  static constexpr Region alone(const NodeType& type) {
    Region region{unfused, 1, type.op->cost, type.layout->size, false, false, false, false, false};
    if (type.op->fuses_as == Fusing::indexing) {
      const std::size_t from = type.operands[0]->layout->size;
      region.run = type.op->map.run;
      region.permutes = from == type.layout->size && !type.op->map.is_identity(from);
      region.has_map = true;
    } else if (type.op->fuses_as == Fusing::elementwise) {
      for (std::size_t i = 0; i < type.arity; ++i)
        region.run = common_divisor(region.run, broadcast_run(*type.operands[i]->layout, *type.layout));
    }
    return region;
  }

  static constexpr Region joined(const NodeType& type, Region region, const NodeType& operand, const Region& above) {
    region.bits |= above.bits << region.length;
    region.length += above.length;
    region.cost += above.cost;
    region.permutes |= above.permutes;
    region.has_product |= above.has_product;
    region.has_map |= above.has_map;
    region.has_deep_product |= above.has_deep_product;
    if (type.op->fuses_as == Fusing::indexing) {
      region.run = type.op->map.run_over(above.run, operand.layout->size);
      region.permutes |= !type.op->map.is_identity(operand.layout->size);
    } else {
      region.run = common_divisor(region.run, above.run);
    }
    return region;
  }

  constexpr bool is_worth_fusing(const NodeType& type, const Region& region, const NodeType& operand,
                                 const Region& above, std::uint32_t uses) const {
    // Only around a convolution's first operand. A pad that computes its operand in place is no extra step anyway.
    if (type.op->fuses == Fusing::padding)
      return region.length == 1 && above.bits == unfused && operand.operands[0]->layout->size != 0;
    const bool places = type.op->fuses == Fusing::placing;
    const bool is_repeated_by_broadcast =
        !places && type.op->fuses != Fusing::transposition && operand.layout->size < type.layout->size;
    if (is_repeated_by_broadcast) return false;
    // A sum over `upto` rows is not complete until its last chunk.
    if (!operand.layout->has_upto && operand.touches_upto()) return false;
    const bool is_map = type.op->fuses_as == Fusing::indexing;
    if ((places || is_map || above.has_map) && !beats_a_copy(type, region, operand, above)) return false;
    if (!above.has_product) return uses == 1 || above.cost <= recompute_cost;
    // Apart, a product of weights alone is computed only once.
    if (above.has_deep_product && !above.is_fed && region.is_fed) return false;
    // The product is summed in the output's memory, so the two have one dtype and one order.
    const bool is_reshape = is_map && type.op->map.is_identity(operand.layout->size);
    return uses == 1 && !region.has_product && (type.op->can_be_epilogue() || is_reshape) && type.layout->size != 0 &&
           type.layout->dtype == operand.layout->dtype &&
           (operand.op->fuses_as != Fusing::product || is_shallow(operand) ||
            (operand.op->fuses_at_any_depth && !may_repeat_));
  }

  /// Whether to fuse where elements move: `type` or something in `above` is a slice, a reshape, a concat or the like.
  static constexpr bool beats_a_copy(const NodeType& type, const Region& region, const NodeType& operand,
                                     const Region& above) {
    const Layout& part = *operand.layout;
    if (part.size == 0 || type.layout->size == 0) return false;
    // A view of stored memory costs nothing as it is, and a view of `upto` rows cannot be cut into chunks.
    if (operand.op->role == Role::view && above.bits == unfused) return false;
    if (type.op->role == Role::view && part.has_upto) return false;
    // The variable that is being overwritten may be the leaf that is read in another order.
    if (type.op->writes_variable() && above.permutes) return false;

    if (type.op->fuses == Fusing::placing) {
      // A concat or a pad runs on one thread, so it leaves large work to a kernel that several can share.
      if (is_worth_threads(part.bytes / simd::register_bytes * above.cost)) return false;
      const std::size_t placed = type.op->map.run != 0 ? type.op->map.run : joined_run(part, *type.layout);
      return is_long_enough(common_divisor(placed, above.run), part, above.cost);
    }
    if (above.run == part.size) return true;
    const Region both = joined(type, region, operand, above);
    if (type.op->fuses_as != Fusing::none) return is_long_enough(both.run, *type.layout, both.cost);
    return is_whole_axes(above.run, part) && is_long_enough(above.run, part, both.cost);
  }

  bool may_repeat_;
  Region regions_[Capacity + 1]{};
  bool is_stored_[Capacity + 1]{};
};

template <class Roots, class Fed>
inline constexpr Fusion fusion{type_graph<Roots>, node_types<Fed>};

}  // namespace typeflow::detail

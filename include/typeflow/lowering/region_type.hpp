#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <typeflow/graph/definition.hpp>
#include <typeflow/graph/node_type.hpp>
#include <typeflow/kernels/region.hpp>
#include <typeflow/plan/recipe.hpp>

// From a graph type and the bits that fusion chose, to the `Fused` and `Leaf` types that a kernel is instantiated on.
namespace typeflow::detail {

/// A place in a region: the bits from there on, and the number of leaves before it.
struct RegionCursor {
  RegionBits bits;
  std::size_t leaf;

  /// Skips the operation `type`, which is at this place, and its first `operand` operands.
  constexpr RegionCursor at_operand(const NodeType& type, std::size_t operand) const {
    RegionCursor cursor{bits >> 1U, leaf};
    for (std::size_t i = 0; i < operand; ++i) {
      const NodeType& passed = *type.operands[i];
      cursor = cursor.bits % 2 == 0 ? RegionCursor{cursor.bits >> 1U, cursor.leaf + 1}
                                    : cursor.at_operand(passed, passed.arity);
    }
    return cursor;
  }
};

/// What `Region` is called inside the region of another operation.
template <Fusing How, class Region>
struct AsOperand : std::type_identity<Region> {};
template <class Region>
struct AsOperand<Fusing::product, Region> : std::type_identity<Produced<Region>> {};
template <class Op, class S, class Operand>
struct AsOperand<Fusing::indexing, Fused<Op, S, Operand>> : std::type_identity<Remapped<Op, S, Operand>> {};

template <class D, RegionBits Bits, std::size_t FirstLeaf = 0, class Indices = std::make_index_sequence<D::type.arity>>
struct RegionType {
  using type = Leaf<typename D::spec, FirstLeaf>;
  using as_operand = type;
};

template <class Op, class... Operands, RegionBits Bits, std::size_t FirstLeaf, std::size_t... I>
  requires(Bits % 2 == 1)
struct RegionType<Definition<Op, Operands...>, Bits, FirstLeaf, std::index_sequence<I...>> {
  using D = Definition<Op, Operands...>;
  static constexpr RegionCursor here{Bits, FirstLeaf};
  using type = Fused<Op, typename D::spec,
                     typename RegionType<DefinitionOf<Operands>, here.at_operand(D::type, I).bits,
                                         here.at_operand(D::type, I).leaf>::as_operand...>;
  using as_operand = typename AsOperand<D::type.op->fuses_as, type>::type;
};

}  // namespace typeflow::detail

#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include <typeflow/core/spec.hpp>
#include <typeflow/core/upto.hpp>
#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/region.hpp>

// From a region with `upto` rows to the same region for a fixed number of them.
namespace typeflow::detail {

/// What the tensors of a region say about its rows.
template <std::size_t Leaves>
struct RowSurvey {
  std::size_t bound = 0;
  /// The bytes in a row of each leaf and then of the output, or zero where every chunk takes the whole tensor.
  std::size_t row_bytes[Leaves + 1]{};
  /// The bytes of each leaf that every chunk reads again, such as weights.
  std::size_t shared_bytes[Leaves + 1]{};
  /// The most elements in one row, and the most runs along the last axis that one row is made of.
  std::size_t longest = 0;
  std::size_t tallest = 0;

  constexpr void add(const Layout& layout) {
    if (!layout.has_upto) return;
    bound = layout.extents[0];
    longest = std::max(longest, layout.size / bound);
    if (layout.rank > 2 && layout.size != 0)
      tallest = std::max(tallest, layout.size / bound / layout.extents[layout.rank - 1]);
  }

  constexpr void add(const Layout& layout, std::size_t slot) {
    add(layout);
    if (layout.has_upto) row_bytes[slot] = layout.bytes / bound;
    if (!layout.has_upto && slot != Leaves) shared_bytes[slot] = layout.bytes;
  }
};

/// `With<Rows>` is the region for exactly so many rows.
template <class Region>
struct UptoRegion;

template <class S, std::size_t Index>
struct UptoRegion<Leaf<S, Index>> {
  static constexpr bool has_upto = S::shape::has_upto;
  template <std::size_t Rows>
  using With = Leaf<SpecWithRows<S, Rows>, Index>;
  static constexpr void survey(auto& rows) { rows.add(S::layout, Index); }
};

template <class Product>
struct UptoRegion<Produced<Product>> : UptoRegion<Product> {
  template <std::size_t Rows>
  using With = Produced<typename UptoRegion<Product>::template With<Rows>>;
};

template <class Op, class S, class... Operands>
struct UptoRegion<Fused<Op, S, Operands...>> {
  static constexpr bool has_upto = (S::shape::has_upto || ... || UptoRegion<Operands>::has_upto);
  template <std::size_t Rows>
  using With = Fused<typename std::conditional_t<has_upto, OpWithRows<Op, Rows>, std::type_identity<Op>>::type,
                     SpecWithRows<S, Rows>, typename UptoRegion<Operands>::template With<Rows>...>;
  static constexpr void survey(auto& rows) {
    rows.add(S::layout);
    (UptoRegion<Operands>::survey(rows), ...);
  }
};

template <class Op, class S, class Operand>
struct UptoRegion<Remapped<Op, S, Operand>> : UptoRegion<Fused<Op, S, Operand>> {
  template <std::size_t Rows, class Chunk = typename UptoRegion<Fused<Op, S, Operand>>::template With<Rows>>
  using With = Remapped<typename Chunk::op, typename Chunk::spec, typename UptoRegion<Operand>::template With<Rows>>;
};

template <class Region>
inline constexpr auto rows_of = [] {
  RowSurvey<Region::leaves> survey;
  UptoRegion<Region>::survey(survey);
  survey.add(Region::spec::layout, Region::leaves);
  return survey;
}();

/// The ordinary kernel of `Region`, for exactly so many rows.
template <class Region, std::size_t Rows, class Fixed = typename UptoRegion<Region>::template With<Rows>>
inline constexpr KernelInfo kernel_on_rows = Fixed::op::template kernel<Fixed>;

}  // namespace typeflow::detail

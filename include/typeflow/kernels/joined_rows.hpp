#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <typeflow/kernels/lane_patterns.hpp>
#include <typeflow/kernels/loops.hpp>
#include <typeflow/kernels/region.hpp>
#include <typeflow/simd/simd.hpp>

// A broadcast over narrow rows, such as points or colours, would leave most lanes empty. So as many rows as a vector
// has lanes are joined into one run of whole vectors, and each broadcast leaf is shuffled to match.
namespace typeflow::detail {

/// Reads a broadcast `Leaf` for the vector that begins `Offset` elements into a run. With rows of 3 and 4 lanes, a bias
/// gives b0 b1 b2 b0 at offset 0, and b1 b2 b0 b1 at offset 4. The reader's column is where the run starts.
template <class Leaf, std::size_t Length, std::size_t Offset>
struct ShuffledLeaf : Leaf {
  template <class To, std::size_t Width>
  [[gnu::always_inline]] static auto reader(const Arguments& arguments, std::size_t /*start*/) {
    const auto* const data = Leaf::data(arguments);
    if constexpr (advances_along_rows(dims_of<typename Leaf::shape>, dims_of<To>)) {
      return [row = cycle_lanes<Offset, 1, Length, simd::register_bytes / Width>(simd::load<Length>(data))](
                 std::size_t, auto) __attribute__((always_inline)) { return row; };
    } else {
      return [data]<std::size_t Count>(std::size_t column, Lanes<Count>) __attribute__((always_inline)) {
        return cycle_lanes<Offset, Length, Count, Count>(simd::load<Count>(data + column / Length));
      };
    }
  }
};

/// The `type` of `Region` with ShuffledLeaves. It `is_possible` if each of those is one row, or one value for each row.
template <class Region, class To, std::size_t Length, std::size_t Offset = 0>
struct Joined {
  static constexpr std::size_t size = Region::shape::size;
  static constexpr bool is_broadcast = size != 1 && size != To::size;
  static constexpr bool advances = advances_along_rows(dims_of<typename Region::shape>, dims_of<To>);
  static constexpr std::size_t row = Region::template row<To>;
  static constexpr bool is_possible = is_broadcast ? !std::same_as<typename Region::dtype, bool> && row == Length &&
                                                         size == (advances ? Length : To::size / Length)
                                                   : row == To::size;
  using type = std::conditional_t<is_broadcast, ShuffledLeaf<Region, Length, Offset>, Region>;
};

template <class Op, class S, class... Operands, class To, std::size_t Length, std::size_t Offset>
struct Joined<Fused<Op, S, Operands...>, To, Length, Offset> {
  static constexpr bool is_possible = (Joined<Operands, To, Length, Offset>::is_possible && ...);
  using type = Fused<Op, S, typename Joined<Operands, To, Length, Offset>::type...>;
};

/// Whether joining pays, in a loop of `Count` lanes. The code for a run holds a copy of the region for each column.
template <class Region, std::size_t Count, class To = typename Region::shape,
          std::size_t Length = Region::template row<To>>
concept has_joinable_rows =
    Length <= 8 && Length < Count && To::size >= Length * Count && Joined<Region, To, Length>::is_possible;

/// A function that computes the run of `Count` rows from the element `start` on, and gives its vectors to `write`.
template <class Region, std::size_t Count, std::size_t... I>
[[gnu::always_inline]] inline auto joined_rows_mapper(const auto& arguments, auto write, std::index_sequence<I...>) {
  using To = typename Region::shape;
  return [write, ... read = Joined<Region, To, sizeof...(I), I * Count>::type::template reader<To, Region::widest>(
                     arguments, I * Count)](std::size_t start) __attribute__((always_inline)) {
    const decltype((read(start, Lanes<Count>{}), ...)) values[] = {read(start, Lanes<Count>{})...};
    (write(start + I * Count, Lanes<Count>{}, values[I]), ...);
  };
}

}  // namespace typeflow::detail

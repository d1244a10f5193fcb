#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/interleaving.hpp>
#include <typeflow/kernels/region.hpp>

// A model applies the same few elementwise regions to tensors of many shapes: an optimizer's update, a sum of
// gradients, an activation. A long loop that broadcasts only scalars gains nothing from knowing its length. So all
// shapes share one, which is compiled once.
namespace typeflow::detail {

/// Stands for every operation that costs nothing. Those only hand on their operand, and their types may name a shape.
struct Unchanged {
  static constexpr struct {
    std::size_t cost;
    std::string_view fault;
  } traits{};
  static auto apply(auto x) { return x; }
};

/// Any shape with more than one element would do.
using AnyLength = Shape<2>;

/// `Region`, a part of one with `Size` elements, with its shapes forgotten. It is void if they matter.
template <class Region, std::size_t Size>
struct Shapeless : std::type_identity<void> {};

template <class S, std::size_t Index, std::size_t Size>
  requires(S::shape::size == Size || S::shape::size == 1)
struct Shapeless<Leaf<S, Index>, Size> {
  using type = Leaf<Spec<typename S::dtype, std::conditional_t<S::shape::size == 1, Shape<>, AnyLength>>, Index>;
};

template <class Op, class S, class Operand, std::size_t Size>
  requires(Op::traits.map.is_identity(Operand::shape::size))
struct Shapeless<Remapped<Op, S, Operand>, Size> : Shapeless<Operand, Size> {};

template <class Op, class S, class... Operands, std::size_t Size>
  requires(!std::is_void_v<typename Shapeless<Operands, Size>::type> && ...)
struct Shapeless<Fused<Op, S, Operands...>, Size> {
  using type = Fused<std::conditional_t<Op::traits.cost == 0, Unchanged, Op>, Spec<typename S::dtype, AnyLength>,
                     typename Shapeless<Operands, Size>::type...>;
};

/// The shared loop, which takes a few vectors at each turn.
template <class Region>
struct AnyLengthLoop {
  static constexpr std::size_t count = simd::register_bytes / Region::widest;
  static constexpr std::size_t turn = count * (Region::cost <= light_loop_cost ? 4 : vectors_at_once(Region::cost));

  [[gnu::noinline]] TYPEFLOW_INTERLEAVED static void run(const Arguments& arguments, std::size_t first_turn,
                                                         std::size_t last_turn) {
    const auto read = Region::template reader<AnyLength, Region::widest>(arguments, 0);
    auto* const output = arguments.get<typename Region::dtype>(Region::leaves);
    for (std::size_t start = first_turn * turn; start != last_turn * turn; start += turn) {
      map_row<turn, count, Region::cost>(
          Alone{},
          [&](std::size_t column, auto lanes) __attribute__((always_inline)) { return read(start + column, lanes); },
          memory_writer(output + start));
    }
  }
};

/// Up to this size a loop takes so little time that a call, and its own bookkeeping, would show.
inline constexpr std::size_t longest_short_loop_bytes = 4096;

template <class Region, class Shared = typename Shapeless<Region, Region::shape::size>::type>
concept shares_its_loop = !std::is_void_v<Shared> && Region::shape::size * Region::widest > longest_short_loop_bytes &&
                          !streamable<Region> && Region::shape::size % AnyLengthLoop<Shared>::turn == 0;

template <class Region>
struct AnyLengthKernel {
  using Loop = AnyLengthLoop<typename Shapeless<Region, Region::shape::size>::type>;
  static constexpr std::size_t scratch_bytes = 0;
  static constexpr bool is_divisible = elementwise_is_divisible<Region>;

  static void run(const Arguments& arguments) {
    constexpr std::size_t turns = Region::shape::size / Loop::turn;
    const auto share = share_if<is_divisible>(arguments.share);
    Loop::run(arguments, share.first(turns), share.last(turns));
  }

  static constexpr Kernel kernel = &run;
};

}  // namespace typeflow::detail

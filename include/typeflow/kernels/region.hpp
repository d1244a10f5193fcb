#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include <typeflow/core/broadcast.hpp>
#include <typeflow/core/origin.hpp>
#include <typeflow/core/shape.hpp>
#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/index_map.hpp>
#include <typeflow/kernels/loops.hpp>
#include <typeflow/simd/simd.hpp>

// A region is the part of a graph that one kernel computes: a tree of `Fused` operations over `Leaf` tensors in memory.
// Its type names nothing above those leaves, so equal layers share one kernel.
//
// A kernel reads a region a row at a time. `row<To>` is the longest run of elements of `To` that needs no index
// arithmetic: for x (8,32) + bias (32) it is 32. `reader` is given a flat index, and returns a function from a column
// and a lane count to a Pack, or to a Mask for bools, which is good to the end of that row. The function holds its
// pointers and scalars by value: vector stores may alias anything, so whatever it read through a reference would be
// loaded again after each one.
//
// A region `permutes` if it may read a leaf as large as itself in another order, and so cannot write over that leaf.
namespace typeflow::detail {

/// The longest run of consecutive elements of `to` along which a tensor of shape `from` either always advances or
/// stays.
constexpr std::size_t longest_row(const Dims& from, const Dims& to) {
  const Dims padded = padded_to(to.rank, from);
  std::size_t row = 1;
  std::size_t distinct = 1;
  for (std::size_t axis = to.rank; axis-- > 0;) {
    distinct *= padded[axis];
    if (distinct != 1 && distinct != row * to[axis]) break;
    row *= to[axis];
  }
  return row;
}

/// The longest row that is part of one row of each length. An empty tensor has none.
constexpr std::size_t common_row(std::initializer_list<std::size_t> lengths) {
  std::size_t row = 0;
  for (const std::size_t length : lengths) {
    if (length == 0) return 0;
    row = common_divisor(length, row);
  }
  return row;
}

/// Whether a tensor of shape `from` advances along the rows of `to`.
constexpr bool advances_along_rows(const Dims& from, const Dims& to) {
  const Dims padded = padded_to(to.rank, from);
  for (std::size_t axis = to.rank; axis-- > 0;) {
    if (to[axis] != 1) return padded[axis] != 1;
  }
  return true;
}

/// The element of a tensor of shape `From` that is broadcast to element `index` of `To`.
template <class From, class To>
[[gnu::always_inline]] inline std::size_t broadcast_source(std::size_t index) {
  if constexpr (From::size == To::size) {
    return index;
  } else {
    return [index]<std::size_t... Axis>(std::index_sequence<Axis...>) {
      constexpr std::size_t added = To::rank - From::rank;
      return (std::size_t{0} + ... +
              (index / std::integral_constant<std::size_t, dims_of<To>.stride(added + Axis)>::value %
               dims_of<From>[Axis] * std::integral_constant<std::size_t, dims_of<From>.stride(Axis)>::value));
    }(std::make_index_sequence<From::rank>{});
  }
}

/// A loop that mixes dtypes advances by the lanes of its widest one, and holds bools in masks of that width.
template <std::size_t Bytes>
using IntegerOfWidth =
    std::conditional_t<Bytes == 8, std::int64_t, std::conditional_t<Bytes == 4, std::int32_t, std::uint8_t>>;

/// The reader of a tensor that has one value along the whole row.
template <class T, class Repeated = simd::Pack<T>>
struct Uniform {
  T value;
  [[gnu::always_inline]] Repeated operator()(std::size_t /*column*/, auto /*lanes*/) const { return Repeated(value); }
};

/// A reader of plain memory.
template <class T>
[[gnu::always_inline]] inline auto memory_reader(const T* first) {
  return [first]<std::size_t Count>(std::size_t column, Lanes<Count>)
             __attribute__((always_inline)) { return simd::load<Count>(first + column); };
}

/// The kernel's operand number `Index`. Naming the instruction set keeps units built for different ones from sharing
/// kernels.
template <class S, std::size_t Index, class InstructionSet = simd::Architecture>
struct Leaf {
  using spec = S;
  using dtype = typename S::dtype;
  using shape = typename S::shape;
  using product = void;

  static constexpr std::size_t index = Index;
  static constexpr std::size_t leaves = 1;
  static constexpr std::size_t cost = 0;
  static constexpr std::size_t widest = sizeof(dtype);
  static constexpr bool permutes = false;
  template <class To>
  static constexpr std::size_t row = longest_row(dims_of<shape>, dims_of<To>);

  [[gnu::always_inline]] static const dtype* data(const Arguments& arguments) {
    return arguments.get<const dtype>(Index);
  }

  template <class To, std::size_t Width>
  [[gnu::always_inline]] static auto reader(const Arguments& arguments, std::size_t start) {
    using Carrier = IntegerOfWidth<Width>;
    const dtype* const first = data(arguments) + broadcast_source<shape, To>(start);
    if constexpr (advances_along_rows(dims_of<shape>, dims_of<To>)) {
      return [first]<std::size_t Count>(std::size_t column, Lanes<Count>) __attribute__((always_inline)) {
        if constexpr (std::same_as<dtype, bool>) {
          return simd::load_mask<Carrier, Count>(first + column);
        } else {
          return simd::load<Count>(first + column);
        }
      };
    } else {
      using Repeated = std::conditional_t<std::same_as<dtype, bool>, simd::Mask<Carrier>, simd::Pack<dtype>>;
      return Uniform<dtype, Repeated>{*first};
    }
  }
};

/// A product or a convolution inside an elementwise region, which is its epilogue. The kernel works it out, and says
/// where it can be read.
template <class Product>
struct Produced {
  using spec = typename Product::spec;
  using dtype = typename Product::dtype;
  using shape = typename Product::shape;
  using product = Product;

  static constexpr std::size_t leaves = Product::leaves;
  static constexpr std::size_t cost = 0;
  static constexpr std::size_t widest = sizeof(dtype);
  static constexpr bool permutes = false;
  template <class To>
  static constexpr std::size_t row = To::size;

  template <class To, std::size_t Width>
  [[gnu::always_inline]] static auto reader(const auto& arguments, std::size_t start) {
    return arguments.product_reader(start);
  }
};

/// `Operand` read through the index map of `Op`, which gives a result of spec `S`. It is never broadcast.
template <class Op, class S, class Operand>
struct Remapped {
  using spec = S;
  using dtype = typename S::dtype;
  using shape = typename S::shape;
  using product = typename Operand::product;
  using From = typename Operand::shape;

  static constexpr std::size_t leaves = Operand::leaves;
  static constexpr std::size_t cost = Operand::cost;
  static constexpr std::size_t widest = Operand::widest;
  static constexpr bool permutes = Op::traits.map.is_identity(From::size)
                                       ? Operand::permutes
                                       : From::size == shape::size || !requires { &Operand::data; };
  template <class To>
  static constexpr std::size_t row = Op::traits.map.run_over(Operand::template row<From>, From::size);

  template <class To, std::size_t Width>
  [[gnu::always_inline]] static auto reader(const auto& arguments, std::size_t start) {
    return Operand::template reader<From, Width>(arguments, Op::source_of(start));
  }
};

/// The one of `Products` that is not void, if any.
template <class... Products>
struct OnlyProduct : std::type_identity<void> {};
template <class First, class... Rest>
struct OnlyProduct<First, Rest...>
    : std::conditional_t<std::is_void_v<First>, OnlyProduct<Rest...>, std::type_identity<First>> {};

/// An operation that rejects some values: `faults` marks their lanes, and its traits have the message.
template <class Op>
concept fallible = !Op::traits.fault.empty();

/// `Op` applied to `Operands`, with a result of spec `S`.
template <class Op, class S, class... Operands>
struct Fused {
  using op = Op;
  using product = typename OnlyProduct<typename Operands::product...>::type;
  using spec = S;
  using dtype = typename S::dtype;
  using shape = typename S::shape;

  static constexpr std::size_t leaves = (0 + ... + Operands::leaves);
  static constexpr std::size_t cost = (Op::traits.cost + ... + Operands::cost);
  static constexpr std::size_t widest = std::max({sizeof(dtype), Operands::widest...});
  static constexpr bool permutes = (Operands::permutes || ...);
  template <class To>
  static constexpr std::size_t row = common_row({To::size, Operands::template row<To>...});

  template <class To, std::size_t Width>
  [[gnu::always_inline]] static auto reader(const auto& arguments, std::size_t start) {
    // An operation may have a `reader` of its own, for operands that let it do part of its work once a row.
    if constexpr (requires { Op::reader(Operands::template reader<To, Width>(arguments, start)...); }) {
      return Op::reader(Operands::template reader<To, Width>(arguments, start)...);
    } else if constexpr (fallible<Op>) {
      return [origin = arguments.origin, ... operands = Operands::template reader<To, Width>(arguments, start)](
                 std::size_t column, auto lanes)
                 __attribute__((always_inline)) { return apply_or_fail(*origin, lanes, operands(column, lanes)...); };
    } else {
      return [... operands = Operands::template reader<To, Width>(arguments, start)](std::size_t column, auto lanes)
                 __attribute__((always_inline)) { return Op::apply(operands(column, lanes)...); };
    }
  }

 private:
  template <std::size_t Count>
  [[gnu::always_inline]] static auto apply_or_fail(const Origin& origin, Lanes<Count>, auto... values) {
    if (simd::any<Count>(Op::faults(values...))) [[unlikely]]
      fail_at(origin, {Op::traits.fault});
    return Op::apply(values...);
  }
};

}  // namespace typeflow::detail

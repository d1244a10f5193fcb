#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/region.hpp>

// The kernels of a product or a convolution: alone, and with an elementwise region around it as its epilogue.
//
// Its operation gives a `Method<Region>`, which has `scratch_bytes`, `instructions`, `finishes_in_registers`, and
// `run(arguments, output, scratch, epilogue, share)`. An epilogue's row is counted over all axes but the last.
namespace typeflow::detail {

template <class Product>
using MethodOf = typename Product::op::template Method<Product>;

/// A Method that rearranges its weights on each run also has a kernel `pack`, `packed_operand` and `packed_bytes`.
/// It may have `spared_bytes` too.
template <class Method>
inline constexpr Packing packing_by = [] {
  Packing packing{&Method::pack, Method::packed_operand, Method::packed_bytes};
  if constexpr (requires { Method::spared_bytes; }) packing.spared_bytes = Method::spared_bytes;
  return packing;
}();

template <class Product>
inline constexpr const Packing* packing_of = nullptr;
template <class Product>
  requires(MethodOf<Product>::packed_bytes != 0)
inline constexpr const Packing* packing_of<Product> = &packing_by<MethodOf<Product>>;

template <class Product, std::size_t Slot>
[[gnu::always_inline]] inline auto* scratch_for([[maybe_unused]] const Arguments& arguments) {
  using T = typename Product::dtype;
  if constexpr (MethodOf<Product>::scratch_bytes == 0) {
    return static_cast<T*>(nullptr);
  } else {
    return arguments.get<T>(Slot) + arguments.share.index * (arguments.bytes / sizeof(T));
  }
}

/// An epilogue maps each finished value of a product, once, on its way to memory. It is given `Count` neighbours in one
/// row of the result, and the place of the first. The spare lanes repeat them, as those of a load do.
struct NoEpilogue {
  template <std::size_t Count, class P>
  [[gnu::always_inline]] P operator()(std::size_t /*row*/, std::size_t /*column*/, Lanes<Count>, P values) const {
    return values;
  }
};

template <class Product>
inline constexpr bool product_is_divisible = is_worth_threads(MethodOf<Product>::instructions);

template <Kernel Run>
[[gnu::flatten]] void with_no_calls(const Arguments& arguments) {
  Run(arguments);
}

/// A small product is inlined into one function, since calls would take as long as its sums. A large one keeps its
/// separate functions, which other kernels can share.
template <class Product, Kernel Run>
consteval Kernel sized_for() {
  if constexpr (MethodOf<Product>::instructions <= 2048) {
    return &with_no_calls<Run>;
  } else {
    return Run;
  }
}

template <class Product>
void product_kernel([[maybe_unused]] const Arguments& arguments) {
  if constexpr (Product::shape::size != 0) {
    MethodOf<Product>::run(arguments, arguments.get<typename Product::dtype>(Product::leaves),
                           scratch_for<Product, Product::leaves + 1>(arguments), NoEpilogue{},
                           share_if<product_is_divisible<Product>>(arguments.share));
  }
}

template <class Region>
class EpilogueKernel {
  using Product = typename Region::product;
  using Method = MethodOf<Product>;
  using Shape = typename Region::shape;
  using T = typename Region::dtype;
  using P = simd::Pack<T>;

  /// The product's own rows, which a reshape after it may cut up.
  static constexpr std::size_t columns = Product::shape::extents.back();

  /// Applied in registers, the epilogue's code is repeated for each vector of a tile. So a costly one runs in a loop of
  /// its own afterwards.
  static constexpr bool is_in_registers =
      Method::finishes_in_registers && Region::widest == sizeof(T) && columns != 0 &&
      Region::template row<Shape> % columns == 0 &&
      (Region::cost <= light_loop_cost || (Shape::size <= 4 * P::lanes && Shape::size == columns));

 public:
  static constexpr std::size_t scratch_bytes = Method::scratch_bytes;
  static constexpr bool is_divisible = product_is_divisible<Product>;

  static void run([[maybe_unused]] const Arguments& arguments) {
    if constexpr (Shape::size != 0) {
      T* const output = arguments.get<T>(Region::leaves);
      T* const scratch = scratch_for<Product, Region::leaves + 1>(arguments);
      const auto share = share_if<is_divisible>(arguments.share);
      if constexpr (is_in_registers) {
        Method::run(arguments, output, scratch, Epilogue{&arguments}, share);
      } else {
        Method::run(arguments, output, scratch, NoEpilogue{}, share);
        share.wait_for_the_others();
        finish(arguments, output, share);
      }
    }
  }

  static constexpr Kernel kernel = sized_for<Product, &run>();

 private:
  /// What the region reads: the kernel's operands, and the product by way of `product_reader`.
  struct WithSums : Arguments {
    P sums;
    [[gnu::always_inline]] auto product_reader(std::size_t /*start*/) const {
      return [this](std::size_t, auto) __attribute__((always_inline)) { return sums; };
    }
  };
  struct WithStoredProduct : Arguments {
    const T* stored;
    [[gnu::always_inline]] auto product_reader(std::size_t start) const { return memory_reader(stored + start); }
  };

  struct Epilogue {
    const Arguments* arguments;

    [[gnu::always_inline, gnu::flatten]] P operator()(std::size_t row, std::size_t column, auto lanes, P sums) const {
      const WithSums operands{{.addresses = arguments->addresses}, sums};
      return Region::template reader<Shape, sizeof(T)>(operands, row * columns)(column, lanes);
    }
  };

  /// Inlined into a small product's kernel, it would not be interleaved.
  TYPEFLOW_INTERLEAVED [[gnu::noinline]] static void finish(const Arguments& arguments, T* output, auto share) {
    evaluate<Region>(WithStoredProduct{{.addresses = arguments.addresses}, output}, output, share);
  }
};

}  // namespace typeflow::detail

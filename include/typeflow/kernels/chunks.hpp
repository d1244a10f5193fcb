#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/chunk_packing.hpp>
#include <typeflow/kernels/interleaving.hpp>
#include <typeflow/kernels/loops.hpp>
#include <typeflow/kernels/product_by_tiles.hpp>
#include <typeflow/kernels/reducers.hpp>
#include <typeflow/kernels/region.hpp>
#include <typeflow/kernels/upto_region.hpp>

// Kernels are compiled for fixed shapes. So a region with `upto` rows gets its ordinary kernel for a few numbers of
// rows, and a run covers the live rows with those, largest first: 39 rows may be 32 + 4 + 1 + 1 + 1. At the bound it is
// one call, of the kernel that a graph without `upto` has. No kernel touches a row that is not live.
namespace typeflow::detail {

/// How the results of two chunks make one, for an operation that combines rows. It may name its own `Combiner`.
template <class Op>
struct CombinerOf : std::type_identity<Summing> {};
template <class Op>
  requires requires { typename Op::Combiner; }
struct CombinerOf<Op> : std::type_identity<typename Op::Combiner> {};

template <class Region>
inline constexpr bool holds_product =
    !std::is_void_v<typename Region::product> || requires { typename Region::op::template Method<Region>; };

/// Each size of chunk is a kernel to compile, so there is one only where the next smaller would be slow.
template <class Region>
constexpr bool has_chunks_of(std::size_t size) {
  constexpr const auto& rows = rows_of<Region>;
  constexpr bool combines = !Region::shape::has_upto;
  if (size >= rows.bound) return false;
  if (size == 1) return true;
  // One row is work enough.
  if (rows.tallest >= 16 || (rows.longest >= 256 && !holds_product<Region> && !combines)) return false;
  // A long chain of additions would drift.
  if (size == 1024) return combines && rows.bound > 4096;
  const std::size_t weights = *std::max_element(rows.shared_bytes, rows.shared_bytes + Region::leaves + 1);
  // Four rows of a small product end before its sums have got going.
  if (holds_product<Region> && weights <= first_cache_bytes / 8) return true;
  return size == 4 || combines || rows.longest < 16 || weights > first_cache_bytes;
}

template <class Region, std::size_t Size>
using ChunksOf = std::conditional_t<has_chunks_of<Region>(Size), TypeList<Lanes<Size>>, TypeList<>>;

template <class Region, class Sizes = decltype(ChunksOf<Region, 1024>{} + ChunksOf<Region, 32>{} +
                                               ChunksOf<Region, 4>{} + ChunksOf<Region, 1>{})>
class ChunkedKernel;

template <class Region, std::size_t... Sizes>
class ChunkedKernel<Region, TypeList<Lanes<Sizes>...>> {
  using T = typename Region::dtype;
  static constexpr std::size_t output = Region::leaves;
  static constexpr bool combines = !Region::shape::has_upto;
  static constexpr std::size_t bound = rows_of<Region>.bound;
  static constexpr KernelInfo whole = kernel_on_rows<Region, bound>;
  using Weights = ChunkPacking<Region, bound, Sizes...>;

  /// The kernels' own scratch memory. After it lies the result of one chunk, if those are combined.
  static constexpr std::size_t inner_scratch_bytes =
      round_up(std::max({whole.scratch_bytes, kernel_on_rows<Region, Sizes>.scratch_bytes...}), buffer_alignment);
  static constexpr std::size_t scratch_bytes = inner_scratch_bytes + (combines ? Region::spec::layout.bytes : 0);

  [[gnu::always_inline]] static void for_each_size([[maybe_unused]] auto body) { (body(Lanes<Sizes>{}), ...); }

  /// The addresses of the chunk that starts at some row.
  struct Chunk {
    [[gnu::always_inline]] Chunk(const Arguments& arguments, std::size_t row, std::size_t thread = 0) {
#pragma GCC unroll 64
      for (std::size_t i = 0; i <= output; ++i)
        addresses[i] = arguments.get<std::byte>(i) + row * rows_of<Region>.row_bytes[i];
      if constexpr (scratch_bytes != 0)
        addresses[output + 1] = arguments.get<std::byte>(output + 1) + thread * arguments.bytes;
    }

    template <std::size_t Rows>
    [[gnu::always_inline]] void run(Arguments arguments) {
      constexpr Kernel on_chunk = kernel_on_rows<Region, Rows>.run;
      Weights::template choose<Rows>(addresses, arguments.is_packed);
      arguments.addresses = addresses;
      on_chunk(arguments);
    }

    void* addresses[output + 2]{};
  };

  /// Threads divide the chunks of each size, so the results do not depend on how many threads there are.
  [[gnu::always_inline]] static void map_chunks(const Arguments& arguments) {
    const auto share = share_if<whole.is_divisible>(arguments.share);
    const std::size_t live = *arguments.rows;
    // These are locals, which no store of a kernel can change.
    const Chunk first(arguments, 0, arguments.share.index);
    // Every call gets the same Arguments, and only the addresses change. Making them anew would stall a small chunk.
    Chunk current = first;
    const Arguments alone{.addresses = current.addresses, .origin = arguments.origin, .is_packed = arguments.is_packed};
    std::size_t done = 0;
    for_each_size([&]<std::size_t Rows>(Lanes<Rows>) __attribute__((always_inline)) {
      const std::size_t chunks = (live - done) / Rows;
      const std::size_t last = share.last(chunks);
#pragma GCC unroll 1
      for (std::size_t i = share.first(chunks); i < last; ++i) {
        constexpr Kernel on_chunk = kernel_on_rows<Region, Rows>.run;
#pragma GCC unroll 64
        for (std::size_t slot = 0; slot <= output; ++slot) {
          current.addresses[slot] =
              static_cast<std::byte*>(first.addresses[slot]) + (done + i * Rows) * rows_of<Region>.row_bytes[slot];
        }
        Weights::template choose<Rows>(current.addresses, alone.is_packed);
        on_chunk(alone);
      }
      done += chunks * Rows;
    });
  }

  /// A chunk of an elementwise region takes less time than a call, so it is inlined.
  TYPEFLOW_INTERLEAVED static void map_small_chunks(const Arguments& arguments) { map_chunks(arguments); }

  static void combine_chunks(const Arguments& arguments) {
    using Combiner = typename CombinerOf<typename Region::op>::type;
    using P = simd::Pack<T>;
    if (arguments.share.index != 0) return;
    const std::size_t live = *arguments.rows;
    T* const total = arguments.get<T>(output);
    void* const partial = arguments.get<std::byte>(output + 1) + inner_scratch_bytes;
    const auto update_total = [total](auto value) {
      for_each_vector<Region::shape::size, P::lanes>([=]<std::size_t Count>(std::size_t i, Lanes<Count> lanes) {
        simd::store<Count>(total + i, value(i, lanes));
      });
    };

    if (live == 0) update_total([](std::size_t, auto) { return Combiner::template identity<T>(); });
    std::size_t done = 0;
    for_each_size([&]<std::size_t Rows>(Lanes<Rows>) {
      for (; live - done >= Rows; done += Rows) {
        Chunk chunk(arguments, done);
        if (done != 0) chunk.addresses[output] = partial;
        chunk.template run<Rows>({.origin = arguments.origin, .is_packed = arguments.is_packed});
        if (done == 0) continue;
        update_total([so_far = memory_reader(total), more = memory_reader(static_cast<T*>(partial))](
                         std::size_t i, auto lanes) { return Combiner::combine(so_far(i, lanes), more(i, lanes)); });
      }
    });
  }

  /// Kept out of line, so that a call at the bound is one test and a jump.
  [[gnu::noinline]] static void run_chunks(const Arguments& arguments) {
    if constexpr (combines) {
      combine_chunks(arguments);
    } else if constexpr (holds_product<Region>) {
      map_chunks(arguments);
    } else {
      map_small_chunks(arguments);
    }
  }

  static void run([[maybe_unused]] const Arguments& arguments) {
    if constexpr (Region::shape::size != 0) {
      constexpr Kernel at_bound = whole.run;
      if (*arguments.rows != bound) return run_chunks(arguments);
      if constexpr (packing_or_none<whole.packing>.bytes == 0) {
        at_bound(arguments);
      } else {
        Chunk(arguments, 0).template run<bound>(arguments);
      }
    }
  }

 public:
  static constexpr KernelInfo kernel{.run = &run,
                                     .scratch_bytes = scratch_bytes,
                                     .is_divisible = whole.is_divisible,
                                     .works_in_place = whole.works_in_place,
                                     .packing = Weights::packing()};
};

}  // namespace typeflow::detail

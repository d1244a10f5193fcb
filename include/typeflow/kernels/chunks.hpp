#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/upto.hpp>
#include <typeflow/kernels/abreast.hpp>
#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/loops.hpp>
#include <typeflow/kernels/product_by_tiles.hpp>
#include <typeflow/kernels/reducers.hpp>
#include <typeflow/kernels/region.hpp>

// Kernels are compiled for fixed shapes. So a region with `upto` rows gets its ordinary kernel for a few numbers of
// rows, and a run covers the live rows with those, largest first: 39 rows may be 32 + 4 + 1 + 1 + 1. At the bound it is
// one call, of the kernel that a graph without `upto` has. No kernel touches a row that is not live.
namespace typeflow::detail {

/// What the tensors of a region say about its rows.
template <std::size_t Leaves>
struct RowSurvey {
  std::size_t bound = 0;
  /// The bytes in a row of each leaf and then of the output, or zero where every chunk takes the whole tensor.
  std::size_t row_bytes[Leaves + 1]{};
  /// The bytes of the leaves that every chunk reads again, such as weights.
  std::size_t shared_bytes = 0;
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
    if (!layout.has_upto && slot != Leaves) shared_bytes += layout.bytes;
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

/// How the results of two chunks make one, for an operation that combines rows. It may name its own `Combiner`.
template <class Op>
struct CombinerOf : std::type_identity<Summing> {};
template <class Op>
  requires requires { typename Op::Combiner; }
struct CombinerOf<Op> : std::type_identity<typename Op::Combiner> {};

template <class Region>
class ChunkedKernel {
  using T = typename Region::dtype;
  static constexpr std::size_t output = Region::leaves;
  static constexpr bool combines = !Region::shape::has_upto;
  static constexpr bool is_product =
      !std::is_void_v<typename Region::product> || requires { typename Region::op::template Method<Region>; };

  static constexpr auto rows = [] {
    RowSurvey<Region::leaves> survey;
    UptoRegion<Region>::survey(survey);
    survey.add(Region::spec::layout, output);
    return survey;
  }();

  /// Each size of chunk is a kernel to compile, so there is one only where the next smaller would be slow.
  static constexpr bool has_chunks_of(std::size_t size) {
    if (size >= rows.bound) return false;
    if (size == 1) return true;
    // One row is work enough.
    if (rows.tallest >= 16 || (rows.longest >= 256 && !is_product && !combines)) return false;
    // A long chain of additions would drift.
    if (size == 1024) return combines && rows.bound > 4096;
    if (size == 32) return combines || rows.longest < 16 || rows.shared_bytes > first_cache_bytes;
    return true;
  }

  template <std::size_t Rows, class Chunk = typename UptoRegion<Region>::template With<Rows>>
  static constexpr KernelInfo kernel_for = Chunk::op::template kernel<Chunk>;

  /// Calls `body` with each size of chunk, largest first.
  [[gnu::always_inline]] static constexpr void for_each_size(auto body) {
    if constexpr (has_chunks_of(1024)) body(Lanes<1024>{});
    if constexpr (has_chunks_of(32)) body(Lanes<32>{});
    if constexpr (has_chunks_of(4)) body(Lanes<4>{});
    if constexpr (has_chunks_of(1)) body(Lanes<1>{});
  }

  static constexpr KernelInfo whole = kernel_for<rows.bound>;

  /// The kernels' own scratch memory. After it lies the result of one chunk, if those are combined.
  static constexpr std::size_t inner_scratch_bytes = [] {
    std::size_t most = whole.scratch_bytes;
    for_each_size([&]<std::size_t Rows>(Lanes<Rows>) { most = std::max(most, kernel_for<Rows>.scratch_bytes); });
    return round_up(most, buffer_alignment);
  }();
  static constexpr std::size_t scratch_bytes = inner_scratch_bytes + (combines ? Region::spec::layout.bytes : 0);

  /// The addresses of the chunk that starts at some row.
  struct Chunk {
    [[gnu::always_inline]] Chunk(const Arguments& arguments, std::size_t row) {
#pragma GCC unroll 64
      for (std::size_t i = 0; i <= output; ++i) addresses[i] = arguments.get<std::byte>(i) + row * rows.row_bytes[i];
      if constexpr (scratch_bytes != 0)
        addresses[output + 1] = arguments.get<std::byte>(output + 1) + arguments.share.index * arguments.bytes;
    }

    template <std::size_t Rows>
    [[gnu::always_inline]] void run(const Origin* origin) {
      constexpr Kernel on_chunk = kernel_for<Rows>.run;
      on_chunk({.addresses = addresses, .origin = origin});
    }

    void* addresses[output + 2];
  };

  /// Threads divide the chunks of each size, so the results do not depend on how many threads there are.
  [[gnu::always_inline]] static void map_chunks(const Arguments& arguments) {
    const auto share = share_if<whole.is_divisible>(arguments.share);
    const std::size_t live = *arguments.rows;
    const Chunk first(arguments, 0);
    const Arguments fixed{.addresses = first.addresses};  // A local, which no store of a kernel can change.
    std::size_t done = 0;
    for_each_size([&]<std::size_t Rows>(Lanes<Rows>) __attribute__((always_inline)) {
      const std::size_t chunks = (live - done) / Rows;
      const std::size_t last = share.last(chunks);
#pragma GCC unroll 1
      for (std::size_t i = share.first(chunks); i < last; ++i)
        Chunk(fixed, done + i * Rows).template run<Rows>(arguments.origin);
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
        chunk.template run<Rows>(arguments.origin);
        if (done == 0) continue;
        update_total([so_far = memory_reader(total), more = memory_reader(static_cast<T*>(partial))](
                         std::size_t i, auto lanes) { return Combiner::combine(so_far(i, lanes), more(i, lanes)); });
      }
    });
  }

  static void run([[maybe_unused]] const Arguments& arguments) {
    if constexpr (Region::shape::size != 0) {
      constexpr Kernel at_bound = whole.run;
      if (*arguments.rows == rows.bound) return at_bound(arguments);
      if constexpr (combines) {
        combine_chunks(arguments);
      } else if constexpr (is_product) {
        map_chunks(arguments);
      } else {
        map_small_chunks(arguments);
      }
    }
  }

 public:
  static constexpr KernelInfo kernel{.run = &run,
                                     .scratch_bytes = scratch_bytes,
                                     .is_divisible = whole.is_divisible,
                                     .works_in_place = whole.works_in_place};
};

}  // namespace typeflow::detail

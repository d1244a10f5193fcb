#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <utility>

#include <typeflow/core/axes.hpp>
#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/reduction_loops.hpp>
#include <typeflow/kernels/reduction_of_short_rows.hpp>

namespace typeflow::detail {

/// How many consecutive elements are reached by moving along `axes` alone.
constexpr std::size_t contiguous_run(const Dims& dims, AxisSet axes) {
  std::size_t run = 1;
  for (std::size_t axis = dims.rank; axis-- > 0;) {
    if (!has_axis(axes, axis) && dims[axis] != 1) break;
    run *= dims[axis];
  }
  return run;
}

/// The flat position in `S` of the element numbered `index` among those that are at 0 on every axis but `Axes`.
template <class S, AxisSet Axes, std::size_t Rank = S::rank>
[[gnu::always_inline]] inline std::size_t position_along([[maybe_unused]] std::size_t index) {
  constexpr AxisSet left = Axes & every_axis(Rank);
  if constexpr (left == 0) {
    return 0;
  } else if constexpr (!has_axis(Axes, Rank - 1)) {
    return position_along<S, Axes, Rank - 1>(index);
  } else {
    // Neighbouring axes count as one, so the usual cases need no division.
    constexpr auto first = static_cast<std::size_t>(std::bit_width(~left & every_axis(Rank)));
    constexpr std::size_t extent = dims_of<S>.size(first, Rank);
    constexpr std::size_t stride = dims_of<S>.size(Rank);
    if constexpr ((left & every_axis(first)) == 0) return index * stride;
    return index % extent * stride + position_along<S, Axes, first>(index / extent);
  }
}

/// Reduces `X`, which may be fused, over any set of `Axes` in one pass, but takes only `Terms` of each result's terms.
template <class R, AxisSet Axes, class X, std::size_t Terms>
class PartialReduction {
  using S = typename X::shape;
  using T = typename X::dtype;
  using P = simd::Pack<T>;

  static constexpr std::size_t count = simd::register_bytes / X::widest;
  static constexpr std::size_t results = only_axes(dims_of<S>, ~Axes).size();
  static constexpr std::size_t readable = X::template row<S>;
  static constexpr std::size_t kept_run = std::min(readable, contiguous_run(dims_of<S>, ~Axes));

 public:
  static constexpr std::size_t reduced_run = std::min({Terms, readable, contiguous_run(dims_of<S>, Axes)});

  /// Gives the totals to `write(result, lanes, totals)`.
  [[gnu::always_inline]] static void run(const Arguments& arguments, std::size_t first_term, auto write, auto share) {
    const auto read = [&](std::size_t result, std::size_t term) __attribute__((always_inline)) {
      const std::size_t start = position_along<S, ~Axes>(result) + position_along<S, Axes>(first_term + term);
      return Run{X::template reader<S, X::widest>(arguments, start), start};
    };
    if constexpr (reduced_run > 1) {
      reduce_rows(read, write, share);
    } else {
      constexpr bool divides_runs = results / kept_run >= 8;
      for_each_vector<results, kept_run>(share_if<divides_runs>(share), [&](std::size_t first, auto) {
        reduce_columns([&](std::size_t term) __attribute__((always_inline)) { return read(first, term).read; },
                       [&](std::size_t column, auto lanes, P totals)
                           __attribute__((always_inline)) { write(first + column, lanes, totals); },
                       share_if<!divides_runs>(share));
      });
    }
  }

 private:
  /// A reader, and the element of `X` that it starts at.
  template <class Reader>
  struct Run {
    Run(Reader reader, std::size_t first) : read(reader), start(first) {}
    Reader read;
    std::size_t start;
  };

  [[gnu::always_inline]] static P lanes_of_run(const auto& run) {
    constexpr bool is_skewed = reduced_run % count != 0 && reduced_run != S::size;
    if constexpr (is_skewed && reduced_run >= 24 * count && count == P::lanes && std::floating_point<T>) {
      return fold_along_skewed_row<R, P, reduced_run>(run.read, run.start % count);
    } else {
      return fold_along_row<R, P, reduced_run, count>(run.read);
    }
  }

  [[gnu::always_inline]] static P lanes_of_result(const auto& read, std::size_t result) {
    if constexpr (Terms == reduced_run) {
      return lanes_of_run(read(result, 0));
    } else {
      const auto term = [&](std::size_t number) {
        return [pack = lanes_of_run(read(result, number * reduced_run))](std::size_t) { return pack; };
      };
      return combine_terms<R, P, 1, Terms / reduced_run>(term).packs[0];
    }
  }

  /// Lane `i` holds the result `first + i`.
  [[gnu::always_inline]] static P reduce_rows_from(const auto& read, std::size_t first) {
    constexpr bool are_adjacent = Terms == reduced_run && readable == S::size && Terms * results == S::size;
    if constexpr (are_adjacent && count == P::lanes && are_short_rows(Terms, count)) {
      P vectors[Terms];
      const auto run = read(first, 0);
      for_each_register<Terms>([&](auto i) { vectors[i] = simd::in_register(run.read(i * count, Lanes<count>{})); });
      return reduce_short_rows<R, Terms>(vectors);
    } else {
      P rows[P::lanes];
      for (std::size_t i = 0; i != P::lanes; ++i) rows[i] = lanes_of_result(read, first + i);
      return across_lanes_of_each<R>(rows);
    }
  }

  /// The last axis is reduced, so each row ends with a fold across its lanes. For short rows that would be most of the
  /// work, so as many rows as there are lanes share one fold.
  [[gnu::always_inline]] static void reduce_rows(const auto& read, const auto& write, auto share) {
    constexpr std::size_t together = sizeof(T) == 1 ? 0 : results / P::lanes * P::lanes;
    for_each_vector<together, P::lanes, (Terms <= 4 && X::cost == 0)>(
        share, [&](std::size_t first, auto lanes) { write(first, lanes, reduce_rows_from(read, first)); });
    for_each_vector<results - together, 1>(share, [&](std::size_t i, auto lanes) {
      write(together + i, lanes, across_lanes<R, reduced_run>(lanes_of_result(read, together + i)));
    });
  }

  /// How many narrow rows to read as one, so that it fills several whole vectors. They must follow one another.
  static constexpr std::size_t rows_to_join() {
    const AxisSet from_first_reduced = ~every_axis(static_cast<std::size_t>(std::countr_zero(Axes | 1ULL << S::rank)));
    const std::size_t block = S::size / results * kept_run;
    if (kept_run >= 4 * count || readable < block || contiguous_run(dims_of<S>, from_first_reduced) != block) return 1;
    std::size_t rows = 1;
    while (rows * kept_run % count != 0 || rows * kept_run < 4 * count) rows *= 2;
    return Terms >= 4 * rows && rows * kept_run * sizeof(T) <= 4096 ? rows : 1;
  }

  /// The last axis is kept, so each lane reduces a column of its own.
  template <class Part>
  [[gnu::always_inline]] static void reduce_columns(const auto& read, const auto& write, [[maybe_unused]] Part share) {
    constexpr std::size_t joined = std::same_as<Part, Alone> ? rows_to_join() : 1;
    const auto row = [&](std::size_t r) __attribute__((always_inline)) { return read(r * joined); };
    if constexpr (joined == 1) {
      fold_down_columns<R, P, Terms, kept_run, count>(row, write, share);
    } else {
      T partial[joined * kept_run];
      const auto keep = memory_writer(+partial);
      fold_down_columns<R, P, Terms / joined, joined * kept_run, count>(row, keep);
      for_each_vector<Terms % joined * kept_run, count>([&](std::size_t column, auto lanes) {
        keep(column, lanes, R::combine(memory_reader(partial)(column, lanes), row(Terms / joined)(column, lanes)));
      });
      fold_down_columns<R, P, joined, kept_run, count>(
          [&](std::size_t r) { return memory_reader(partial + r * kept_run); }, write);
    }
  }
};

/// Reduces the operand of `Region`.
///
/// Threads divide the results. If those are few, the terms are cut into pieces instead, whose totals are combined in
/// order. One thread takes the same pieces, so the number of threads changes no result.
template <class R, AxisSet Axes, class Region>
class ReductionKernel {
  using X = RegionOperand<Region>;
  using S = typename X::shape;
  using T = typename X::dtype;
  using P = simd::Pack<T>;
  template <std::size_t Terms>
  using Partial = PartialReduction<R, Axes, X, Terms>;

  static constexpr std::size_t results = Region::shape::size;
  static constexpr std::size_t terms = only_axes(dims_of<S>, Axes).size();
  /// Operands of this size are in no near cache, so a load takes as long as several instructions.
  static constexpr bool is_divisible =
      is_worth_threads(S::size / (simd::register_bytes / X::widest) * (X::cost + 4 * X::leaves));

  /// How many terms a piece has: whole runs of them, or whole vectors of a lone run.
  static constexpr std::size_t piece = [] {
    constexpr std::size_t most_pieces = 16;
    constexpr std::size_t run = Partial<terms>::reduced_run;
    if (!is_divisible || results >= (run > 1 ? 4 * P::lanes : 1024)) return terms;
    const std::size_t unit = run == terms ? 4 * P::lanes : run;
    return std::min(pieces_of(terms, most_pieces * unit) * unit, terms);
  }();
  static constexpr std::size_t pieces = piece == terms ? 1 : pieces_of(terms, piece);

  [[gnu::flatten]] static void run(const Arguments& arguments) {
    const auto share = share_if<is_divisible>(arguments.share);
    const auto finish =
        [write = memory_writer(arguments.get<T>(Region::leaves))](std::size_t result, auto lanes, P total)
            __attribute__((always_inline)) { write(result, lanes, R::template finish<terms>(total)); };
    if constexpr (S::size == 0) {
      for_each_vector<results, P::lanes>(
          [&](std::size_t result, auto lanes) { finish(result, lanes, identity_pack<R, P>()); });
    } else if constexpr (pieces == 1) {
      Partial<terms>::run(arguments, 0, finish, share);
    } else {
      // Every thread writes to the first one's scratch memory.
      T* const totals = arguments.get<T>(Region::leaves + 1);
      for_each_vector<terms, piece>(share, [&]<std::size_t Terms>(std::size_t first, Lanes<Terms>) {
        Partial<Terms>::run(arguments, first, memory_writer(totals + first / piece * results), Alone{});
      });
      share.wait_for_the_others();
      fold_down_columns<R, P, pieces, results, P::lanes>(
          [totals](std::size_t row) { return memory_reader(totals + row * results); }, finish, share);
    }
  }

 public:
  static constexpr KernelInfo kernel{
      .run = &run, .scratch_bytes = pieces == 1 ? 0 : pieces * results * sizeof(T), .is_divisible = is_divisible};
};

}  // namespace typeflow::detail

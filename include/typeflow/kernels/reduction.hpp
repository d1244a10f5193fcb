#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <utility>

#include <typeflow/core/axes.hpp>
#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/reduction_loops.hpp>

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

/// Reduces the operand of `Region`, which may be fused, over any set of `Axes` in one pass.
template <class R, AxisSet Axes, class Region>
class ReductionKernel {
  using X = RegionOperand<Region>;
  using S = typename X::shape;
  using T = typename X::dtype;
  using P = simd::Pack<T>;

  static constexpr std::size_t count = simd::register_bytes / X::widest;
  static constexpr std::size_t results = Region::shape::size;
  static constexpr std::size_t terms = only_axes(dims_of<S>, Axes).size();
  static constexpr std::size_t readable = X::template row<S>;
  static constexpr std::size_t reduced_run = std::min(readable, contiguous_run(dims_of<S>, Axes));
  static constexpr std::size_t kept_run = std::min(readable, contiguous_run(dims_of<S>, ~Axes));

 public:
  [[gnu::flatten]] static void run(const Arguments& arguments) {
    T* const output = arguments.get<T>(Region::leaves);
    if constexpr (S::size == 0) {
      for_each_vector<results, P::lanes>(
          [output](std::size_t column, auto lanes) { finisher(output)(column, lanes, identity_pack<R, P>()); });
    } else if constexpr (reduced_run > 1) {
      reduce_rows(arguments, output);
    } else {
      for (std::size_t result = 0; result != results; result += kept_run) {
        reduce_columns(arguments, result, output + result);
      }
    }
  }

 private:
  [[gnu::always_inline]] static auto reader(const Arguments& arguments, std::size_t result, std::size_t term) {
    return X::template reader<S, X::widest>(arguments,
                                            position_along<S, ~Axes>(result) + position_along<S, Axes>(term));
  }

  [[gnu::always_inline]] static auto finisher(T* output) {
    return [output]<std::size_t Count>(std::size_t column, Lanes<Count>, P total) __attribute__((always_inline)) {
      simd::store<Count>(output + column, R::template finish<terms>(total));
    };
  }

  [[gnu::always_inline]] static P lanes_of_result(const Arguments& arguments, std::size_t result) {
    const auto run = [&](std::size_t number) __attribute__((always_inline)) {
      return fold_along_row<R, P, reduced_run, count>(reader(arguments, result, number * reduced_run));
    };
    if constexpr (terms == reduced_run) {
      return run(0);
    } else {
      const auto term = [&](std::size_t number) { return [pack = run(number)](std::size_t) { return pack; }; };
      return combine_terms<R, P, 1, terms / reduced_run>(term).packs[0];
    }
  }

  /// Lane `i` holds the result `first + i`.
  [[gnu::always_inline]] static P reduce_rows_from(const Arguments& arguments, std::size_t first) {
    constexpr bool are_tiny_and_adjacent =
        terms == reduced_run && terms * (terms - 1) <= 2 * count && readable == S::size && count == P::lanes;
    if constexpr (are_tiny_and_adjacent) {
      // Whole vectors are read, and dealt out so that each holds one column.
      P vectors[terms];
      const auto read = reader(arguments, first, 0);
      for_each_register<terms>([&](auto i) { vectors[i] = read(i * count, Lanes<count>{}); });
      P total = identity_pack<R, P>();
      for_each_register<terms>([&](auto column) { total = R::combine(total, column_of<column, terms>(vectors)); });
      return total;
    } else {
      P rows[P::lanes];
      for (std::size_t i = 0; i != P::lanes; ++i) rows[i] = lanes_of_result(arguments, first + i);
      return across_lanes_of_each<R>(rows);
    }
  }

  /// The last axis is reduced, so each row ends with a fold across its lanes. For short rows that would be most of the
  /// work, so as many rows as there are lanes share one fold.
  [[gnu::always_inline]] static void reduce_rows(const Arguments& arguments, T* output) {
    constexpr std::size_t together = sizeof(T) == 1 ? 0 : results / P::lanes * P::lanes;
    if constexpr (together != 0) {
      for (std::size_t first = 0; first != together; first += P::lanes)
        finisher(output)(first, Lanes<P::lanes>{}, reduce_rows_from(arguments, first));
    }
    if constexpr (together != results) {
      for (std::size_t result = together; result != results; ++result) {
        finisher(output)(result, Lanes<1>{}, across_lanes<R, reduced_run>(lanes_of_result(arguments, result)));
      }
    }
  }

  /// How many narrow rows to read as one, so that it fills several whole vectors. They must follow one another.
  static constexpr std::size_t rows_to_join() {
    const AxisSet from_first_reduced = ~every_axis(static_cast<std::size_t>(std::countr_zero(Axes | 1ULL << S::rank)));
    const std::size_t block = terms * kept_run;
    if (kept_run >= 4 * count || readable < block || contiguous_run(dims_of<S>, from_first_reduced) != block) return 1;
    std::size_t rows = 1;
    while (rows * kept_run % count != 0 || rows * kept_run < 4 * count) rows *= 2;
    return terms >= 4 * rows && rows * kept_run * sizeof(T) <= 4096 ? rows : 1;
  }

  /// The last axis is kept, so each lane reduces a column of its own.
  [[gnu::always_inline]] static void reduce_columns(const Arguments& arguments, std::size_t result, T* output) {
    constexpr std::size_t joined = rows_to_join();
    const auto row = [&](std::size_t r)
                         __attribute__((always_inline)) { return reader(arguments, result, r * joined); };
    if constexpr (joined == 1) {
      fold_down_columns<R, P, terms, kept_run, count>(row, finisher(output));
    } else {
      T partial[joined * kept_run];
      const auto keep = [&]<std::size_t Count>(std::size_t column, Lanes<Count>, P total) {
        simd::store<Count>(partial + column, total);
      };
      fold_down_columns<R, P, terms / joined, joined * kept_run, count>(row, keep);
      for_each_vector<terms % joined * kept_run, count>([&](std::size_t column, auto lanes) {
        keep(column, lanes, R::combine(memory_reader(partial)(column, lanes), row(terms / joined)(column, lanes)));
      });
      fold_down_columns<R, P, joined, kept_run, count>(
          [&](std::size_t r) { return memory_reader(partial + r * kept_run); }, finisher(output));
    }
  }
};

}  // namespace typeflow::detail

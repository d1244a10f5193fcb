#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/reduction_loops.hpp>

// Kernels that pass over each row of the last axis several times, while it is in the nearest cache. Their readers
// capture Packs by reference: g++ copies a closure that holds one through the stack, and stalls on it.
namespace typeflow::detail {

/// What such kernels share. The rows are those of operand `Main`.
template <class Region, std::size_t Main = 0>
struct RowKernel {
  using S = typename RegionOperand<Region, Main>::shape;
  using T = typename Region::dtype;
  using P = simd::Pack<T>;

  static constexpr std::size_t length = S::extents.back();
  static constexpr std::size_t count = simd::register_bytes / Region::widest;
  /// Whether the rows come from fused operations. Those are computed in the first pass only, and saved for the others.
  static constexpr bool is_fused = !requires { &RegionOperand<Region, Main>::data; };

  template <std::size_t Operand>
  [[gnu::always_inline]] static auto reader(const Arguments& arguments, std::size_t start) {
    return RegionOperand<Region, Operand>::template reader<S, Region::widest>(arguments, start);
  }

  /// The reduction of a row, in every lane.
  template <class R>
  [[gnu::always_inline]] static P fold(const auto& read) {
    return across_lanes<R, length>(fold_along_row<R, P, length, count>(read));
  }

  /// A reader that also leaves what it reads in `target`.
  [[gnu::always_inline]] static auto saving(T* target, auto read) {
    return [=]<std::size_t Count>(std::size_t column, Lanes<Count> lanes) __attribute__((always_inline)) {
      const P value = read(column, lanes);
      simd::store<Count>(target + column, value);
      return value;
    };
  }

  template <std::size_t Cost = 1>
  [[gnu::always_inline]] static void write(T* target, const auto& read) {
    map_row<length, count, Cost>(
        Alone{}, [&](std::size_t column, auto lanes) { return read(column, lanes); }, memory_writer(target));
  }

  /// Makes `read` cheap to repeat. A short row is kept in a register, and a costly one is computed once into `spare`.
  [[gnu::always_inline]] static auto settled(T* spare, auto read, auto is_costly) {
    if constexpr (length <= count) {
      return [value = read(0, Lanes<length>{})](std::size_t, auto) __attribute__((always_inline)) { return value; };
    } else if constexpr (is_costly) {
      for_each_vector<length, count>(saving(spare, read));
      return memory_reader(spare);
    } else {
      return read;
    }
  }

  [[gnu::always_inline]] static auto main_row(const Arguments& arguments, std::size_t start, T* spare) {
    return settled(spare, reader<Main>(arguments, start), std::bool_constant<is_fused>{});
  }

  /// The maximum, which is subtracted so that no exponential overflows. A NaN spreads later, through their sum.
  [[gnu::always_inline]] static P peak_of(const auto& x) { return fold<MaximizingNumbers>(x); }

  /// Calls `use` with a reader of the row's log-softmax.
  [[gnu::always_inline]] static void with_log_softmax(const auto& x, auto use) {
    const P peak = peak_of(x);
    const P log_sum = simd::log(
        fold<Summing>([&](std::size_t column, auto lanes) { return simd::exp_of_negative(x(column, lanes) - peak); }));
    use([&](std::size_t column, auto lanes) { return x(column, lanes) - peak - log_sum; });
  }
};

template <class Region>
TYPEFLOW_INTERLEAVED void softmax_kernel([[maybe_unused]] const Arguments& arguments) {
  using Row = RowKernel<Region>;
  if constexpr (Row::S::size != 0) {
    auto* row = arguments.get<typename Row::T>(Region::leaves);
    for (std::size_t start = 0; start != Row::S::size; start += Row::length, row += Row::length) {
      const auto x = Row::main_row(arguments, start, row);
      const auto peak = Row::peak_of(x);
      const auto power = [&](std::size_t column, auto lanes) { return simd::exp_of_negative(x(column, lanes) - peak); };
      const auto write_scaled = [row](const auto& read, auto sum) {
        const auto scale = 1 / sum;
        Row::write(row, [&](std::size_t column, auto lanes) { return read(column, lanes) * scale; });
      };
      if constexpr (Row::length <= Row::count) {
        const auto held = Row::settled(row, power, std::true_type{});
        write_scaled(held, Row::template fold<Summing>(held));
      } else {
        Row::template write<transcendental_cost>(row, power);
        write_scaled(memory_reader(row), Row::template fold<Summing>(memory_reader(row)));
      }
    }
  }
}

template <class Region>
TYPEFLOW_INTERLEAVED void log_softmax_kernel([[maybe_unused]] const Arguments& arguments) {
  using Row = RowKernel<Region>;
  if constexpr (Row::S::size != 0) {
    auto* row = arguments.get<typename Row::T>(Region::leaves);
    for (std::size_t start = 0; start != Row::S::size; start += Row::length, row += Row::length) {
      Row::with_log_softmax(Row::main_row(arguments, start, row), [row](const auto& logs) { Row::write(row, logs); });
    }
  }
}

/// The operands are labels and logits, and the scratch memory holds one row. A class whose label is 0 adds nothing,
/// even where its logit is -inf.
template <class Region>
TYPEFLOW_INTERLEAVED void cross_entropy_kernel([[maybe_unused]] const Arguments& arguments) {
  using Row = RowKernel<Region, 1>;
  if constexpr (Row::S::size != 0) {
    auto* loss = arguments.get<typename Row::T>(Region::leaves);
    auto* const spare = arguments.get<typename Row::T>(Region::leaves + 1);
    for (std::size_t start = 0; start != Row::S::size; start += Row::length) {
      const auto labels = Row::template reader<0>(arguments, start);
      Row::with_log_softmax(Row::main_row(arguments, start, spare), [&](const auto& logs) {
        *loss++ = Row::template fold<Summing>([&](std::size_t column, auto lanes) {
          const auto label = labels(column, lanes);
          return simd::select(label != 0, -label * logs(column, lanes), 0);
        })[0];
      });
    }
  }
}

/// The operands are x, gain, bias and epsilon. The variance takes a pass of its own, so a large mean costs no accuracy.
template <class Region>
class LayerNormKernel {
  using Row = RowKernel<Region>;
  using T = typename Row::T;
  using P = typename Row::P;
  static constexpr std::size_t length = Row::length;

 public:
  [[gnu::flatten]] static void run([[maybe_unused]] const Arguments& arguments) {
    if constexpr (Row::S::size != 0) {
      // Each pass ends in a long chain of dependent instructions. Those of the rows in a group overlap.
      constexpr std::size_t group = std::clamp<std::size_t>(group_bytes / (length * sizeof(T)), 1, 8);
      for_each_vector<Row::S::size / length, group>(
          [&](std::size_t row, auto rows) { normalize<rows>(arguments, row * length); });
    }
  }

 private:
  /// The input and the output of a group both stay in the nearest cache.
  static constexpr std::size_t group_bytes = 6U << 10U;

  [[gnu::always_inline]] static P mean_of(const auto& read) { return Row::template fold<Summing>(read) / length; }

  template <std::size_t Rows>
  [[gnu::always_inline]] static void normalize(const Arguments& arguments, std::size_t start) {
    T* const output = arguments.get<T>(Region::leaves) + start;
    const auto operand = [&](std::size_t row) { return Row::template reader<0>(arguments, start + row * length); };
    // A fused operand is computed once, in the first pass, and kept in the output's memory.
    const T* const first = Row::is_fused ? output : arguments.get<const T>(0) + start;
    const auto input = [first](std::size_t row) { return memory_reader(first + row * length); };

    P means[Rows];
#pragma GCC unroll 1
    for (std::size_t row = 0; row != Rows; ++row) {
      means[row] = Row::is_fused ? mean_of(Row::saving(output + row * length, operand(row))) : mean_of(operand(row));
    }

    P scales[Rows];
    const P epsilon = Row::template reader<3>(arguments, 0)(0, Lanes<1>{});
#pragma GCC unroll 1
    for (std::size_t row = 0; row != Rows; ++row) {
      const P variance = mean_of([&](std::size_t column, auto lanes) {
        // The input is in the nearest cache by now, so this pass has time to fetch the output's row.
        __builtin_prefetch(output + row * length + column, 1);
        const P deviation = input(row)(column, lanes) - means[row];
        return deviation * deviation;
      });
      scales[row] = 1 / simd::sqrt(variance + epsilon);
    }

    // The rows of a group share each load of the gain and the bias.
    const auto gain = Row::template reader<1>(arguments, 0);
    const auto bias = Row::template reader<2>(arguments, 0);
    for_each_vector<length, Row::count>([&]<std::size_t Count>(std::size_t column, Lanes<Count> lanes) {
      const P factor = gain(column, lanes);
      const P offset = bias(column, lanes);
      P results[Rows];
      for_each_register<Rows>([&](std::size_t row) {
        results[row] = simd::fma((input(row)(column, lanes) - means[row]) * scales[row], factor, offset);
      });
      for_each_register<Rows>(
          [&](std::size_t row) { simd::store<Count>(output + row * length + column, results[row]); });
    });
  }
};

}  // namespace typeflow::detail

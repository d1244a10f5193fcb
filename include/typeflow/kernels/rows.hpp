#pragma once

#include <cstddef>
#include <type_traits>

#include <typeflow/kernels/accumulate.hpp>
#include <typeflow/kernels/arguments.hpp>

// Kernels that pass over each row of the last axis several times, while it is in the nearest cache.
namespace typeflow::detail {

/// What such kernels share. The rows are those of operand `Main`.
template <class Region, std::size_t Main = 0>
struct RowKernel {
  using S = typename RegionOperand<Region, Main>::shape;
  using T = typename Region::dtype;
  using P = simd::Pack<T>;

  static constexpr std::size_t length = S::extents.back();
  static constexpr std::size_t count = simd::register_bytes / Region::widest;
  /// Fused operations are computed once, and not in each pass.
  static constexpr bool is_fused = RegionOperand<Region, Main>::cost != 0;

  template <std::size_t Operand>
  [[gnu::always_inline]] static auto reader(const Arguments& arguments, std::size_t start) {
    return RegionOperand<Region, Operand>::template reader<S, Region::widest>(arguments, start);
  }

  /// The reduction of a row, in every lane.
  template <class R>
  [[gnu::always_inline]] static P fold(auto read) {
    return across_lanes<R>(fold_along_row<R, P, length, count>(read));
  }

  /// A reader that also leaves what it reads in `target`.
  [[gnu::always_inline]] static auto saving(T* target, auto read) {
    return [=]<std::size_t Count>(std::size_t column, Lanes<Count> lanes) __attribute__((always_inline)) {
      const P value = read(column, lanes);
      simd::store<Count>(target + column, value);
      return value;
    };
  }

  [[gnu::always_inline]] static void write(T* target, auto read) {
    for_each_vector<length, count, true>(saving(target, read));
  }

  /// A reader that costs only a load: it reads a register, the operand's memory, or a copy made in `spare`.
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

  /// The row less its maximum, so that its exponentials cannot overflow. A NaN spreads later, through their sum.
  [[gnu::always_inline]] static auto below_peak(auto x) {
    return [x, peak = fold<MaximizingNumbers>(x)](std::size_t column, auto lanes)
               __attribute__((always_inline)) { return x(column, lanes) - peak; };
  }

  [[gnu::always_inline]] static auto exponentials(auto x) {
    return [x](std::size_t column, auto lanes) __attribute__((always_inline)) { return simd::exp(x(column, lanes)); };
  }

  [[gnu::always_inline]] static auto log_softmax(auto x) {
    const auto shifted = below_peak(x);
    return [shifted, log_sum = simd::log(fold<Summing>(exponentials(shifted)))](std::size_t column, auto lanes)
               __attribute__((always_inline)) { return shifted(column, lanes) - log_sum; };
  }
};

template <class Region>
[[gnu::flatten]] void softmax_kernel([[maybe_unused]] const Arguments& arguments) {
  using Row = RowKernel<Region>;
  if constexpr (Row::S::size != 0) {
    auto* row = arguments.get<typename Row::T>(Region::leaves);
    for (std::size_t start = 0; start != Row::S::size; start += Row::length, row += Row::length) {
      const auto powers = Row::exponentials(Row::below_peak(Row::main_row(arguments, start, row)));
      const auto write_scaled = [row](auto read, auto sum) {
        Row::write(row,
                   [read, scale = 1 / sum](std::size_t column, auto lanes) { return read(column, lanes) * scale; });
      };
      if constexpr (Row::length <= Row::count) {
        const auto held = Row::settled(row, powers, std::true_type{});
        write_scaled(held, Row::template fold<Summing>(held));
      } else {
        write_scaled(memory_reader(row), Row::template fold<Summing>(Row::saving(row, powers)));
      }
    }
  }
}

template <class Region>
[[gnu::flatten]] void log_softmax_kernel([[maybe_unused]] const Arguments& arguments) {
  using Row = RowKernel<Region>;
  if constexpr (Row::S::size != 0) {
    auto* row = arguments.get<typename Row::T>(Region::leaves);
    for (std::size_t start = 0; start != Row::S::size; start += Row::length, row += Row::length) {
      Row::write(row, Row::log_softmax(Row::main_row(arguments, start, row)));
    }
  }
}

/// The operands are labels and logits, and the scratch memory holds one row. A class whose label is 0 adds nothing,
/// even where its logit is -inf.
template <class Region>
[[gnu::flatten]] void cross_entropy_kernel([[maybe_unused]] const Arguments& arguments) {
  using Row = RowKernel<Region, 1>;
  if constexpr (Row::S::size != 0) {
    auto* loss = arguments.get<typename Row::T>(Region::leaves);
    auto* const spare = arguments.get<typename Row::T>(Region::leaves + 1);
    for (std::size_t start = 0; start != Row::S::size; start += Row::length) {
      const auto labels = Row::template reader<0>(arguments, start);
      const auto logs = Row::log_softmax(Row::main_row(arguments, start, spare));
      *loss++ = Row::template fold<Summing>([=](std::size_t column, auto lanes) {
        const auto label = labels(column, lanes);
        return simd::select(label != 0, -label * logs(column, lanes), 0);
      })[0];
    }
  }
}

/// The operands are x, gain, bias and epsilon. The variance takes a pass of its own, so a large mean costs no accuracy.
template <class Region>
[[gnu::flatten]] void layer_norm_kernel([[maybe_unused]] const Arguments& arguments) {
  using Row = RowKernel<Region>;
  if constexpr (Row::S::size != 0) {
    auto* row = arguments.get<typename Row::T>(Region::leaves);
    const auto gain = Row::template reader<1>(arguments, 0);
    const auto bias = Row::template reader<2>(arguments, 0);
    const auto epsilon = Row::template reader<3>(arguments, 0)(0, Lanes<1>{});
    for (std::size_t start = 0; start != Row::S::size; start += Row::length, row += Row::length) {
      const auto x = Row::main_row(arguments, start, row);
      const auto centred = [x, mean = Row::template fold<Summing>(x) / Row::length](std::size_t column, auto lanes) {
        return x(column, lanes) - mean;
      };
      const auto squares = Row::template fold<Summing>([=](std::size_t column, auto lanes) {
        const auto deviation = centred(column, lanes);
        return deviation * deviation;
      });
      const auto scale = 1 / simd::sqrt(squares / Row::length + epsilon);
      Row::write(row, [=](std::size_t column, auto lanes) {
        return simd::fma(centred(column, lanes) * scale, gain(column, lanes), bias(column, lanes));
      });
    }
  }
}

}  // namespace typeflow::detail

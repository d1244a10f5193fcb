#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/lane_patterns.hpp>
#include <typeflow/kernels/loops.hpp>
#include <typeflow/kernels/requantization.hpp>
#include <typeflow/kernels/windows.hpp>
#include <typeflow/simd/simd.hpp>

// Convolutions of bytes. They sum `(pixel - zero) * weight` exactly, in int32, and padding counts as `zero`. A matrix
// product is a convolution whose windows are single pixels.
namespace typeflow::detail {

template <class Byte, class Result>
struct QuantizedOperands {
  const Byte* images;
  std::int32_t zero;
  /// (taps, channels of a group, filters), or what `pack` makes of that.
  const std::int8_t* filter;
  Requantization<Result> requantization;
  Result* output;
};

/// A block of windows is gathered into scratch memory, one to a row, and multiplied by the filter a tile at a time.
///
/// A processor that sums several products in one step needs each filter's consecutive weights side by side, so there
/// they are packed. Any other reads them where they lie, which on a microcontroller is in flash.
template <Windows W, std::size_t Filters, std::size_t Groups>
class QuantizedConvolution {
  using Words = simd::Words;
  using Input = simd::DotInput;
  static constexpr std::size_t lanes = Words::lanes;
  static constexpr std::size_t group_channels = W.channels / Groups;
  static constexpr std::size_t group_filters = Filters / Groups;
  static constexpr std::size_t depth = W.taps() * group_channels;
  static constexpr std::size_t steps = pieces_of(depth, simd::dot_length);
  static constexpr std::size_t row_size = steps * simd::dot_length;

  static constexpr bool packs = simd::dot_length != 1;
  /// A byte has no room for `pixel - zero`. There the sums are given the zero's share, which needs the weights' sums.
  static constexpr bool subtracts_zero_late = sizeof(Input) == 1;

  static constexpr bool has_many_registers = simd::register_count >= 32;
  static constexpr std::size_t tile_vectors =
      std::min<std::size_t>(pieces_of(group_filters, lanes), !simd::has_vectors                     ? 1
                                                             : has_many_registers || W.count() <= 2 ? 4
                                                                                                    : 2);
  static constexpr std::size_t tile_rows =
      std::min<std::size_t>(W.count(), !simd::has_vectors   ? 2
                                       : has_many_registers ? (tile_vectors > 2 ? 6 : 8)
                                                            : 5);
  static constexpr std::size_t tile_columns = tile_vectors * lanes;

  /// A tile's weights are `steps` rows of whole vectors, and then a row of their sums.
  static constexpr std::size_t packed_group_bytes = (steps + 1) * pieces_of(group_filters, lanes) * sizeof(Words);
  /// The tiles of a block share the cost of fetching the weights, and give each other's rows time to reach the cache.
  static constexpr std::size_t block =
      tile_rows * std::min<std::size_t>(pieces_of(W.count(), tile_rows), packs ? 8 : 1);

 public:
  static constexpr std::size_t packed_bytes = packs ? Groups * packed_group_bytes : 0;
  static constexpr std::size_t scratch_bytes = block * row_size * sizeof(Input);
  static constexpr std::size_t instructions = W.count() * Groups * steps * pieces_of(group_filters, lanes);

  [[gnu::cold]] static void pack(const std::int8_t* filter, std::int8_t* packed) {
    std::memset(packed, 0, packed_bytes);
    for (std::size_t column = 0; column != Filters; ++column) {
      const std::size_t within = column % group_filters;
      const std::size_t first = within - within % tile_columns;
      const std::size_t width = std::min(tile_columns, round_up(group_filters - first, lanes));
      std::int8_t* const words = packed + panel_offset(column / group_filters, first) + 4 * (within - first);
      std::int32_t sum = 0;
      for (std::size_t i = 0; i != depth; ++i) {
        const auto weight = simd::DotWeight{filter[i * Filters + column]};
        std::memcpy(words + 4 * width * (i / simd::dot_length) + sizeof weight * (i % simd::dot_length), &weight,
                    sizeof weight);
        sum += weight;
      }
      std::memcpy(words + 4 * width * steps, &sum, sizeof sum);
    }
  }

  template <class Byte, class Result>
  static void run(const QuantizedOperands<Byte, Result>& operands, void* scratch, auto share) {
    // An input is a pixel less `offset`.
    const std::int32_t offset =
        subtracts_zero_late ? std::numeric_limits<Byte>::min() - std::numeric_limits<Input>::min() : operands.zero;
    auto* const rows = static_cast<Input*>(scratch);
    constexpr std::size_t blocks = pieces_of(W.count(), block);
    constexpr bool divides_blocks = blocks >= 8 || blocks >= pieces_of(group_filters, tile_columns);
    for_each_vector<blocks, 1>(share_if<divides_blocks>(share), [&](std::size_t index, auto) {
      const std::size_t first = index * block;
      const std::size_t count = std::min(block, W.count() - first);
      for (std::size_t group = 0; group != Groups; ++group) {
        // The spare rows of a last tile repeat the last window.
        for (std::size_t row = 0; row != pieces_of(count, tile_rows) * tile_rows; ++row) {
          gather(operands.images + group * group_channels, first + std::min(row, count - 1), operands.zero, offset,
                 rows + row * row_size);
        }
        for_each_vector<group_filters, tile_columns>(
            share_if<!divides_blocks>(share), [&]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
              for (std::size_t row = 0; row < count; row += tile_rows) {
                multiply_tile<Columns>(operands, rows + row * row_size, offset - operands.zero, first + row, group,
                                       column);
              }
            });
      }
    });
  }

 private:
  static constexpr std::size_t panel_offset(std::size_t group, std::size_t column) {
    return packs ? group * packed_group_bytes + column * (steps + 1) * 4 : group * group_filters + column;
  }

  template <std::size_t Length, class Byte>
  [[gnu::always_inline]] static void copy_run(Input* target, const Byte* source, std::int32_t offset) {
    for_each_vector<Length, simd::inputs_at_once>(
        [=]<std::size_t Count>(std::size_t i, Lanes<Count>)
            __attribute__((always_inline)) { simd::store_as_inputs<Count>(target + i, source + i, offset); });
  }

  template <class Byte>
  [[gnu::always_inline, gnu::flatten]] static void gather(const Byte* images, std::size_t window, std::int32_t zero,
                                                          std::int32_t offset, Input* row) {
    constexpr std::size_t line = W.x.taps * group_channels;
    if constexpr (W.is_pointwise()) {
      copy_run<depth>(row, images + window * W.channels, offset);
    } else {
      const std::size_t x = window % W.x.output;
      const std::size_t y = window / W.x.output % W.y.output;
      const Byte* const image = images + window / W.x.output / W.y.output * W.image_size();
      const bool is_inside_across = W.x.place(x, 0) < W.x.input && W.x.place(x, W.x.taps - 1) < W.x.input;
      const bool is_inside_down = W.y.place(y, 0) < W.y.input && W.y.place(y, W.y.taps - 1) < W.y.input;
      if (!is_inside_across || !is_inside_down) std::fill_n(row, depth, static_cast<Input>(zero - offset));
      for (std::size_t down = 0; down != W.y.taps; ++down) {
        if (W.y.place(y, down) >= W.y.input) continue;
        const Byte* const pixels = image + W.y.place(y, down) * W.x.input * W.channels;
        if (W.x.dilation == 1 && Groups == 1 && is_inside_across) {
          copy_run<line>(row + down * line, pixels + W.x.place(x, 0) * W.channels, offset);
          continue;
        }
        for_each_vector<W.x.taps, 1, simd::has_vectors && group_channels <= 4>([&](std::size_t across, auto) {
          if (const std::size_t column = W.x.place(x, across); column < W.x.input)
            copy_run<group_channels>(row + down * line + across * group_channels, pixels + column * W.channels, offset);
        });
      }
    }
    std::fill(row + depth, row + row_size, Input{});
  }

  /// `missing` is what each input lacks of being `pixel - zero`.
  template <std::size_t Columns, class Byte, class Result>
  [[gnu::noinline, gnu::flatten]] static void multiply_tile(const QuantizedOperands<Byte, Result>& operands,
                                                            const Input* rows, std::int32_t missing, std::size_t window,
                                                            std::size_t group, std::size_t column) {
    constexpr std::size_t vectors = pieces_of(Columns, lanes);
    const std::int8_t* const panel = operands.filter + panel_offset(group, column);
    const auto packed = [panel](auto step, std::size_t vector) {
      return Words::from_raw(simd::load<sizeof(Words)>(panel + (step * vectors + vector) * sizeof(Words)).raw());
    };
    const auto filters_in = []<std::size_t Vector>(Lanes<Vector>) {
      return Lanes<std::min(lanes, Columns - Vector * lanes)>{};
    };

    simd::DotSums sums[tile_rows][vectors]{};
#pragma GCC unroll 1
    for (std::size_t step = 0; step != steps; ++step) {
      Words weights[vectors];
      for_each_register<vectors>([&](auto vector) {
        constexpr std::size_t count = decltype(filters_in(vector))::value;
        weights[vector] =
            packs ? packed(step, vector) : simd::load_widened<count>(panel + step * Filters + vector * lanes);
      });
      for_each_register<tile_rows>([&](auto row) {
        const Input* const source = rows + row * row_size + step * simd::dot_length;
        const Words inputs = reinterpret_cast<const simd::Unaligned<std::int32_t>*>(source)->value;
        for_each_register<vectors>(
            [&](auto vector) { sums[row][vector] = simd::add_dots(sums[row][vector], inputs, weights[vector]); });
      });
    }

    const std::size_t filter = group * group_filters + column;
    Result* const corner = operands.output + window * Filters + filter;
    const std::size_t last_row = W.count() % tile_rows == 0 ? tile_rows : W.count() - 1 - window;
    for_each_register<vectors>([&](auto vector) {
      const auto write = operands.requantization.writer(filter + vector * lanes, filters_in(vector));
      const Words lacking = subtracts_zero_late ? packed(steps, vector) * missing : 0;
      for_each_register<tile_rows>([&](auto row) {
        const std::size_t place = row < W.count() % tile_rows ? row : std::min<std::size_t>(row, last_row);
        write(corner + place * Filters + vector * lanes, Words::from_raw(sums[row][vector]) + lacking);
      });
    });
  }
};

}  // namespace typeflow::detail

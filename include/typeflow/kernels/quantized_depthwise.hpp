#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include <typeflow/kernels/loops.hpp>
#include <typeflow/kernels/quantized_convolution.hpp>
#include <typeflow/kernels/windows.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow::detail {

/// Its weights are on the stack, so a filter of more taps than this is left to `QuantizedConvolution`.
inline constexpr std::size_t most_quantized_depthwise_taps = 128;

/// One filter for each channel. A vector of channels keeps its weights in registers while it passes over a band of
/// rows, and needs neither packing nor scratch memory.
template <Windows W>
class QuantizedDepthwise {
  using Words = simd::Words;
  static constexpr std::size_t taps = W.taps();
  /// Enough windows to pay for loading the weights, and few enough for their pixels to stay in the cache.
  static constexpr std::size_t band = std::min(W.rows(), pieces_of(64, W.x.output));

 public:
  static constexpr std::size_t packed_bytes = 0;
  static constexpr std::size_t scratch_bytes = 0;
  static constexpr std::size_t instructions = 3 * W.count() * taps * pieces_of(W.channels, Words::lanes);

  template <class Byte, class Result>
  static void run(const QuantizedOperands<Byte, Result>& operands, void* /*scratch*/, auto share) {
    for_each_vector<pieces_of(W.rows(), band), 1>(share, [&](std::size_t index, auto) {
      for_each_vector<W.channels, Words::lanes>([&](std::size_t channel, auto lanes) {
        convolve_band(operands, index * band, std::min(index * band + band, W.rows()), channel, lanes);
      });
    });
  }

 private:
  template <class Byte, class Result, std::size_t Count>
  [[gnu::noinline, gnu::flatten]] static void convolve_band(const QuantizedOperands<Byte, Result>& operands,
                                                            std::size_t first_row, std::size_t last_row,
                                                            std::size_t channel, Lanes<Count> lanes) {
    std::array<Words, taps> weights;
    Words start = 0;
#pragma GCC unroll 9
    for (std::size_t tap = 0; tap != taps; ++tap) {
      const Words weight = simd::load_widened<Count>(operands.filter + tap * W.channels + channel);
      weights[tap] = simd::as_short_factor(weight);
      start -= weight;
    }
    // The zero's share of each sum is taken off once, rather than from every pixel.
    const Words zero = operands.zero;
    start *= zero;
    const auto write = operands.requantization.writer(channel, lanes);
    const Byte* const images = operands.images + channel;
    Result* target = operands.output + first_row * W.x.output * W.channels + channel;

    for (std::size_t row = first_row; row != last_row; ++row) {
      const Byte* const image = images + row / W.y.output * W.image_size();
      for (std::size_t x = 0; x != W.x.output; ++x, target += W.channels) {
        Words sum = start;
#pragma GCC unroll 5
        for (std::size_t down = 0; down != W.y.taps; ++down) {
          const std::size_t line = W.y.place(row % W.y.output, down);
#pragma GCC unroll 5
          for (std::size_t across = 0; across != W.x.taps; ++across) {
            const std::size_t column = W.x.place(x, across);
            const bool is_inside = (!W.y.is_padded() || line < W.y.input) && (!W.x.is_padded() || column < W.x.input);
            const Words pixels =
                is_inside ? simd::load_widened<Count>(image + (line * W.x.input + column) * W.channels) : zero;
            sum += simd::multiply_short(pixels, weights[down * W.x.taps + across]);
          }
        }
        write(target, sum);
      }
    }
  }
};

}  // namespace typeflow::detail

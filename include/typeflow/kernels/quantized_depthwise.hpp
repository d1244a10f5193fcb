#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <typeflow/kernels/loops.hpp>
#include <typeflow/kernels/quantized_convolution.hpp>
#include <typeflow/kernels/windows.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow::detail {

/// A filter of more taps is left to `QuantizedConvolution`, since the weights here are on the stack.
inline constexpr std::size_t most_quantized_depthwise_taps = 128;

/// One filter for each channel. A patch of the image is widened into scratch memory, one vector of channels at a time,
/// and the windows over it then need no check for padding.
///
/// No two products share a lane, so dot products cannot help, and a float's multiply-add is the quickest step. It is
/// exact, since these sums of whole numbers stay under 2^24.
template <Windows W>
class QuantizedDepthwise {
  using P = simd::Pack<float>;
  static constexpr std::size_t taps = W.taps();
  static_assert(taps * 255 * 128 < 1 << 24);

  static constexpr std::size_t pixels_under(const WindowAxis& axis, std::size_t windows) {
    return (windows - 1) * axis.stride + axis.span();
  }
  /// About so many pixels' windows, but enough that neighbouring patches overlap by at most a half.
  static constexpr std::size_t windows_for(const WindowAxis& axis, std::size_t pixels) {
    return std::min(axis.output, pieces_of(std::max(pixels, axis.span()), axis.stride));
  }

  /// Neighbouring windows share loads, and keep the multipliers busy.
  static constexpr std::size_t together = !simd::has_vectors ? 1 : W.x.output <= 6 ? W.x.output : 4;
  static constexpr std::size_t patch_columns =
      pieces_of(W.x.output, pieces_of(W.x.output, windows_for(W.x, simd::has_vectors ? 32 : 16)));
  static constexpr std::size_t width = pixels_under(W.x, patch_columns);
  static constexpr std::size_t patch_rows = windows_for(W.y, (simd::has_vectors ? 320 : 64) / width);
  static constexpr std::size_t bands = pieces_of(W.y.output, patch_rows);

 public:
  static constexpr std::size_t packed_bytes = 0;
  static constexpr std::size_t scratch_bytes = pixels_under(W.y, patch_rows) * width * sizeof(P);
  static constexpr std::size_t instructions = 2 * W.count() * taps * pieces_of(W.channels, P::lanes);

  template <class Byte, class Result>
  static void run(const QuantizedOperands<Byte, Result>& operands, void* scratch, auto share) {
    auto* const pixels = static_cast<float*>(scratch);
    for_each_vector<W.batch * bands, 1>(share, [&](std::size_t band, auto) {
      const std::size_t top = band % bands * patch_rows;
      for (std::size_t left = 0; left < W.x.output; left += patch_columns) {
        // The last patch of a row overlaps the one before it, so that all have one width.
        const Patch patch{band / bands, top, std::min(left, W.x.output - patch_columns),
                          std::min(patch_rows, W.y.output - top)};
        for_each_vector<W.channels, P::lanes>([&](std::size_t channel, auto lanes) {
          widen(operands.images + channel, operands.zero, patch, lanes, pixels);
          convolve(operands, pixels, patch, channel, lanes);
        });
      }
    });
  }

 private:
  /// Counted in windows.
  struct Patch {
    std::size_t image;
    std::size_t top;
    std::size_t left;
    std::size_t rows;
  };

  template <class Byte, std::size_t Count>
  [[gnu::flatten]] static void widen(const Byte* images, std::int32_t zero, Patch patch, Lanes<Count>, float* pixels) {
    const std::size_t first = W.x.place(patch.left, 0);
    for (std::size_t down = 0; down != pixels_under(W.y, patch.rows); ++down, pixels += width * P::lanes) {
      const std::size_t y = W.y.place(patch.top, 0) + down;
      const std::size_t length = y < W.y.input ? W.x.input : 0;
      const std::size_t start = (patch.image * W.y.input + y) * W.x.input;
      for_each_vector<width, 1, simd::has_vectors>([&](std::size_t across, auto) {
        P pixel = 0;
        if (const std::size_t x = patch_columns == W.x.output ? across - W.x.before : first + across; x < length)
          pixel = simd::convert<float>(simd::load_widened<Count>(images + (start + x) * W.channels) - zero);
        simd::store<P::lanes>(pixels + across * P::lanes, pixel);
      });
    }
  }

  template <class Byte, class Result, std::size_t Count>
  [[gnu::noinline, gnu::flatten]] static void convolve(const QuantizedOperands<Byte, Result>& operands,
                                                       const float* pixels, Patch patch, std::size_t channel,
                                                       Lanes<Count> lanes) {
    std::array<P, taps> weights;
    for_each_vector<taps, 1, simd::has_vectors>([&](std::size_t tap, auto) {
      weights[tap] = simd::convert<float>(simd::load_widened<Count>(operands.filter + tap * W.channels + channel));
    });
    const auto write = operands.requantization.writer(channel, lanes);
    Result* row =
        operands.output + ((patch.image * W.y.output + patch.top) * W.x.output + patch.left) * W.channels + channel;

    for (std::size_t y = 0; y != patch.rows; ++y, row += W.x.output * W.channels) {
      for_each_vector<patch_columns, together>([&]<std::size_t Size>(std::size_t x, Lanes<Size>) {
        const float* const corner = pixels + (y * W.y.stride * width + x * W.x.stride) * P::lanes;
        std::array<P, Size> sums;
        for_each_vector<Size, 1, true>([&](std::size_t i, auto) { sums[i] = 0; });
        for_each_vector<W.y.taps, 1, simd::has_vectors && taps <= 9>([&](std::size_t down, auto) {
          for_each_vector<W.x.taps, 1, simd::has_vectors>([&](std::size_t across, auto) {
            for_each_vector<Size, 1, true>([&](std::size_t i, auto) {
              const std::size_t place = down * W.y.dilation * width + across * W.x.dilation + i * W.x.stride;
              sums[i] = simd::fma(simd::load<P::lanes>(corner + place * P::lanes), weights[down * W.x.taps + across],
                                  sums[i]);
            });
          });
        });
        for_each_vector<Size, 1, true>([&](std::size_t i, auto) { write(row + (x + i) * W.channels, sums[i]); });
      });
    }
  }
};

}  // namespace typeflow::detail

#pragma once

#include <algorithm>
#include <cstddef>

#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/product_tile.hpp>
#include <typeflow/kernels/windows.hpp>
#include <typeflow/simd/simd.hpp>

// Each channel has one filter of its own, so vectors run along the channels. These have the form of the kernels of an
// ordinary convolution.
namespace typeflow::detail {

/// Images, filter -> output. Several neighbouring windows share each load from the filter. A pixel serves too few sums
/// to be worth copying, so taps that fall in the padding are passed over.
template <class P, Windows W>
class DepthwiseForward {
  using T = typename P::value_type;
  static constexpr std::size_t pixels = even_piece(W.x.output, sums_in_flight);
  /// The last windows of a row are taken together with as many before them, though some of those are done already.
  static constexpr std::size_t last_start = W.x.output - pixels;

 public:
  static constexpr std::size_t packed_size = 0;
  static constexpr std::size_t spared_size = 0;
  static constexpr std::size_t scratch_size = 0;
  static constexpr std::size_t instructions = W.count() * W.taps() * pieces_of(W.channels, P::lanes);
  static constexpr bool finishes_in_registers = true;

  template <class Epilogue = NoEpilogue, class Part = Alone>
  static void run(const T* images, const T* filter, T* output, T* /*scratch*/, Epilogue epilogue = {}, Part share = {},
                  bool /*is_packed*/ = false) {
    for_each_vector<W.rows(), 1>(share, [&](std::size_t row, auto) {
      for (std::size_t x = 0; x < W.x.output; x += pixels)
        convolve(images, filter, output, row, std::min(x, last_start), epilogue);
    });
  }

 private:
  /// Inside the loop over a row, g++ would keep a pointer for each pixel, and run out of registers.
  template <class Epilogue>
  TYPEFLOW_UNCLONED [[gnu::noinline, gnu::flatten]] static void convolve(const T* images, const T* filter, T* output,
                                                                         std::size_t row, std::size_t x,
                                                                         Epilogue epilogue) {
    const std::size_t pixel = row * W.x.output + x;
    T* const target = output + pixel * W.channels;
    const T* const image = images + row / W.y.output * W.image_size();
    for_each_vector<W.channels, P::lanes>([&]<std::size_t Count>(std::size_t channel, Lanes<Count> lanes) {
      P sums[pixels];
#pragma GCC unroll 8
      for (P& sum : sums) sum = P(0);
      for_each_vector<W.y.taps, 1, (W.taps() <= 9)>([&](std::size_t down, auto) {
        const std::size_t y = W.y.place(row % W.y.output, down);
        if (W.y.is_padded() && y >= W.y.input) return;
        add_row<Count>(sums, image + (y * W.x.input + x * W.x.stride) * W.channels + channel,
                       filter + down * W.x.taps * W.channels + channel, x);
      });
#pragma GCC unroll 8
      for (std::size_t i = 0; i < pixels; ++i)
        simd::store<Count>(target + channel + i * W.channels, epilogue(pixel + i, channel, lanes, sums[i]));
    });
  }

  /// Adds one row of taps to the windows from number `x` on. With no padding, the first would start at `line`.
  template <std::size_t Count>
  [[gnu::always_inline]] static void add_row(P* sums, const T* line, const T* filter, std::size_t x) {
#pragma GCC unroll 32
    for (std::size_t across = 0; across < W.x.taps; ++across) {
      const P weights = simd::load<Count>(filter + across * W.channels);
#pragma GCC unroll 8
      for (std::size_t i = 0; i < pixels; ++i) {
        // Once the loops are written out, only the few loads that can reach the padding keep their test.
        const bool can_miss = W.x.place(i, across) >= W.x.input || W.x.place(last_start + i, across) >= W.x.input;
        if (can_miss && W.x.place(x + i, across) >= W.x.input) continue;
        const auto offset = static_cast<std::ptrdiff_t>(W.x.place(i, across) * W.channels);
        sums[i] = simd::fma(simd::load<Count>(line + offset), weights, sums[i]);
      }
    }
  }
};

/// The output's gradient, filter -> the images' gradient.
template <class P, Windows W>
struct DepthwiseToImages {
  using T = typename P::value_type;
  static constexpr std::size_t scratch_size = 0;

  static void run(const T* grad, const T* filter, T* images, T* /*scratch*/) {
    std::fill_n(images, W.batch * W.image_size(), T{0});
    for_each_window<P, W>([=]<std::size_t Count>(Window<W> window, std::size_t channel, Lanes<Count>) {
      const P slope = simd::load<Count>(grad + window.index * W.channels + channel);
      window.for_each_tap([=](std::size_t tap, std::size_t offset) {
        add_to<Count>(images + offset + channel, slope * simd::load<Count>(filter + tap * W.channels + channel));
      });
    });
  }
};

/// Images, the output's gradient -> the filter's gradient. Each row of windows is summed apart, for accuracy.
template <class P, Windows W>
struct DepthwiseToFilter {
  using T = typename P::value_type;
  static constexpr std::size_t scratch_size = W.taps() * W.channels;
  static constexpr std::size_t bands = W.rows();

  /// Sums only the rows that fall to `share`.
  static void run(const T* images, const T* grad, T* filter, T* partial, auto share) {
    const auto add_window = [=]<std::size_t Count>(Window<W> window, std::size_t channel, Lanes<Count>) {
      const P slope = simd::load<Count>(grad + window.index * W.channels + channel);
      window.for_each_tap([=](std::size_t tap, std::size_t offset) {
        add_to<Count>(partial + tap * W.channels + channel, slope * simd::load<Count>(images + offset + channel));
      });
    };
    std::fill_n(filter, scratch_size, T{0});
    for (std::size_t row = share.first(bands); row != share.last(bands); ++row) {
      std::fill_n(partial, scratch_size, T{0});
      for_each_window<P, W>(add_window, row, 1);
      for_each_vector<scratch_size, P::lanes>([=]<std::size_t Count>(std::size_t i, Lanes<Count>) {
        add_to<Count>(filter + i, simd::load<Count>(partial + i));
      });
    }
  }
};

}  // namespace typeflow::detail

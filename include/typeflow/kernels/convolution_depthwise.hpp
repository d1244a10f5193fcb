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

/// Images, filter -> output. Several neighbouring windows share each load from the filter.
template <class P, Windows W>
class DepthwiseForward {
  using T = typename P::value_type;
  using Image = PaddedImage<P, W>;

 public:
  static constexpr std::size_t scratch_size = Image::scratch_size;

  static constexpr std::size_t instructions = W.count() * W.taps() * pieces_of(W.channels, P::lanes);

  template <class Epilogue = NoEpilogue, class Part = Alone>
  static void run(const T* images, const T* filter, T* output, T* scratch, Epilogue epilogue = {}, Part share = {}) {
    for_each_vector<W.batch, 1>(share_if<W.divides_batch()>(share), [&](std::size_t i, auto) {
      const T* const image = Image::of(images + i * W.image_size(), scratch);
      for_each_vector<W.y.output, 1>(share_if<!W.divides_batch()>(share), [&](std::size_t y, auto) {
        for_each_vector<W.x.output, even_piece(W.x.output, sums_in_flight)>([&](std::size_t x, auto pixels) {
          for_each_vector<W.channels, P::lanes>([&](std::size_t channel, auto lanes) {
            convolve(pixels, lanes, image + y * Image::window_down + x * Image::window_across, filter, output,
                     (i * W.y.output + y) * W.x.output + x, channel, epilogue);
          });
        });
      });
    });
  }

 private:
  template <std::size_t Pixels, std::size_t Count, class Epilogue>
  static void convolve(Lanes<Pixels>, Lanes<Count> lanes, const T* corner, const T* filter, T* output,
                       std::size_t pixel, std::size_t channel, Epilogue epilogue) {
    P sums[Pixels];
#pragma GCC unroll 8
    for (P& sum : sums) sum = P(0);
    for (std::size_t down = 0; down != W.y.taps; ++down) {
#pragma GCC unroll 3
      for (std::size_t across = 0; across != W.x.taps; ++across) {
        const P weights = simd::load<Count>(filter + (down * W.x.taps + across) * W.channels + channel);
        const T* const tap = corner + down * Image::tap_down + across * Image::tap_across + channel;
#pragma GCC unroll 8
        for (std::size_t i = 0; i < Pixels; ++i)
          sums[i] = simd::fma(simd::load<Count>(tap + i * Image::window_across), weights, sums[i]);
      }
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Pixels; ++i)
      simd::store<Count>(output + (pixel + i) * W.channels + channel, epilogue(pixel + i, channel, lanes, sums[i]));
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

  static void run(const T* images, const T* grad, T* filter, T* partial) {
    const auto add_window = [=]<std::size_t Count>(Window<W> window, std::size_t channel, Lanes<Count>) {
      const P slope = simd::load<Count>(grad + window.index * W.channels + channel);
      window.for_each_tap([=](std::size_t tap, std::size_t offset) {
        add_to<Count>(partial + tap * W.channels + channel, slope * simd::load<Count>(images + offset + channel));
      });
    };
    std::fill_n(filter, scratch_size, T{0});
    for (std::size_t row = 0; row != W.rows(); ++row) {
      std::fill_n(partial, scratch_size, T{0});
      for_each_window<P, W>(add_window, row, 1);
      for_each_vector<scratch_size, P::lanes>([=]<std::size_t Count>(std::size_t i, Lanes<Count>) {
        add_to<Count>(filter + i, simd::load<Count>(partial + i));
      });
    }
  }
};

}  // namespace typeflow::detail

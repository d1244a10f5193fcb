#pragma once

#include <algorithm>
#include <cstddef>

#include <typeflow/core/shape.hpp>
#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/simd/simd.hpp>

// The windows that convolutions and pools slide over a batch of NHWC images. A tap is one pixel of a window.
namespace typeflow::detail {

struct WindowAxis {
  std::size_t input;
  std::size_t taps;
  std::size_t stride;
  std::size_t dilation;
  /// The padding in front of the input.
  std::size_t before;
  std::size_t output;

  /// From the first tap of a window to its last.
  constexpr std::size_t span() const { return (taps - 1) * dilation + 1; }
  /// The input with all the padding that some window covers.
  constexpr std::size_t padded() const {
    return output == 0 ? input : std::max(before + input, (output - 1) * stride + span());
  }
  constexpr bool is_padded() const { return padded() != input; }
  /// Whether the windows lie end to end, and cover all of the input.
  constexpr bool takes_each_once() const { return stride == taps && dilation == 1 && output * taps >= before + input; }
  /// Where a tap of window number `window` lies. In the padding, on either side, that is `input` or more.
  constexpr std::size_t place(std::size_t window, std::size_t tap) const {
    return window * stride + tap * dilation - before;
  }
};

struct Windows {
  std::size_t batch;
  WindowAxis y;
  WindowAxis x;
  std::size_t channels;

  constexpr std::size_t taps() const { return y.taps * x.taps; }
  constexpr std::size_t image_size() const { return y.input * x.input * channels; }
  /// The rows of windows in the whole batch.
  constexpr std::size_t rows() const { return batch * y.output; }
  constexpr std::size_t count() const { return rows() * x.output; }
  /// Whether the windows are simply all the pixels.
  constexpr bool is_pointwise() const {
    return taps() == 1 && y.stride == 1 && x.stride == 1 && !y.is_padded() && !x.is_padded();
  }
  constexpr Windows with_batch(std::size_t images) const { return {images, y, x, channels}; }
  constexpr Dims input_dims() const { return {batch, y.input, x.input, channels}; }
  constexpr Dims output_dims(std::size_t depth) const { return {batch, y.output, x.output, depth}; }
};

template <Windows W>
struct Window {
  /// Its place among all the windows of the batch, which is that of its pixel in the output.
  std::size_t index;
  std::size_t image;
  std::size_t y;
  std::size_t x;

  /// Calls `body(tap, offset)` for the taps that are not padding, in order. `offset` is that of the tap's first
  /// channel.
  [[gnu::always_inline]] void for_each_tap(auto body) const {
#pragma GCC unroll 3
    for (std::size_t down = 0; down != W.y.taps; ++down) {
      const std::size_t row = W.y.place(y, down);
      if (W.y.is_padded() && row >= W.y.input) continue;
#pragma GCC unroll 3
      for (std::size_t across = 0; across != W.x.taps; ++across) {
        const std::size_t column = W.x.place(x, across);
        if (W.x.is_padded() && column >= W.x.input) continue;
        body(down * W.x.taps + across, ((image * W.y.input + row) * W.x.input + column) * W.channels);
      }
    }
  }
};

/// Calls `body(window, channel, lanes)` for each vector of channels of each window, in some of the rows of windows.
template <class P, Windows W>
[[gnu::always_inline]] inline void for_each_window([[maybe_unused]] auto body, std::size_t first_row = 0,
                                                   [[maybe_unused]] std::size_t rows = W.rows()) {
  if constexpr (W.count() != 0) {
    for (std::size_t row = first_row; row != first_row + rows; ++row) {
      for (std::size_t x = 0; x != W.x.output; ++x) {
        const Window<W> window{row * W.x.output + x, row / W.y.output, row % W.y.output, x};
        for_each_vector<W.channels, P::lanes>([&](std::size_t channel, auto lanes)
                                                  __attribute__((always_inline)) { body(window, channel, lanes); });
      }
    }
  }
}

template <std::size_t Count, class T>
[[gnu::always_inline]] inline void add_to(T* target, simd::Pack<T> terms) {
  simd::store<Count>(target, simd::load<Count>(target) + terms);
}

}  // namespace typeflow::detail

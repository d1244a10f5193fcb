// Single convolutions in Eigen: by im2col, and depthwise a pixel at a time.
#include "common.hpp"

namespace {

template <int Side, int Taps, int Stride>
struct Windows {
  static constexpr int side = (Side - 1) / Stride + 1;
  static constexpr std::size_t count = std::size_t{side} * side;

  /// Calls `body(tap, pixel)` for the taps of a window that are not padding.
  static void for_each_tap(std::size_t window, auto body) {
    for (int down = 0; down != Taps; ++down) {
      const int y = static_cast<int>(window) / side * Stride + down - Taps / 2;
      for (int across = 0; across != Taps; ++across) {
        const int x = static_cast<int>(window) % side * Stride + across - Taps / 2;
        if (y >= 0 && y < Side && x >= 0 && x < Side)
          body(std::ptrdiff_t{down} * Taps + across, std::ptrdiff_t{y} * Side + x);
      }
    }
  }
};

template <int Side, int Channels, int Filters, int Taps, int Stride>
void convolution(bench::Bench& bench) {
  using Grid = Windows<Side, Taps, Stride>;
  constexpr std::size_t depth = std::size_t{Taps} * Taps * Channels;
  constexpr bool is_pointwise = Taps == 1 && Stride == 1;
  const float* const image = bench.uniform<std::size_t{Side} * Side * Channels>(1).data();
  const float* const filter = bench.uniform<depth * Filters>(0.1f).data();
  const auto bias = row_at<Filters>(bench.uniform<Filters>(0.1f).data());
  // The padding's zeros are written once.
  float* const patches = bench.room(Grid::count * depth);
  float* const out = bench.room(Grid::count * Filters);
  const auto work = [=] {
    for (std::size_t window = 0; !is_pointwise && window != Grid::count; ++window) {
      Grid::for_each_tap(window, [=](std::ptrdiff_t tap, std::ptrdiff_t pixel) {
        row_at<Channels>(patches + window * depth + tap * Channels) = row_at<Channels>(image + pixel * Channels);
      });
    }
    blocked_product(is_pointwise ? image : patches, filter, out, Grid::count, depth, Filters);
    for (std::size_t start = 0; start != Grid::count * Filters; start += Filters)
      row_at<Filters>(out + start) = (row_at<Filters>(out + start) + bias).max(0.f);
  };
  bench.measure(work, {out, Grid::count * Filters});
}

template <int Side, int Channels, int Taps, int Stride>
void depthwise(bench::Bench& bench) {
  using Grid = Windows<Side, Taps, Stride>;
  const auto row = [](auto* first) { return row_at<Channels, Channels>(first); };
  const float* const image = bench.uniform<std::size_t{Side} * Side * Channels>(1).data();
  const float* const filter = bench.uniform<std::size_t{Taps} * Taps * Channels>(0.1f).data();
  const float* const bias = bench.uniform<Channels>(0.1f).data();
  float* const out = bench.room(Grid::count * Channels);
  const auto work = [=] {
    for (std::size_t window = 0; window != Grid::count; ++window) {
      Eigen::Array<float, Channels, 1> sums = row(bias);
      Grid::for_each_tap(window, [&](std::ptrdiff_t tap, std::ptrdiff_t pixel) {
        sums += row(image + pixel * Channels) * row(filter + tap * Channels);
      });
      row(out + window * Channels) = sums.max(0.f);
    }
  };
  bench.measure(work, {out, Grid::count * Channels});
}

const bool added = bench::sweep_convolution_layers([]<std::size_t... Sizes> { return convolution<Sizes...>; }) &&
                   bench::sweep_depthwise_layers([]<std::size_t... Sizes> { return depthwise<Sizes...>; });

}  // namespace

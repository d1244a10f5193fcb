#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <random>
#include <vector>

#include <typeflow/kernels/convolution.hpp>
#include <typeflow/kernels/convolution_depthwise.hpp>
#include <typeflow/kernels/convolution_winograd.hpp>
#include <typeflow/kernels/convolution_winograd_backward.hpp>

#include "operands.hpp"
#include "support/catch.hpp"

namespace {

using namespace typeflow::detail;
using P = simd::Pack<float>;
using Floats = std::vector<float>;

constexpr WindowAxis axis(std::size_t input, std::size_t taps, std::size_t before = 0, std::size_t after = 0,
                          std::size_t stride = 1, std::size_t dilation = 1) {
  return {input, taps, stride, dilation, before, (before + input + after - (taps - 1) * dilation - 1) / stride + 1};
}

struct Layer {
  Windows windows;
  std::size_t filters;
  std::size_t groups = 1;

  std::size_t images_size() const { return windows.batch * windows.image_size(); }
  std::size_t filter_size() const { return windows.taps() * windows.channels / groups * filters; }
  std::size_t output_size() const { return windows.count() * filters; }

  /// Calls `term(pixel, weight, output)` with the three places of each product.
  void for_each_term(auto term) const {
    const auto& [batch, y, x, channels] = windows;
    const std::size_t seen = channels / groups;
    for (std::size_t window = 0; window != windows.count(); ++window) {
      for (std::size_t tap = 0; tap != windows.taps(); ++tap) {
        const std::size_t row = window / x.output % y.output * y.stride + tap / x.taps * y.dilation - y.before;
        const std::size_t column = window % x.output * x.stride + tap % x.taps * x.dilation - x.before;
        if (row >= y.input || column >= x.input) continue;
        const std::size_t pixel = (window / x.output / y.output * y.input + row) * x.input + column;
        for (std::size_t filter = 0; filter != filters; ++filter) {
          const std::size_t first = pixel * channels + filter / (filters / groups) * seen;
          for (std::size_t i = 0; i != seen; ++i)
            term(first + i, (tap * seen + i) * filters + filter, window * filters + filter);
        }
      }
    }
  }

  std::vector<double> convolve(const Floats& images, const Floats& filter) const {
    std::vector<double> sums(output_size());
    for_each_term(
        [&](auto pixel, auto weight, auto output) { sums[output] += double{images[pixel]} * filter[weight]; });
    return sums;
  }
};

struct Kernel {
  std::size_t scratch_size;
  void (*run)(const float*, const float*, float*, float*);

  /// Memory starts as NaN, which would show if it were read, and has one more element, which must stay so.
  Floats operator()(const Floats& a, const Floats& b, std::size_t size) const {
    Floats result(size + 1, std::numeric_limits<float>::quiet_NaN());
    Floats scratch(scratch_size + 1, result.back());
    run(a.data(), b.data(), result.data(), scratch.data());
    CHECK((std::isnan(result.back()) && std::isnan(scratch.back())));
    result.pop_back();
    return result;
  }
};

template <class Forward, class Epilogue = Marking>
constexpr Kernel forward{Forward::scratch_size,
                         [](const float* images, const float* filter, float* output, float* scratch) {
                           Forward::run(images, filter, output, scratch, Epilogue{});
                         }};

bool is_near(const Floats& found, const std::vector<double>& exact, double tolerance) {
  return std::ranges::equal(found, exact, [=](double a, double b) { return std::abs(a - b) <= tolerance; });
}

void check_forward(const Layer& layer, Kernel kernel, double tolerance = 0) {
  CAPTURE(layer.windows.channels, layer.filters, layer.groups);
  const auto images = numbers<float>(layer.images_size(), 1);
  const auto filter = numbers<float>(layer.filter_size(), 2);
  std::vector<double> exact = layer.convolve(images, filter);
  for (std::size_t i = 0; i != exact.size(); ++i) {
    const std::size_t mark = 3 * (i / layer.filters) + i % layer.filters;
    exact[i] = 2 * exact[i] + static_cast<double>(mark);
  }
  CHECK(is_near(kernel(images, filter, exact.size()), exact, tolerance));
}

template <Layer L>
void check_direct() {
  check_forward(L, forward<ConvolutionForward<P, L.windows, L.filters, L.groups>>);
}

template <Windows W>
void check_depthwise() {
  check_forward({W, W.channels, W.channels}, forward<DepthwiseForward<P, W>>);
}

template <Layer L, std::size_t Side>
void check_winograd() {
  check_forward(L, forward<WinogradForward<P, L.windows, L.filters, Side>>, Side == 4 ? 0 : 5e-3);
}

TEST_CASE("a convolution is right at odd sizes, and tells its epilogue the pixel and the channel") {
  check_direct<Layer{{2, axis(23, 3, 1, 1, 2), axis(29, 3, 1, 1, 2), 3}, 19}>();
  check_direct<Layer{{1, axis(7, 1), axis(11, 1), 450}, 83}>();
  check_depthwise<Windows{2, axis(7, 3, 1, 1), axis(19, 3, 1, 1), 19}>();
  check_depthwise<Windows{1, axis(9, 5, 2, 1, 2), axis(22, 3, 3, 2, 2, 2), 5}>();
}

TEST_CASE("few filters share the lanes with their terms") {
  STATIC_REQUIRE(best_fold<P>({3, 111, 1}, 400) >= 4);
  check_direct<Layer{{1, axis(19, 3, 1, 1), axis(21, 3, 0, 2), 37}, 1}>();
  STATIC_REQUIRE(best_fold<P>({1, 131, P::lanes * 3 / 2}, 1000) == 2);
  check_direct<Layer{{1, axis(27, 1), axis(37, 1), 131}, P::lanes * 3 / 2}>();
  check_direct<Layer{{2, axis(15, 2, 1, 0), axis(31, 3, 2, 2, 1, 2), 45}, 6, 3}>();
}

TEST_CASE("Winograd's method is right at odd edges") {
  check_winograd<Layer{{2, axis(16, 3, 1), axis(14, 3, 2, 1), 17}, 19}, 4>();
  check_winograd<Layer{{2, axis(37, 3, 1, 1), axis(29, 3, 2), 9}, 19}, 6>();
  check_winograd<Layer{{1, axis(11, 5, 2, 2), axis(12, 4, 0, 1), 16}, 16}, 6>();
}

TEST_CASE("Winograd's method gives a filter's gradient, over patches that do not fill their last block") {
  static constexpr Layer layer{{3, axis(21, 3, 1, 1), axis(19, 5, 2), 9}, 19};
  const auto images = numbers<float>(layer.images_size(), 1);
  const auto grad = numbers<float>(layer.output_size(), 2);
  std::vector<double> exact(layer.filter_size());
  layer.for_each_term([&](auto pixel, auto weight, auto output) { exact[weight] += images[pixel] * grad[output]; });

  using ToFilter = WinogradToFilter<P, layer.windows, layer.filters, 6>;
  const Kernel kernel{ToFilter::scratch_size, [](auto... memory) { ToFilter::run(memory...); }};
  CHECK(is_near(kernel(images, grad, exact.size()), exact, 1e-2));
}

/// The largest error on normal numbers, beside the root mean square of the output.
double largest_error(const Layer& layer, Kernel kernel) {
  const auto normal = [](std::size_t size) {
    std::mt19937_64 engine(size);
    std::normal_distribution<float> distribution;
    Floats values(size);
    for (float& value : values) value = distribution(engine);
    return values;
  };
  const Floats images = normal(layer.images_size()), filter = normal(layer.filter_size());
  const std::vector<double> exact = layer.convolve(images, filter);
  const Floats found = kernel(images, filter, exact.size());
  double largest = 0, squares = 0;
  for (std::size_t i = 0; i != exact.size(); ++i) {
    largest = std::max(std::abs(found[i] - exact[i]), largest);
    squares += exact[i] * exact[i];
  }
  return largest / std::sqrt(squares / static_cast<double>(exact.size()));
}

TEST_CASE("Winograd's method rounds as little as docs/operations.md says") {
  constexpr Layer three{{1, axis(18, 3), axis(18, 3), 64}, 16};
  constexpr Layer five{{1, axis(20, 5), axis(20, 5), 64}, 16};
  CHECK(largest_error(three, forward<WinogradForward<P, three.windows, 16, 6>, NoEpilogue>) < 1e-5);
  CHECK(largest_error(five, forward<WinogradForward<P, five.windows, 16, 6>, NoEpilogue>) < 1e-5);
}

}  // namespace

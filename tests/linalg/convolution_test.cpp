#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

#include <typeflow/typeflow.hpp>

#include "numbers.hpp"
#include "support/catch.hpp"

namespace {

namespace tf = typeflow;
namespace nn = tf::nn;
using tf::detail::Dims;
using tf::detail::dims_of;

/// The shapes of a convolution, with the padding in front as it was worked out by hand.
struct Geometry {
  Dims images;
  Dims filter;
  Dims output;
  nn::strides strides;
  nn::dilations dilations;
  nn::window before;
  bool depthwise;
};

struct Results {
  std::vector<float> output;
  std::vector<float> for_images;
  std::vector<float> for_filter;
};

Results naive_convolution(const Geometry& g, const float* images, const float* filter, const float* grad) {
  Results results{std::vector<float>(g.output.size()), std::vector<float>(g.images.size()),
                  std::vector<float>(g.filter.size())};
  for (std::size_t pixel = 0; pixel < g.output.size(0, 3); ++pixel) {
    for (std::size_t weight = 0; weight < g.filter.size(); ++weight) {
      const std::size_t tap = weight / g.filter.size(2);
      const std::size_t y = pixel / g.output[2] % g.output[1] * g.strides.height +
                            tap / g.filter[1] * g.dilations.height - g.before.height;
      const std::size_t x =
          pixel % g.output[2] * g.strides.width + tap % g.filter[1] * g.dilations.width - g.before.width;
      if (y >= g.images[1] || x >= g.images[2]) continue;
      const std::size_t image = pixel / g.output.size(1, 3);
      const std::size_t group = weight % g.filter[3] / (g.filter[3] / (g.images[3] / g.filter[2]));
      const std::size_t channel = group * g.filter[2] + weight / g.filter[3] % g.filter[2];
      const std::size_t in = ((image * g.images[1] + y) * g.images[2] + x) * g.images[3] + channel;
      const std::size_t out = pixel * g.output[3] + weight % g.filter.size(g.depthwise ? 2 : 3);
      results.output[out] += images[in] * filter[weight];
      results.for_images[in] += grad[out] * filter[weight];
      results.for_filter[weight] += grad[out] * images[in];
    }
  }
  return results;
}

bool same_elements(const auto& array, const std::vector<float>& expected) {
  return std::equal(array.begin(), array.end(), expected.begin(), expected.end());
}

/// Checks the value and both gradients.
template <class Images, class Filter, class Output, nn::strides Strides, nn::padding Padding,
          nn::dilations Dilations = nn::dilations{1, 1}, bool Depthwise = false>
void check_convolution(nn::window before) {
  const auto images = small_integers<Images>(1);
  const auto filter = small_integers<Filter>(2);
  const auto grad = small_integers<Output>(3);
  const Results expected = naive_convolution({dims_of<typename Images::shape>, dims_of<typename Filter::shape>,
                                              dims_of<typename Output::shape>, Strides, Dilations, before, Depthwise},
                                             images.data(), filter.data(), grad.data());
  const auto convolve = [](const auto& x, const auto& w) {
    if constexpr (Depthwise) return nn::depthwise_conv2d<Strides, Padding, Dilations>(x, w);
    if constexpr (!Depthwise) return nn::conv2d<Strides, Padding, Dilations>(x, w);
  };
  const Output output = convolve(images, filter);
  CHECK(same_elements(output, expected.output));

  using Op = tf::detail::OpOf<decltype(convolve(tf::constant(images), tf::constant(filter)))>;
  const auto [for_images, for_filter] = Op::pullback(grad, output, images, filter);
  CHECK(same_elements(for_images, expected.for_images));
  CHECK(same_elements(for_filter, expected.for_filter));
}

template <std::size_t... Extents>
using Floats = tf::Array<float, Extents...>;

TEST_CASE("conv2d and its gradients agree with plain loops") {
  check_convolution<Floats<1, 17, 19, 3>, Floats<3, 2, 3, 19>, Floats<1, 17, 19, 19>, nn::strides{1, 1}, nn::same>(
      {1, 0});
  check_convolution<Floats<2, 9, 12, 17>, Floats<2, 3, 17, 2>, Floats<2, 4, 2, 2>, nn::strides{2, 3}, nn::valid,
                    nn::dilations{2, 3}>({0, 0});
  check_convolution<Floats<1, 2, 3, 1>, Floats<5, 5, 1, 1>, Floats<1, 1, 2, 1>, nn::strides{2, 2}, nn::same>({1, 2});
}

TEST_CASE("at a stride of 1, the gradient for the images is a convolution with the filter mirrored") {
  constexpr nn::padding padding{{1, 0}, {1, 3}};
  STATIC_REQUIRE(tf::detail::is_worth_mirroring(tf::detail::slide({2, 9, 12, 17}, {2, 3}, {1, 1}, padding, {1, 2}), 5));
  check_convolution<Floats<2, 9, 12, 17>, Floats<2, 3, 17, 5>, Floats<2, 9, 12, 5>, nn::strides{1, 1}, padding,
                    nn::dilations{1, 2}>({1, 1});
}

TEST_CASE("groups, and padding that is wider than the window") {
  check_convolution<Floats<2, 9, 40, 27>, Floats<2, 3, 9, 33>, Floats<2, 6, 39, 33>, nn::strides{2, 1},
                    nn::padding{{3, 1}, {0, 1}}>({3, 0});
}

TEST_CASE("Winograd's method gives the same with its filter packed once") {
  constexpr nn::padding padding{{1, 0}, {2, 1}};
  STATIC_REQUIRE(tf::detail::winograd_side<tf::detail::simd::Pack<float>>(
                     tf::detail::slide({2, 16, 14, 17}, {3, 3}, {1, 1}, padding), 35) == 6);
  const auto images = small_integers<Floats<2, 16, 14, 17>>(1);
  const auto filter = small_integers<Floats<3, 3, 17, 35>>(2);
  const Geometry geometry{{2, 16, 14, 17}, {3, 3, 17, 35}, {2, 15, 15, 35}, {1, 1}, {1, 1}, {1, 2}, false};
  const auto output = nn::conv2d<nn::strides{1, 1}, padding>(images, filter);
  const auto exact = naive_convolution(geometry, images.data(), filter.data(), output.data()).output;
  CHECK(std::ranges::equal(output, exact, [](float a, float b) { return std::abs(a - b) < 1e-3F; }));

  const auto x = tf::placeholder<"x", float, 2, 16, 14, 17>();
  const auto call = tf::Session().make_callable(nn::conv2d<nn::strides{1, 1}, padding>(x, filter), x);
  CHECK(call(images) == output);

  // The packed filter takes the place of the one in the scratch memory.
  using Kernel = tf::detail::WinogradForward<tf::detail::simd::Pack<float>,
                                             tf::detail::slide({2, 16, 14, 17}, {3, 3}, {1, 1}, padding), 35, 6>;
  CHECK(call.working_bytes() < (Kernel::scratch_size + Kernel::packed_size / 2) * sizeof(float));
}

TEST_CASE("filters of one pixel, with few outputs and with many") {
  check_convolution<Floats<2, 11, 13, 5>, Floats<1, 1, 5, 2>, Floats<2, 11, 13, 2>, nn::strides{1, 1}, nn::same>(
      {0, 0});
  check_convolution<Floats<2, 11, 13, 5>, Floats<1, 1, 5, 19>, Floats<2, 11, 13, 19>, nn::strides{1, 1}, nn::same>(
      {0, 0});
}

TEST_CASE("given amounts of padding are not those of same") {
  const tf::Array<int, 1, 4, 1> signal{1, 2, 3, 4};
  const tf::Array<int, 3, 1, 1> filter{100, 10, 1};
  using Pair = tf::Array<int, 1, 2, 1>;
  CHECK(nn::conv1d<2, nn::padding::same>(signal, filter) == Pair{123, 340});
  CHECK(nn::conv1d<2, nn::padding{1}>(signal, filter) == Pair{12, 234});
  CHECK(nn::conv1d_transpose<std::array{-1, 4, 1}, 2, nn::padding{{1, 0}}>(Pair{1, 2}, filter) ==
        tf::Array<int, 1, 4, 1>{10, 201, 20, 2});

  const Floats<1, 1, 4, 1> row{3, 6, 9, -3};
  constexpr nn::padding sides{0, 1};
  CHECK(nn::avg_pool<nn::window{1, 3}, nn::strides{1, 2}, sides>(row) == Floats<1, 1, 2, 1>{4.5, 4});
  CHECK(nn::avg_pool<nn::window{1, 3}, nn::strides{1, 2}, sides, nn::count_padding>(row) == Floats<1, 1, 2, 1>{3, 4});
  CHECK(nn::max_pool<nn::window{1, 2}, nn::strides{1, 1}, sides, nn::dilations{1, 2}>(row) ==
        Floats<1, 1, 4, 1>{6, 9, 6, 9});
}

TEST_CASE("conv2d packs a filter that is larger than the cache") {
  const auto images = small_integers<Floats<1, 4, 8, 120>>(1);
  const auto filter = small_integers<Floats<3, 3, 120, 130>>(2);
  const auto output = nn::conv2d<nn::strides{1, 1}, nn::same>(images, filter);
  const Geometry geometry{{1, 4, 8, 120}, {3, 3, 120, 130}, {1, 4, 8, 130}, {1, 1}, {1, 1}, {1, 1}, false};
  CHECK(same_elements(output, naive_convolution(geometry, images.data(), filter.data(), output.data()).output));
}

TEST_CASE("depthwise_conv2d and its gradients agree with plain loops") {
  check_convolution<Floats<2, 5, 11, 19>, Floats<3, 2, 19, 1>, Floats<2, 3, 11, 19>, nn::strides{2, 1}, nn::same,
                    nn::dilations{1, 2}, true>({1, 1});
}

TEST_CASE("a convolution of nothing is empty or zero") {
  CHECK(nn::conv2d<nn::strides{1, 1}, nn::same>(Floats<0, 2, 2, 1>{}, Floats<1, 1, 1, 2>{}).size() == 0);
  CHECK(nn::conv2d<nn::strides{1, 1}, nn::same>(Floats<1, 1, 2, 0>{}, Floats<2, 2, 0, 2>{}) == Floats<1, 1, 2, 2>{});
}

TEST_CASE("a causal conv1d looks only backward") {
  const tf::Array<int, 1, 5, 1> signal{1, 2, 3, 4, 5};
  const tf::Array<int, 2, 1, 1> filter{10, 1};
  CHECK(nn::conv1d<1, nn::causal, 2>(signal, filter) == tf::Array<int, 1, 5, 1>{1, 2, 13, 24, 35});
  CHECK(nn::conv1d<2, nn::causal>(signal, filter) == tf::Array<int, 1, 3, 1>{1, 23, 45});
  CHECK(nn::conv1d<1, nn::same>(signal, filter) == tf::Array<int, 1, 5, 1>{12, 23, 34, 45, 50});
  CHECK(tf::Session().run(nn::conv1d<2, nn::valid>(tf::constant(signal), filter)) == tf::Array<int, 1, 2, 1>{12, 34});
}

TEST_CASE("padding never wins a max pool, and the first of a tie gets the gradient") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const auto pool = [](const auto& x) { return nn::max_pool<nn::window{1, 3}, nn::strides{1, 1}, nn::same>(x); };
  using Row = Floats<1, 1, 4, 1>;
  const Row images{-infinity, -infinity, -2, -2};
  CHECK(pool(images) == Row{-infinity, -2, -2, -2});
  CHECK(std::isnan(pool(Row{1, std::nanf(""), 3, 4})(0, 0, 2, 0)));

  const auto x = tf::constant(images);
  const Row grad{1, 2, 4, 8};
  const auto for_images = tf::detail::OpOf<decltype(pool(x))>::pullback(grad, pool(x), x);
  CHECK(tf::Session().run(for_images) == Row{1, 0, 14, 0});
  CHECK(std::get<1>(tf::detail::OpOf<decltype(for_images)>::pullback(grad, grad, images, grad)) == Row{1, 4, 4, 4});
}

TEST_CASE("windows that lie end to end give each pixel its gradient, and those past the last none") {
  const auto gradient = [](const auto& images, const auto& grad) {
    const auto x = tf::constant(images);
    const auto pooled = nn::max_pool<nn::window{1, 2}, nn::strides{1, 2}, nn::valid>(x);
    return tf::Session().run(tf::detail::OpOf<decltype(pooled)>::pullback(grad, pooled, x));
  };
  const Floats<1, 1, 2, 1> grad{5, 7};
  CHECK(gradient(Floats<1, 1, 4, 1>{1, 2, 4, 3}, grad) == Floats<1, 1, 4, 1>{0, 5, 7, 0});
  STATIC_REQUIRE(!tf::detail::slide({1, 1, 5, 1}, {1, 2}, {1, 2}, nn::valid).x.takes_each_once());
}

TEST_CASE("the gradient of an average pool is its adjoint") {
  const auto pool = [](const auto& x) { return nn::avg_pool<nn::window{3, 2}, nn::strides{2, 1}, nn::same>(x); };
  const auto images = small_integers<Floats<2, 5, 4, 19>>(1);
  const auto grad = small_integers<Floats<2, 3, 4, 19>>(2);
  const auto for_images = tf::detail::OpOf<decltype(pool(tf::constant(images)))>::pullback(grad, grad, images);
  CHECK(std::abs(inner_product(pool(images), grad) - inner_product(images, for_images)) < 1e-4);
}

}  // namespace

// A Session's threads change no result. Three of them leave uneven shares, and 37 leave some with none.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numeric>
#include <span>
#include <tuple>
#include <vector>

#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"
#include "support/naive.hpp"

namespace {

namespace tf = typeflow;

template <std::size_t... Extents>
auto noise() {
  return tf::constant(tf::Session().run(tf::random_uniform<float, Extents...>()));
}

/// Returns the value of `graph`, of whose kernels at least `divisible` must be so.
template <class Graph>
auto check_any_number_of_threads(const Graph& graph, long divisible = 1) {
  const auto& recipes = tf::detail::recipe_table<tf::detail::FetchedTypes<Graph>, tf::detail::TypeList<>>;
  REQUIRE(std::ranges::count_if(recipes, &tf::detail::Recipe::is_divisible) >= divisible);
  const auto expected = tf::Session().run(graph);
  for (const int threads : {2, 3, 37}) {
    CAPTURE(threads);
    const bool is_same = tf::Session({.threads = threads}).run(graph) == expected;
    CHECK(is_same);
  }
  return expected;
}

double dot(const auto& a, const auto& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus{}, std::multiplies<double>{});
}

TEST_CASE("threads share a product by rows, by columns or by batch") {
  check_any_number_of_threads(tf::matmul(noise<259, 130>(), noise<130, 131>()));
  check_any_number_of_threads(tf::matmul<tf::transpose_b>(noise<33, 300>(), noise<531, 300>()));
  check_any_number_of_threads(tf::matmul(noise<2100, 1030>(), noise<1030, 1>()));
  check_any_number_of_threads(tf::matmul(noise<9, 64, 64>(), noise<9, 64, 80>()));
  check_any_number_of_threads(tf::tanh(tf::matmul(noise<9, 64, 64>(), noise<64, 80>())));
}

TEST_CASE("threads share a convolution and its epilogue") {
  const auto convolved =
      tf::nn::conv2d<tf::nn::strides{1, 1}, tf::nn::same>(noise<4, 61, 64, 3>(), noise<3, 3, 3, 16>());
  check_any_number_of_threads(convolved + noise<16>());
  // Too few bands, so they take panels of the filter.
  check_any_number_of_threads(
      tf::nn::conv2d<tf::nn::strides{1, 1}, tf::nn::same>(noise<1, 14, 14, 96>(), noise<3, 3, 96, 192>()));
}

TEST_CASE("threads share an elementwise loop, along it or across its rows") {
  const auto x = noise<1001, 257>();
  check_any_number_of_threads(tf::tanh(x));
  check_any_number_of_threads(tf::tanh(x + noise<257>()));
}

TEST_CASE("threads share a reduction, by its results or by pieces of its terms") {
  const auto values = naive::scrambled<float, 19, 1031, 29>() / 3;
  const auto x = tf::constant(values);
  const auto sums =
      check_any_number_of_threads(std::tuple{tf::reduce_sum(x), tf::reduce_sum<0, 1>(x), tf::reduce_sum<1, 2>(x),
                                             tf::reduce_sum<2>(x), tf::reduce_sum<0>(x)},
                                  5);

  const auto check_sums = [&](const auto& totals, std::size_t run) {
    std::vector<double> exact(totals.size());
    for (std::size_t i = 0; i != values.size(); ++i) exact[i / run % exact.size()] += values[i];
    CHECK(std::ranges::equal(totals, exact, [](double a, double b) { return std::abs(a - b) < 0.01; }));
  };
  check_sums(std::get<0>(sums), 1);
  check_sums(std::get<1>(sums), 1);
  check_sums(std::get<2>(sums), std::size_t{1031} * 29);
  check_sums(std::get<3>(sums), 29);
  check_sums(std::get<4>(sums), 1);
}

TEST_CASE("threads share a convolution's gradients, a pool and its gradient") {
  const auto images = naive::scrambled<float, 11, 35, 36, 7>() / 3;
  const auto filter = naive::scrambled<float, 3, 3, 7, 33>() / 7;
  const auto x = tf::constant(images);
  const auto w = tf::constant(filter);
  const auto y = tf::nn::max_pool<tf::nn::window{3, 3}, tf::nn::strides{1, 1}, tf::nn::same>(
      tf::nn::conv2d<tf::nn::strides{2, 2}, tf::nn::same>(x, w));
  const auto [output, for_images, for_filter] =
      check_any_number_of_threads(std::tuple_cat(std::tuple{y}, tf::gradients(y, std::tuple{x, w})), 5);

  // The output is proportional to the images, and to the filter.
  const double total = std::accumulate(output.begin(), output.end(), 0.0);
  CHECK(dot(for_images, images) == Approx(total).epsilon(1e-5));
  CHECK(dot(for_filter, filter) == Approx(total).epsilon(1e-5));
}

TEST_CASE("threads share the chunks of live rows, and packed weights change no result") {
  const auto x = tf::placeholder<"x", float, tf::upto<259>, 130>();
  const auto y = tf::matmul<tf::transpose_b>(x, noise<131, 130>());
  const auto graph = std::tuple{y, tf::matmul<tf::transpose_a>(x, y)};
  const auto values = tf::Session().run(noise<259, 130>());
  // A callable packs the weights once, for each size of chunk.
  const auto shared = tf::Session({.threads = 3}).make_callable(graph, x);
  for (const std::size_t rows : {1U, 207U, 259U}) {
    CAPTURE(rows);
    const std::span input(values.data(), rows * 130);
    const bool is_same = shared(input) == tf::Session().run(graph, tf::feed(x, input));
    CHECK(is_same);
  }
}

TEST_CASE("a Session needs a thread") {
  CHECK_THROWS_WITH(tf::Session({.threads = 0}), contains("at least 1 thread, not 0"));
}

TEST_CASE("every thread flushes subnormal numbers, or keeps them, as its Session does") {
  constexpr std::size_t size = std::size_t{1} << 20U;
  const auto tiny = tf::exp(tf::zeros<float, size>()) * 1e-20f * 1e-20f;
  CHECK(tf::Session({.threads = 2}).run(tiny)[size - 1] == 0);
  CHECK(tf::Session({.threads = 2, .keep_subnormals = true}).run(tiny)[size - 1] > 0);
}

}  // namespace

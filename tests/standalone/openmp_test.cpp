// A Session's threads change no result. Three of them leave uneven shares, and 37 leave some with none.
#include <cstddef>
#include <span>
#include <tuple>

#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"

namespace {

namespace tf = typeflow;

template <std::size_t... Extents>
auto noise() {
  return tf::constant(tf::Session().run(tf::random_uniform<float, Extents...>()));
}

template <class Graph>
void check_any_number_of_threads(const Graph& graph) {
  REQUIRE(tf::detail::recipe_table<tf::detail::FetchedTypes<Graph>, tf::detail::TypeList<>>.back().is_divisible);
  const auto expected = tf::Session().run(graph);
  for (const int threads : {2, 3, 37}) {
    CAPTURE(threads);
    const bool is_same = tf::Session({.threads = threads}).run(graph) == expected;
    CHECK(is_same);
  }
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
      tf::nn::conv2d<tf::nn::strides{1, 1}, tf::nn::same>(noise<2, 61, 64, 3>(), noise<3, 3, 3, 16>());
  check_any_number_of_threads(convolved + noise<16>());
  // Too few bands, so they take panels of the filter.
  check_any_number_of_threads(
      tf::nn::conv2d<tf::nn::strides{1, 1}, tf::nn::same>(noise<1, 14, 14, 16>(), noise<3, 3, 16, 192>()));
}

TEST_CASE("threads share an elementwise loop, along it or across its rows") {
  const auto x = noise<1001, 257>();
  check_any_number_of_threads(tf::tanh(x));
  check_any_number_of_threads(tf::tanh(x + noise<257>()));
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

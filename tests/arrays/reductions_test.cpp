#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"
#include "support/naive.hpp"

namespace tf = typeflow;
using naive::check_each;
using naive::Place;
using naive::scrambled;

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

TEST_CASE("reducing nothing gives the identity") {
  const tf::Array<int, 2, 0> none;
  CHECK(tf::reduce_max<1>(none)[1] == INT32_MIN);
  CHECK(tf::reduce_min<1>(none)[1] == INT32_MAX);
  CHECK(tf::reduce_mean<1>(none)[1] == 0);
  CHECK(tf::reduce_sum<0>(none).size() == 0);
  CHECK(tf::reduce_all(none > 0)[0]);
  CHECK_FALSE(tf::reduce_any(none > 0)[0]);
  CHECK(tf::reduce_logsumexp(tf::Array<float, 0>{}) == -infinity);
}

TEST_CASE("a scalar reduces to itself") { CHECK(tf::Session().run(tf::reduce_prod(tf::constant(3.))) == 3); }

TEST_CASE("bytes wrap in a sum but not in a mean") {
  const tf::Array<std::uint8_t, 3> x{200, 200, 201};
  CHECK(tf::reduce_sum(x) == 601 % 256);
  CHECK(tf::reduce_mean(x) == 200);
}

TEST_CASE("all and any read a fused comparison") {
  const auto x = tf::constant(scrambled<float, 203>());
  const auto [all, any] = tf::Session().run(tf::reduce_all(tf::abs(x) + 1 > 0.5f), tf::reduce_any(x > 11));
  CHECK(all[0]);
  CHECK_FALSE(any[0]);
}

TEST_CASE("logsumexp takes infinities") {
  const tf::Array<float, 2, 2> x{-infinity, -infinity, infinity, 1};
  CHECK(tf::reduce_logsumexp<1>(x) == tf::Array<float, 2>{-infinity, infinity});
}

TEST_CASE("argmax and argmin take the first of ties") {
  const auto x = scrambled<std::int8_t, 20, 300>();
  const auto first_best = [](std::size_t size, auto value) {
    std::size_t best = 0;
    for (std::size_t i = 0; i != size; ++i) best = value(i) > value(best) ? i : best;
    return static_cast<double>(best);
  };
  check_each(tf::Session().run(tf::argmax<1>(tf::constant(x))), {20},
             [&](const Place& p) { return first_best(300, [&](std::size_t i) { return x(p[0], i); }); });
  check_each(tf::argmin<0, int>(x), {300},
             [&](const Place& p) { return first_best(20, [&](std::size_t i) { return -x(i, p[0]); }); });
}

TEST_CASE("cumsum takes its options at run time") {
  const auto x = scrambled<float, 2, 5, 19>();
  for (const bool exclusive : {false, true}) {
    for (const bool reverse : {false, true}) {
      check_each(tf::cumsum<1>(x, {.exclusive = exclusive, .reverse = reverse}), {2, 5, 19}, [&](const Place& p) {
        double sum = 0;
        for (std::size_t i = 0; i != 5; ++i)
          sum += (i == p[1] ? !exclusive : (i > p[1]) == reverse) ? x(p[0], i, p[2]) : 0;
        return sum;
      });
    }
  }
}

TEST_CASE("sum_to undoes a broadcast") {
  const auto x = tf::broadcast_to<4, 2, 3>(tf::Array<float, 2, 1>{1, 2});
  CHECK(tf::detail::sum_to<tf::Shape<2, 1>>(x) == tf::Array<float, 2, 1>{12, 24});
  CHECK(tf::detail::sum_to<tf::Shape<>>(x) == 36);
  CHECK(tf::detail::sum_to<tf::Shape<1>>(tf::Array<float, 0>{}) == tf::Array<float, 1>{0});
}

TEST_CASE("moments gives the mean and the variance, whatever the offset") {
  const auto x = tf::constant({{10001.f, 2.f}, {10003.f, 8.f}});
  const auto [mean, variance] = tf::Session().run(tf::nn::moments<0>(x));
  CHECK(mean == tf::Array<float, 2>{10002, 5});
  CHECK(variance == tf::Array<float, 2>{1, 9});
}

TEST_CASE("a class masked with -inf has no probability and adds no loss") {
  const tf::Array<float, 1, 3> logits{0, -infinity, 0};
  CHECK(tf::nn::softmax(logits) == tf::Array<float, 1, 3>{0.5, 0, 0.5});
  check_each(
      tf::nn::sparse_softmax_cross_entropy_with_logits(tf::Array<int, 1>{2}, logits), {1},
      [](const Place&) { return std::log(2.); }, 1e-6);
  CHECK(std::isnan(tf::nn::softmax(tf::Array<float, 2>{1, std::nanf("")})[0]));
}

}  // namespace

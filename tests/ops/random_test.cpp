#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <tuple>
#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

constexpr std::size_t draws = 100'000;
using Draws = tf::Tensor<float, draws>;

auto first_run(const Draws& node) { return tf::Session().run(node); }

double moment(std::span<const float> values, int order, double centre = 0) {
  double sum = 0;
  for (const double value : values) sum += std::pow(value - centre, order);
  return sum / static_cast<double>(values.size());
}

TEST_CASE("a random node has one value a run, and a new one in the next") {
  const auto r = tf::random_uniform<float, draws>();
  CHECK(moment(first_run(r - r), 2) == 0);
  CHECK(moment(first_run(r - tf::random_uniform<float, draws>()), 2) > 0.1);

  const Draws node = r;
  tf::Session sess;
  const auto first = sess.run(node);
  CHECK(sess.run(node) != first);
}

TEST_CASE("a random node in a loop draws in each iteration") {
  const auto outside = tf::random_uniform<double>({.seed = 1});
  const auto step = [&](auto, auto) { return std::tuple{outside, tf::random_uniform<double>({.seed = 2})}; };
  const auto [same, fresh] = tf::Session().run(tf::scan(step, tf::constant({0, 0}), std::tuple{0., 0.}));
  CHECK(same[0] == same[1]);
  CHECK(fresh[0] != fresh[1]);
}

TEST_CASE("a seed repeats the numbers") {
  const auto uniform = [](tf::UniformOptions options) { return first_run(tf::random_uniform<float, draws>(options)); };
  CHECK(uniform({.seed = 1}) == uniform({.seed = 1}));
  CHECK(uniform({.seed = 1}) != uniform({.seed = 2}));

  tf::set_random_seed(3);
  const auto first = uniform({});
  CHECK(uniform({}) != first);
  tf::set_random_seed(3);
  CHECK(uniform({}) == first);
}

// The margins are four to five standard errors.
TEST_CASE("each distribution has its moments and its bounds") {
  const auto uniform = first_run(tf::random_uniform<float, draws>({.minval = -1, .maxval = 3, .seed = 1}));
  CHECK(moment(uniform, 1) == Approx(1).margin(0.016));
  CHECK(moment(uniform, 2, 1) == Approx(16. / 12).margin(0.017));

  // So few floats lie in this range that rounding reaches its end.
  const auto narrow = first_run(tf::random_uniform<float, draws>({.minval = 1e6, .maxval = 1e6 + 1, .seed = 1}));
  CHECK(std::ranges::min(narrow) == 1e6f);
  CHECK(std::ranges::max(narrow) < 1e6f + 1);

  const auto normal = first_run(tf::random_normal<float, draws>({.mean = 5, .stddev = 2, .seed = 1}));
  CHECK(moment(normal, 1) == Approx(5).margin(0.03));
  CHECK(moment(normal, 2, 5) == Approx(4).margin(0.08));
  CHECK(moment(normal, 4, 5) == Approx(48).margin(2.2));

  const auto truncated = first_run(tf::truncated_normal<float, draws>({.mean = 5, .stddev = 2, .seed = 1}));
  CHECK(moment(truncated, 1) == Approx(5).margin(0.025));
  CHECK(moment(truncated, 2, 5) == Approx(4 * 0.77374).margin(0.05));
  CHECK(std::ranges::min(truncated) >= 1);
  CHECK(std::ranges::max(truncated) <= 9);

  const auto dice = first_run(tf::cast<float>(tf::random_uniform<int, draws>({.minval = -2, .maxval = 2, .seed = 1})));
  for (const float face : {-2.f, -1.f, 0.f, 1.f}) {
    CHECK(static_cast<double>(std::ranges::count(dice, face)) == Approx(draws / 4.).margin(600));
  }
}

TEST_CASE("a uniform distribution covers any range that its dtype holds, and refuses others") {
  const auto wide = first_run(tf::random_uniform<float, draws>({.minval = -3e38, .maxval = 3e38, .seed = 1}));
  CHECK(moment(wide, 1) / 3e38 == Approx(0).margin(0.01));
  CHECK(moment(wide, 2) / 9e76 == Approx(1. / 3).margin(0.005));

  const auto whole = [](tf::UniformOptions options) {
    return tf::Session().run(tf::random_uniform<std::int64_t, draws>(options));
  };
  constexpr std::int64_t far_out = (std::int64_t{1} << 62) + 1;
  const auto few = whole({.minval = far_out, .maxval = far_out + 2, .seed = 1});
  CHECK((std::ranges::min(few) == far_out && std::ranges::max(few) == far_out + 1));
  const auto many = whole({.minval = -0x1p62, .maxval = 0x1p63, .seed = 1});
  CHECK(std::ranges::count_if(many, [](auto n) { return n < 0 && n % 2 != 0; }) == Approx(draws / 6.).margin(550));

  const auto bytes = [](tf::UniformOptions options) { (void)tf::random_uniform<std::int8_t>(options); };
  CHECK_NOTHROW(bytes({.minval = -128, .maxval = 128}));
  CHECK_THROWS_WITH(bytes({.maxval = 129}), contains("whole numbers that int8 can hold"));
  CHECK_THROWS_WITH(bytes({.maxval = 2.5}), contains("whole numbers"));
  CHECK_THROWS_WITH(bytes({.minval = -5}), contains("maxval must be given"));
  CHECK_THROWS_WITH(bytes({.minval = 2, .maxval = 2}), contains("less than maxval"));
  CHECK_THROWS_WITH(((void)tf::random_uniform<float, draws>({.maxval = 1e39})), contains("finite numbers of float32"));
}

TEST_CASE("dropout of an Array draws anew at each call, and in each run of a graph") {
  const auto ones = tf::Array<float, 64>{} + 1;
  const auto scaled = [&] { return tf::reshape<8, 8>(tf::nn::dropout(ones, 0.5, {.seed = 1}) * 2); };
  tf::set_random_seed(1);
  const tf::Array<float, 8, 8> first = scaled();
  CHECK(scaled() != first);
  CHECK(scaled() != scaled());
  tf::set_random_seed(1);
  CHECK(scaled() == first);
  const float largest = tf::reduce_max(scaled());
  CHECK(largest == 4);

  const auto y = scaled() * tf::constant(1.f);
  tf::Session sess;
  CHECK(sess.run(y) != sess.run(y));
}

TEST_CASE("dropout keeps the mean, and its gradient has the same mask") {
  const auto x = tf::ones<float, draws>();
  const auto y = tf::nn::dropout(x, {.seed = 1, .rate = 0.75});
  const auto kept = first_run(y);
  CHECK(moment(kept, 1) == Approx(1).margin(0.025));
  CHECK(std::ranges::all_of(kept, [](float value) { return value == 0 || value == 4; }));
  CHECK(moment(first_run(y - tf::gradients(y, x)), 2) == 0);

  const auto keep_prob = tf::placeholder<"keep", float>();
  CHECK(moment(tf::Session().run(tf::nn::dropout(x, keep_prob), tf::feed(keep_prob, 1)), 2, 1) == 0);

  const auto eager = tf::nn::dropout(first_run(x), 0.25, {.seed = 1});
  CHECK(moment(eager, 1) == Approx(1).margin(0.025));
  CHECK(std::ranges::max(eager) == 4);

  CHECK_THROWS_WITH((void)tf::nn::dropout(x, {.rate = 1}), contains("rate in [0, 1)"));
  CHECK_THROWS_WITH((void)tf::nn::dropout(x, {.keep_prob = 0.5, .rate = 0.5}), contains("exactly one"));
}

TEST_CASE("categorical draws each class with its chance, and never an impossible one") {
  constexpr float never = -std::numeric_limits<float>::infinity();
  const tf::Array<float, 2, 3> logits{0, never, std::log(3.f), 1e30f, 1e30f, 0};
  const auto picks = tf::Session().run(tf::categorical<4000>(logits, {.seed = 1}));
  int counts[2][3]{};
  for (std::size_t i = 0; i != picks.size(); ++i) ++counts[i / 4000][picks[i]];
  CHECK((counts[0][1] == 0 && counts[1][2] == 0));
  CHECK(std::abs(counts[0][0] - 1000) < 110);  // Four deviations.
  CHECK(std::abs(counts[1][0] - 2000) < 130);
}

}  // namespace

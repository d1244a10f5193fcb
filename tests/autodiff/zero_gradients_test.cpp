// What a result does not use adds nothing to its gradient, even where it is infinite or NaN.
#include <array>
#include <cmath>
#include <limits>
#include <string_view>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <utility>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace zero_gradients_test {

struct Root : tf::ElementwiseOp {
  static constexpr std::string_view name = "root";
  static auto apply(auto x) { return sqrt(x); }
  /// Both arithmetic and an effect use `half`.
  static auto pullback(auto grad, auto out, auto /*x*/) {
    const auto half = grad / 2;
    return tf::multiply(1 / out, half) + 0 * tf::check_numerics(half, "half");
  }
};

}  // namespace zero_gradients_test

namespace {

namespace nn = tf::nn;
using Four = tf::Array<float, 4>;
using Square = tf::Array<float, 2, 2>;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float missing = std::numeric_limits<float>::quiet_NaN();

TEST_CASE("the side that is not selected adds nothing to the first two derivatives") {
  const auto x = tf::constant(Four{-1, 0, 4, missing});
  const auto slope = tf::gradients(tf::where(x > 0, tf::sqrt(x), 0), x);
  const auto masked = tf::gradients(tf::square(tf::sqrt(tf::abs(x)) * Four{0, 0, 1, 0}), x);
  const auto own = tf::gradients(tf::where(x > 0, tf::apply<zero_gradients_test::Root>(x), 0), x);
  const auto [first, second, second_of_masked, first_of_own, bare] =
      tf::Session().run(slope, tf::gradients(slope, x), tf::gradients(masked, x), own, tf::gradients(tf::sqrt(x), x));
  CHECK(first == Four{0, 0, 0.25, 0});
  CHECK(second == Four{0, 0, -1.f / 32, 0});
  CHECK((second_of_masked[0] == 0 && second_of_masked[1] == 0 && second_of_masked[2] == 0));
  CHECK(first_of_own == first);
  CHECK((std::isnan(bare[0]) && bare[1] == infinity));
}

TEST_CASE("the derivative with respect to a zero gradient is the slope") {
  const auto x = tf::constant(Four{0, 1, 4, 16});
  const auto upstream = tf::constant(Four{});
  CHECK(tf::Session().run(tf::gradients(tf::gradients(tf::sqrt(x) * 2, x, upstream), upstream)) ==
        Four{infinity, 1, 0.5, 0.25});
}

TEST_CASE("a missing row adds nothing to the gradients of the weights") {
  const auto gradients_beside = [](float filler) {
    const auto x = tf::constant(Square{1, 2, filler, -filler});
    const auto filter = tf::constant(tf::Array<float, 2, 1, 2>{1, 2, -1, 3});
    const auto w = tf::constant(Square{1, -2, 3, 0.5});
    const auto gain = tf::constant({1.f, 2.f});
    const auto features = tf::reshape<2, 2>(nn::conv1d<1, nn::valid>(tf::reshape<2, 2, 1>(x), filter));
    const auto y = nn::softmax(nn::layer_norm(tf::matmul(features, w), gain, gain, {.epsilon = 50}));
    const auto first = tf::slice<std::array{0, 0}, std::array{1, 1}>(y);
    return tf::Session().run(tf::gradients(first, std::tuple{x, filter, w, gain}));
  };
  const auto [x, filter, w, gain] = gradients_beside(1);
  for (const float filler : {missing, infinity}) {
    const auto [for_x, for_filter, for_w, for_gain] = gradients_beside(filler);
    CHECK((for_x == x && for_filter == filter && for_w == w && for_gain == gain));
  }
  CHECK((filter[0] != 0 && w[0] != 0));
}

TEST_CASE("powers, extremes and running products have their derivatives at zero") {
  const auto zero = tf::constant(Four{});
  const auto slopes = tf::gradients(tf::pow(zero, Four{0, 1, 2, 3}), zero);
  const auto x = tf::constant(Four{-2, 0, -3, -5});
  const auto of_products = tf::gradients(tf::cumprod(x), x);
  const auto [slope, curvature, of_maximum, first, second] =
      tf::Session().run(slopes, tf::gradients(slopes, zero), tf::gradients(tf::sqrt(tf::reduce_max(x)), x), of_products,
                        tf::gradients(of_products, x, Four{0, 1, 0, 0}));
  CHECK(slope == Four{0, 1, 0, 0});
  CHECK(curvature == Four{0, 0, 2, 0});
  CHECK(of_maximum == Four{0, infinity, 0, 0});
  CHECK(first == Four{1, -26, 0, 0});
  CHECK(second == Four{13, 0, 8, 6});
}

TEST_CASE("impossible states get no gradient from reduce_logsumexp") {
  const auto x = tf::constant(Square{-infinity, -infinity, 0, -infinity});
  CHECK(tf::Session().run(tf::gradients(tf::reduce_logsumexp<1>(x), x)) == Square{0, 0, 1, 0});
}

TEST_CASE("clip_by_global_norm changes nothing within its limit") {
  const auto x = tf::placeholder<"x", float, 4>();
  const auto limit = tf::placeholder<"limit", float>();
  const auto clipped = std::get<0>(std::get<0>(tf::clip_by_global_norm(std::tuple{x}, limit)));
  tf::Session sess;
  const auto clip = sess.make_callable(std::tuple{clipped, tf::gradients(clipped, x)}, x, limit);
  for (const auto& [given, most] : {std::pair{Four{}, 0.f}, {Four{}, 1.f}, {Four{3, 4, 0, 0}, infinity}}) {
    const auto& [result, slope] = clip(given, most);
    CHECK((result == given && slope == Four{1, 1, 1, 1}));
  }
  CHECK(std::isnan(std::get<0>(clip(Four{infinity, 1, 0, 0}, infinity))[1]));
}

}  // namespace

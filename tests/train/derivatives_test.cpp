#include <tuple>
#include <typeflow/typeflow.hpp>
#include <utility>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

using Pair = tf::Array<double, 2>;

TEST_CASE("custom_gradient replaces a derivative") {
  const auto scaled = [](double slope) {
    return tf::custom_gradient([slope](auto x, auto y) {
      return std::pair{tf::floor(x) * y, [=](auto dy) { return std::tuple{dy * slope * x, dy}; }};
    });
  };
  const auto x = tf::placeholder<"x", double, 2>();
  const auto w = tf::Variable(Pair{2, 3}, {.name = "w"});
  const auto y = 2 * scaled(10)(x, w) + scaled(100)(x, w);
  const auto [dx, dw] = tf::gradients(y, std::tuple{x, w});
  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  CHECK(sess.run(y, dx, dw, tf::feed(x, Pair{1.5, 2.5})) == std::tuple{Pair{6, 18}, Pair{180, 300}, Pair{3, 3}});
  CHECK(sess.run(tf::gradients(dx, x), tf::feed(x, Pair{1.5, 2.5})) == Pair{120, 120});

  const auto hiding = tf::custom_gradient([&](auto v) { return std::pair{v * w, [](auto dy) { return dy; }}; });
  CHECK_THROWS_WITH((void)hiding(x), contains("\"w\"") && contains("pass it as an argument"));
}

TEST_CASE("jacobian and hessian give every partial derivative") {
  const auto x = tf::constant({2., 3.});
  const auto m = tf::constant({{1., 2.}, {3., 4.}, {5., 6.}});
  tf::Session sess;
  CHECK(sess.run(tf::jacobian(tf::reduce_sum<1>(m * x * x), x)) == tf::Array<double, 3, 2>{4, 12, 12, 24, 20, 36});
  CHECK(sess.run(tf::jacobian(tf::reduce_sum(x * x), x)) == Pair{4, 6});

  const auto [a, b] = tf::unstack<0>(x);
  CHECK(sess.run(tf::hessian(a * a * b + b, x)) == tf::Array<double, 2, 2>{6, 4, 4, 0});
  CHECK(sess.run(tf::hessian(a + b, x)) == tf::Array<double, 2, 2>{});
  CHECK_THROWS_WITH((void)tf::jacobian(x, m), contains("no gradient"));
}

}  // namespace

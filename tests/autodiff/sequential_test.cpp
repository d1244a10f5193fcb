#include <array>
#include <boost/hana/define_struct.hpp>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <vector>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

using Pair = tf::Array<double, 2>;

struct Scale {
  BOOST_HANA_DEFINE_STRUCT(Scale, (tf::Variable<double>, factor));
  explicit Scale(double initial = 2) : factor(initial) {}
  auto operator()(const auto& x) const { return x * factor + x; }
};

// [model]
struct Stack {
  BOOST_HANA_DEFINE_STRUCT(Stack, (std::vector<Scale>, blocks));
  auto operator()(const auto& x) const { return tf::sequential(blocks, x); }
};
// [/model]

TEST_CASE("sequential gives one type for any depth, and trains each block") {
  const Stack deep{{Scale(1), Scale(2), Scale(3)}};
  const auto x = tf::constant({1., 2.});
  const auto y = deep(x * x);
  static_assert(std::is_same_v<decltype(y), const decltype(tf::sequential(std::array<Scale, 9>(), x * x))>);

  tf::Session sess;
  sess.run(tf::variables_initializer(deep));
  const auto dx = tf::gradients(y, x);
  const auto [value, slope, mixed] = sess.run(y, dx, tf::gradients(dx, deep.blocks[1].factor));
  CHECK(value == Pair{24, 96});
  CHECK(slope == Pair{48, 96});
  CHECK(mixed == 48);

  const tf::train::GradientDescentOptimizer descent(1.);
  sess.run(descent.minimize(y, deep));
  CHECK(sess.run(deep.blocks[0].factor) == 1 - 60);
  CHECK(sess.run(deep.blocks[2].factor) == 3 - 30);

  const Stack tied{{deep.blocks[1], deep.blocks[1]}};
  sess.run(tf::variables_initializer(deep));
  sess.run(descent.minimize(tied(x * x), tied));
  CHECK(sess.run(deep.blocks[1].factor) == 2 - 30);
  CHECK(sess.run(tf::sequential(std::vector<Scale>(), x * x)) == Pair{1, 4});
}

TEST_CASE("sequential takes unlike blocks, changing shapes, tuples of state and shared arguments") {
  const auto x = tf::constant({1., 2.});
  const auto twice = [](auto h) { return tf::concat<0>(h, h); };
  const auto total = [](auto h) { return tf::reduce_sum(h); };
  const std::tuple blocks{Scale(1), std::array{twice, twice}, Scale(2), total};
  const auto y = tf::sequential(blocks, x);

  const auto mix = [](auto state, auto gain) { return std::tuple{std::get<1>(state), std::get<0>(state) * gain}; };
  const auto [first, second] = tf::sequential(std::vector(3, mix), std::tuple{y, 1.}, y);

  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  const auto [a, b, slope] = sess.run(first, second, tf::gradients(first, x));
  CHECK(a == 72);
  CHECK(b == 72 * 72 * 72);
  CHECK(slope == Pair{24, 24});
}

TEST_CASE("a gradient inside a block cannot reach past its input, and says so") {
  const auto x = tf::constant(3.);
  const auto reaching = [&](auto h) { return tf::gradients(h * x, x); };
  CHECK_THROWS_WITH((void)tf::sequential(std::array{reaching}, x), contains("tf::sequential"));
}

}  // namespace

#include <algorithm>
#include <tuple>
#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"
#include "support/printing_session.hpp"

namespace tf = typeflow;
using support::marked;

namespace {

using Pair = tf::Array<int, 2>;

TEST_CASE("each Session has its own value of a variable") {
  const auto v = tf::Variable(Pair{1, 2}, {.trainable = false, .name = "weights"});
  CHECK(v.name() == "weights");
  CHECK_FALSE(v.trainable());

  tf::Session sess;
  tf::Session other;
  const auto initializer = tf::global_variables_initializer();
  sess.run(initializer);
  CHECK(sess.run(tf::assign_add(v, Pair{10, 10})) == Pair{11, 12});
  CHECK(sess.run(tf::assign_sub(v, Pair{1, 2})) == Pair{10, 10});

  CHECK_THROWS_WITH(other.run(v), contains("Attempting to use uninitialized value weights"));
  CHECK_THROWS_AS(other.run(tf::assign_add(v, Pair{1, 1})), tf::Error);
  other.run(tf::assign(v, Pair{5, 6}));
  CHECK(other.run(v) == Pair{5, 6});

  CHECK(sess.run(v) == Pair{10, 10});
  sess.run(initializer);
  CHECK(sess.run(v) == Pair{1, 2});
}

TEST_CASE("a read keeps its value, and a fetched variable has its last") {
  const auto v = tf::Variable(1);
  const auto same = tf::identity(v);
  const auto fused = v * 10;
  const auto first = tf::assign_add(v, 1);
  const auto between = tf::Print(v, std::tuple{v});
  const auto second = tf::assign(v, 7);
  const auto late_use = fused + same;

  support::PrintingSession sess;
  sess.run(tf::variables_initializer(v));
  CHECK(sess.run(v, second, late_use, between, first, same) == std::tuple{7, 7, 11, 2, 2, 1});
  CHECK(sess.printed() == "[2]\n");
  CHECK(sess.run(between) == 7);
}

TEST_CASE("variables can be assigned expressions of themselves and of each other") {
  const auto a = tf::Variable(Pair{1, 2});
  const auto b = tf::Variable(Pair{3, 4});
  const auto old_a = a.read_value();
  const auto set_a = tf::assign(a, b);
  const auto set_b = tf::assign(b, old_a);

  tf::Session sess;
  sess.run(tf::variables_initializer(std::tuple{a, b}));
  sess.run(set_b, set_a);
  CHECK(sess.run(a, b) == std::tuple{Pair{3, 4}, Pair{1, 2}});
  CHECK(sess.run(tf::assign_add(a, a * a + a)) == Pair{15, 24});
  CHECK(sess.run(tf::assign(a, a)) == Pair{15, 24});
  CHECK(sess.run(tf::assign_add(tf::assign(b, Pair{5, 5}), Pair{1, 2})) == Pair{6, 7});
}

TEST_CASE("an assignment with two uses runs once, and twins run twice") {
  const auto v = tf::Variable(0);
  const auto once = tf::assign_add(v, 1);
  tf::Session sess;
  sess.run(tf::variables_initializer(v));
  CHECK(sess.run(once + once, v) == std::tuple{2, 1});
  sess.run(tf::assign_add(v, 1), tf::assign_add(v, 1));
  CHECK(sess.run(tf::control_dependencies(std::tuple{once}, [&] { return v * 10; })) == 40);
}

TEST_CASE("initializers chain, and print only when they run") {
  const auto a = tf::Variable(marked(tf::constant(1), "a"));
  const auto b = tf::Variable(a + 1);
  const auto c = tf::Variable(b * 10);
  support::PrintingSession sess;

  SECTION("all together, in any order") {
    sess.run(tf::variables_initializer(std::tuple{c, a, b}));
    CHECK(sess.printed() == "a\n");
    CHECK(sess.run(a, b, c) == std::tuple{1, 2, 20});
    CHECK(sess.printed().empty());
  }
  SECTION("one alone takes the others' current or initial values") {
    sess.run(tf::variables_initializer(c));
    CHECK(sess.run(c) == 20);
    CHECK_THROWS_AS(sess.run(b), tf::Error);
    sess.run(tf::assign(b, 5));
    sess.run(tf::variables_initializer(c));
    CHECK(sess.run(c) == 50);
  }
}

TEST_CASE("an initial value can be fed, and so can a variable") {
  const auto start = tf::placeholder<"start", int>();
  const auto v = tf::Variable(start + 1);
  tf::Session sess;
  CHECK_THROWS_WITH(sess.run(tf::variables_initializer(v)), contains("missing feed"));
  sess.run(tf::variables_initializer(v), tf::feed(start, 4));
  CHECK(sess.run(v * 2, v, tf::feed(v, 50)) == std::tuple{100, 50});
  CHECK(sess.run(v) == 5);
}

TEST_CASE("a failed run keeps the assignments before the failure") {
  const auto v = tf::Variable(0);
  const auto before = tf::assign_add(v, 1);
  const auto failing = tf::assign(v, tf::floordiv(v, 0));
  tf::Session sess;
  sess.run(tf::variables_initializer(v));
  CHECK_THROWS_AS(sess.run(before, failing), tf::Error);
  CHECK(sess.run(v) == 1);
}

TEST_CASE("a variable with no initial value starts as tf.get_variable's does") {
  const tf::Variable<float, 40, 56> table;
  const tf::Variable<int, 2> counts;
  tf::Session sess;
  sess.run(tf::variables_initializer(std::tuple{table, counts}));
  const auto values = sess.run(table);
  const auto [least, most] = std::ranges::minmax(values);
  CHECK(least == Approx(-0.25).margin(0.01));  // The limit is sqrt(6 / (40 + 56)).
  CHECK(most == Approx(0.25).margin(0.01));
  CHECK(sess.run(counts) == Pair{0, 0});
}

TEST_CASE("a variable may be bool, or empty") {
  const auto on = tf::Variable(false);
  const auto empty = tf::Variable(tf::zeros<float, 0, 3>());
  tf::Session sess;
  sess.run(tf::variables_initializer(std::tuple{on, empty}));
  CHECK(sess.run(tf::assign(on, !on)) == tf::Array<bool>(true));
  CHECK(sess.run(tf::assign_add(empty, empty)) == tf::Array<float, 0, 3>());
}

}  // namespace

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeflow/typeflow.hpp>
#include <utility>
#include <vector>

#include "support/catch.hpp"
#include "support/printing_session.hpp"

namespace tf = typeflow;
using support::marked;

namespace {

using Pair = tf::Array<int, 2>;

auto scale(auto x, int factor) { return x * factor; }

TEST_CASE("nodes of equal types are different nodes") {
  const auto x = tf::constant({1, 10});
  static_assert(std::is_same_v<decltype(scale(x, 2)), decltype(scale(x, 3))>);
  support::PrintingSession sess;
  CHECK(sess.run(scale(x, 2) + scale(x, 3)) == Pair{5, 50});
  CHECK(sess.run(scale(x, 2), scale(x, 3)) == std::tuple{Pair{2, 20}, Pair{3, 30}});
  CHECK(sess.run(scale(x, 4)) == Pair{4, 40});
  CHECK(sess.run(scale(x, 5)) == Pair{5, 50});

  sess.run(marked(x, "twin") + marked(x, "twin"));
  CHECK(sess.printed() == "twin\ntwin\n");
}

TEST_CASE("a shared node runs once, however many paths lead to it") {
  const auto head = marked(tf::constant<std::int64_t>(1), "head");
  const auto residual = tf::repeat<40>(head, [](auto h) { return h + h; });
  const tf::Tensor<std::int64_t> erased = head;
  support::PrintingSession sess;
  for (int run = 0; run < 2; ++run) {
    CHECK(sess.run(residual, head, head, erased) == std::tuple{std::int64_t{1} << 40, 1, 1, 1});
    CHECK(sess.printed() == "head\n");
  }
}

TEST_CASE("effects run in the order they were built, not fetched") {
  const auto first = marked(tf::constant(1), "first");
  const auto second = tf::print("second");
  const auto third = marked(tf::constant(3), "third");
  support::PrintingSession sess;
  sess.run(third, second, first);
  CHECK(sess.printed() == "first\nsecond\nthird\n");
  sess.run(tf::group(third - first, std::tuple{second, tf::no_op()}));
  CHECK(sess.printed() == "first\nsecond\nthird\n");
}

TEST_CASE("control dependencies add up, and hold for a result built outside") {
  auto outside = tf::constant(7);
  const auto a = tf::print("a");
  const auto b = tf::print("b");
  const auto [p, q] = tf::control_dependencies(std::tuple{b}, [&] {
    return std::tuple{outside, tf::control_dependencies(std::tuple{a}, [&] { return marked(outside, "c"); })};
  });
  support::PrintingSession sess;
  CHECK(sess.run(p) == 7);
  CHECK(sess.printed() == "b\n");
  sess.run(q);
  CHECK(sess.printed() == "a\nb\nc\n");
  sess.run(outside, tf::control_dependencies(std::tuple{}, [&] { return outside; }));
  CHECK(sess.printed().empty());
}

TEST_CASE("results have the structure of the fetches") {
  const auto x = tf::constant({1, 2});
  const auto [pair, nested] = tf::Session().run(x, std::tuple{tf::no_op(), std::tuple{-x}});
  CHECK(pair == Pair{1, 2});
  CHECK(nested == std::tuple{tf::None{}, std::tuple{Pair{-1, -2}}});
}

TEST_CASE("a feed is an Array, a container or a number") {
  const auto x = tf::placeholder<"x", int, 2>();
  const auto k = tf::placeholder<"k", int>();
  const auto y = x * k;
  tf::Session sess;
  std::vector<int> values{1, 2};
  CHECK(sess.run(y, tf::feed(x, Pair{1, 2}), tf::feed(k, 2)) == Pair{2, 4});
  CHECK(sess.run(y, tf::feed(k, 3), tf::feed(x, std::array{1, 2})) == Pair{3, 6});
  CHECK(sess.run(y, tf::feed(x, values), tf::feed(k, 4)) == Pair{4, 8});
  CHECK(sess.run(y, tf::feed(x, std::span(values)), tf::feed(k, 5)) == Pair{5, 10});
  CHECK(sess.run(k, tf::feed(x, values), tf::feed(k, 6)) == 6);

  const auto flags = tf::placeholder<"flags", bool, 2>();
  CHECK(sess.run(!flags, tf::feed(flags, std::vector{true, false})) == tf::Array<bool, 2>{false, true});

  const auto kept = tf::feed(x, std::vector{8, 9});
  CHECK(sess.run(tf::placeholder<"x", int, 2>() + x, kept) == Pair{16, 18});
}

TEST_CASE("any node can be fed, which prunes what is above it") {
  const auto x = tf::placeholder<"x", int>();
  const auto middle = marked(x, "above") + 1;
  support::PrintingSession sess;
  CHECK(sess.run(middle * 2, tf::feed(middle, 10)) == 20);
  CHECK(sess.printed().empty());

  const auto twin = marked(x, "twin") + 1;
  CHECK(sess.run(middle + twin, tf::feed(middle, 10), tf::feed(x, 1)) == 12);
  CHECK(sess.printed() == "twin\n");

  const auto awaited = tf::control_dependencies(std::tuple{middle}, [&] { return middle * 2; });
  CHECK(sess.run(awaited, tf::feed(middle, 10), tf::feed(x, 1)) == 20);
  CHECK(sess.printed() == "above\n");
}

TEST_CASE("a graph outlives what it was built from") {
  const auto graph = [] {
    const std::vector<int> values{1, 2};
    const auto local = tf::constant(Pair(values));
    return tf::Print(local + Pair{10, 20}, std::tuple{true, std::string("text")});
  }();
  support::PrintingSession sess;
  CHECK(sess.run(graph) == Pair{11, 22});
  CHECK(sess.printed() == "[1][text]\n");
}

TEST_CASE("a callable may be given its own results") {
  const auto x = tf::placeholder<"x", int, 2>();
  const auto y = tf::placeholder<"y", int, 2>();
  tf::Session sess;
  const auto step = sess.make_callable(x * 2, x);
  CHECK(step(step(step(Pair{1, 2}))) == Pair{8, 16});
  CHECK(step(std::deque{3, 4}) == Pair{6, 8});

  const auto fibonacci = sess.make_callable(std::tuple{y, x + y}, x, y);
  const auto& [a, b] = fibonacci(Pair{0, 0}, Pair{1, 2});
  for (int i = 0; i < 9; ++i) fibonacci(a, b);
  CHECK(a == Pair{55, 110});
  CHECK(b == Pair{89, 178});

  const auto copy = step;  // NOLINT(performance-unnecessary-copy-initialization)
  const Pair& original = step(Pair{1, 1});
  CHECK(copy(Pair{2, 2}) == Pair{4, 4});
  CHECK(original == Pair{2, 2});
}

TEST_CASE("a callable shares its Session's state, and outlives it and the graph") {
  std::optional<tf::Callable<tf::Array<int>(tf::Array<int>)>> add;
  {
    const auto total = tf::Variable(100);
    const auto amount = tf::placeholder<"amount", int>();
    tf::Session sess;
    add = sess.make_callable(tf::assign_add(total, amount), amount);
    CHECK_THROWS_WITH((*add)(1), contains("uninitialized"));
    sess.run(tf::variables_initializer(total));
    (*add)(1);
    const tf::Session moved = std::exchange(sess, {});
    CHECK_THROWS_AS(sess.run(total), tf::Error);
  }
  CHECK((*add)(10) == 111);
}

TEST_CASE("a Session is usable after an error") {
  const auto x = tf::placeholder<"x", int, 2>();
  const auto quotient = tf::floordiv(12, x);
  const auto step_in = [&](tf::Session& sess) { return sess.make_callable(quotient, x); };
  tf::Session sess;

  SECTION("a vector of the wrong length") {
    const std::vector three{1, 2, 3};
    CHECK_THROWS_AS(sess.run(quotient, tf::feed(x, three)), tf::Error);
    CHECK_THROWS_WITH(step_in(sess)(three), contains("\"x\"") && contains("takes 2") && contains("has 3"));
  }
  SECTION("division by zero") {
    CHECK_THROWS_WITH(sess.run(quotient, tf::feed(x, Pair{1, 0})),
                      contains("Integer division by zero") && contains("floordiv") && contains("session_test.cpp"));
  }
  SECTION("a missing feed behind a Tensor") {
    const tf::Tensor<int, 2> erased = quotient;
    CHECK_THROWS_WITH(sess.run(erased), contains("missing feed") && contains("\"x\""));
    CHECK_THROWS_WITH(sess.run(erased, tf::feed(tf::placeholder<"x", float>(), 1)), contains("int32 [2]"));
    CHECK(sess.run(erased, tf::feed(x, Pair{1, 2})) == Pair{12, 6});
  }
  SECTION("an empty Tensor") { CHECK_THROWS_WITH(sess.run(tf::Tensor<int>()), contains("empty Tensor")); }
  SECTION("a callback that throws") {
    sess.redirect_prints([](std::string_view) { throw std::logic_error("full"); });
    CHECK_THROWS_AS(sess.run(tf::print("text")), std::logic_error);
  }
  CHECK(sess.run(quotient, tf::feed(x, Pair{3, 4})) == Pair{4, 3});
}

TEST_CASE("questions about a graph's type") {
  const auto x = tf::placeholder<"x", float, 2, 1>();
  const auto y = tf::tanh(x) > tf::placeholder<"limit", float, 3>() + x;
  using Y = decltype(y);
  static_assert(std::is_same_v<tf::dtype_of<Y>, bool> && std::is_same_v<tf::shape_of<Y>, tf::Shape<2, 3>>);
  static_assert(tf::placeholders_of<Y>.size() == 2 && tf::placeholders_of<decltype(x)>[0] == "x");
  static_assert(tf::needs_placeholder<Y, "limit"> && !tf::needs_placeholder<decltype(x), "limit">);
  static_assert(tf::holds_op<Y, "tanh"> && !tf::holds_op<Y, "exp">);
  static_assert(tf::holds_op<decltype(std::tuple{x, y}), "greater">);
  STATIC_REQUIRE(tf::placeholders_of<decltype(tf::Tensor(y))>.empty());
}

}  // namespace

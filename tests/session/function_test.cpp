#include <string>
#include <tuple>
#include <typeflow/typeflow.hpp>

#include "support/capture.hpp"
#include "support/catch.hpp"
#include "support/printing_session.hpp"

namespace tf = typeflow;
using support::capture;
using support::marked;

namespace {

using Pair = tf::Array<int, 2>;

TEST_CASE("a function is traced once for each signature") {
  int traces = 0;
  const auto both = tf::function([&](auto x, auto y) {
    ++traces;
    return std::tuple{x - y, y};
  });
  CHECK(both(Pair{5, 7}, Pair{1, 2}) == std::tuple{Pair{4, 5}, Pair{1, 2}});
  CHECK(both(2.5, 1.0) == std::tuple{1.5, 1.0});
  CHECK(both(Pair{0, 0}, Pair{3, 4}) == std::tuple{Pair{-3, -4}, Pair{3, 4}});
  CHECK(traces == 2);
}

TEST_CASE("a function's dropped prints run on every call, in order") {
  const auto noisy = tf::function([](auto x) {
    tf::print("text");
    tf::Print(x, std::tuple{x}, {.message = "once", .first_n = 1});
    tf::print("array", Pair{1, 2});
    tf::print(x + 1);
    return x;
  });
  CHECK(capture([&] { noisy(1); }).err == "text\nonce[1]\narray [1 2]\n2\n");
  CHECK(capture([&] { noisy(5); }).err == "text\narray [1 2]\n6\n");
}

TEST_CASE("a function on nodes joins their graph") {
  const auto inner = tf::function([](auto x) {
    tf::print("inner", x);
    return x * 2;
  });
  const auto outer = tf::function([&](auto x) {
    inner(x);
    return inner(x + 1);
  });
  support::PrintingSession sess;
  CHECK(sess.run(inner(tf::constant(3)) + 1) == 7);
  CHECK(sess.printed() == "inner 3\n");
  CHECK(sess.run(outer(tf::constant(3))) == 8);
  CHECK(sess.printed() == "inner 3\ninner 4\n");
  CHECK(capture([&] { outer(1); }).err == "inner 1\ninner 2\n");
}

TEST_CASE("a function called on Arrays inside another prints on every call") {
  const auto inner = tf::function([](auto x) {
    tf::print("inner", x);
    return x * 2;
  });
  const auto outer = tf::function([&](auto x) { return x + inner(Pair{1, 2}); });
  Pair result;
  CHECK(capture([&] { result = outer(1); }).err == "inner [1 2]\n");
  CHECK(result == Pair{3, 5});
  CHECK(capture([&] { outer(1); }).err == "inner [1 2]\n");
}

TEST_CASE("in a function, a branch's dropped prints run only if it is taken") {
  const auto magnitude = tf::function([](auto x) {
    return tf::cond(
        x < 0,
        [&] {
          tf::print("negative", x);
          return -x;
        },
        [&] {
          tf::print("not negative");
          return x;
        });
  });
  int result = 0;
  CHECK(capture([&] { result = magnitude(-2); }).err == "negative -2\n");
  CHECK(result == 2);
  CHECK(capture([&] { result = magnitude(3); }).err == "not negative\n");
  CHECK(result == 3);

  support::PrintingSession sess;
  CHECK(sess.run(magnitude(tf::constant(-4))) == 4);
  CHECK(sess.printed() == "negative -4\n");
}

TEST_CASE("in a function, a dropped cond still prints") {
  const auto report =
      tf::function([](auto x) { tf::cond(x > 0, [&] { return marked(x, "yes"); }, [&] { return marked(x, "no"); }); });
  CHECK(capture([&] { report(1); }).err == "yes\n");
  CHECK(capture([&] { report(0); }).err == "no\n");
}

TEST_CASE("a function's dropped effects run behind a Tensor too") {
  const auto inner = tf::function([](const tf::Tensor<int>& x) {
    static_cast<void>(tf::print("inner", x + 1));
    return x;
  });
  const auto outer = tf::function([&](const tf::Tensor<int>& x) {
    static_cast<void>(inner(x));
    static_cast<void>(tf::Assert(x > 0, std::tuple{x}));
    return x;
  });
  CHECK(capture([&] { outer(1); }).err == "inner 2\n");
  CHECK_THROWS_WITH(capture([&] { outer(0); }), contains("assertion failed"));

  const auto v = tf::Variable(0);
  const auto sets = tf::function([&](const tf::Tensor<int>& x) { return static_cast<void>(tf::assign(v, x)), x; });
  CHECK_THROWS_WITH(tf::Session().run(sets(tf::constant(1))), contains("behind a Tensor"));
}

TEST_CASE("a function is usable after an error") {
  const auto inverse = tf::function([](auto x) { return tf::floordiv(6, x); });
  CHECK_THROWS_WITH(inverse(0), contains("Integer division by zero"));
  CHECK(inverse(2) == 3);
}

TEST_CASE("a function's argument cannot escape, and a variable cannot hide in it") {
  tf::Tensor<int> leaked;
  tf::function([&](auto x) { return leaked = x + 1; })(1);
  CHECK_THROWS_WITH(tf::Session().run(leaked), contains("escaped"));

  const tf::Tensor<int> hidden = tf::Variable(1);
  CHECK_THROWS_WITH(tf::function([&](auto x) { return x + hidden; })(1), contains("make_callable"));
}

}  // namespace

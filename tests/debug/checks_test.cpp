// What typeflow.hpp itself offers for debugging: names, checks, and prints that hold back.
#include <limits>
#include <string>
#include <tuple>
#include <type_traits>
#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"
#include "support/printing_session.hpp"

namespace tf = typeflow;

namespace {

using Pair = tf::Array<float, 2>;
constexpr float inf = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

TEST_CASE("a name changes no type, and shows in errors with its scopes") {
  const auto x = tf::placeholder<"x", float, 2>();
  STATIC_REQUIRE(std::is_same_v<decltype(tf::named(x * x, "square")), decltype(x * x)>);
  CHECK(tf::named(Pair{1, 2}, "array") == Pair{1, 2});
  CHECK_THROWS_WITH(tf::named(x, ""), contains("not empty"));

  const auto outer = tf::name_scope("outer");
  const auto inside = tf::name_scope("inner", [&] { return tf::named(tf::check_numerics(x, "m"), "checked"); });
  const auto after = tf::check_numerics(x, "m");
  const auto bad = tf::feed(x, Pair{0, inf});
  tf::Session sess;
  CHECK_THROWS_WITH(sess.run(inside, bad), contains("check_numerics \"outer/inner/checked\" ("));
  CHECK_THROWS_WITH(sess.run(after, bad), contains("check_numerics in \"outer/\" ("));

  const auto w = tf::Variable(Pair{1, 2}, {.name = "w"});
  static_cast<void>(tf::named(w, "weights"));
  CHECK(w.name() == "w");
}

TEST_CASE("check_numerics passes finite values, and checks its gradient") {
  const auto x = tf::placeholder<"x", float, 2>();
  const auto y = tf::check_numerics(x, "input");
  const Pair extremes{std::numeric_limits<float>::lowest(), std::numeric_limits<float>::denorm_min()};
  tf::Session sess;
  CHECK(sess.run(y, tf::feed(x, extremes)) == extremes);
  CHECK_THROWS_WITH(sess.run(y, tf::feed(x, Pair{1, -nan})),
                    contains("input : Tensor had NaN values, the first at [1]"));
  CHECK_THROWS_WITH(sess.run(y, tf::feed(x, Pair{-inf, nan})), contains("Inf and NaN values, the first at [0]"));
  CHECK_THROWS_WITH(sess.run(tf::gradients(tf::sqrt(y), x), tf::feed(x, Pair{1, 0})),
                    contains("in the gradient of check_numerics") && contains("input : Tensor had Inf values"));
  CHECK_THROWS_WITH(tf::check_numerics(tf::Array<double, 2, 2>{0, 0, double{inf}, 0}, "now"), contains("at [1,0]"));
  CHECK(tf::check_numerics(tf::Array<double>(1e308), "now") == tf::Array<double>(1e308));
}

TEST_CASE("Assert shows its data when its condition is false") {
  const auto x = tf::placeholder<"x", float, 2>();
  const auto positive = tf::Assert(x > 0, std::tuple{"x is", x}, {.summarize = 1, .name = "positive"});
  tf::Session sess;
  CHECK_NOTHROW(sess.run(positive, tf::feed(x, Pair{1, 2})));
  CHECK_THROWS_WITH(sess.run(positive, tf::feed(x, Pair{1, -2})),
                    contains("Assert \"positive\" (") && contains("assertion failed at [1]: [x is] [1...]"));

  CHECK_NOTHROW(tf::Assert(true, std::tuple{}));
  CHECK_THROWS_WITH(tf::Assert(false, std::tuple{"now", 3}), contains("assertion failed: [now] [3]"));

  const auto guarded = tf::function([](auto a) {
    tf::Assert(a > 0, std::tuple{a});
    return a;
  });
  CHECK_THROWS_WITH(guarded(Pair{-1, 2}), contains("assertion failed at [0]: [-1 2]"));
}

TEST_CASE("every_n counts the runs in which the condition holds, and first_n the lines") {
  const auto n = tf::placeholder<"n", int>();
  const auto printed_over_ten_runs = [&](const tf::Tensor<void>& fetch) {
    support::PrintingSession sess;
    for (int i = 0; i < 10; ++i) sess.run(fetch, tf::feed(n, i));
    return sess.printed();
  };
  const auto print_with = [&](const tf::PrintOptions& options) {
    return printed_over_ten_runs(tf::group(tf::Print(n, std::tuple{n}, options)));
  };
  CHECK(print_with({.every_n = 4}) == "[0]\n[4]\n[8]\n");
  CHECK(print_with({.condition = n > 7}) == "[8]\n[9]\n");
  CHECK(print_with({.first_n = 2, .every_n = 3, .condition = n > 0}) == "[1]\n[4]\n");
  CHECK(print_with({.condition = false}).empty());
  CHECK(printed_over_ten_runs(tf::print({.every_n = 2, .condition = n > 5}, "n is", n)) == "n is 6\nn is 8\n");
  CHECK_THROWS_WITH(print_with({.every_n = 0}), contains("every_n is 0"));
  CHECK_THROWS_WITH(tf::print({.condition = n > 5}, Pair{1, 2}), contains("before its condition"));
}

}  // namespace

/// For session_test.cpp. This file does not include the debugger, so the chain is compiled only fused.
tf::Tensor<double, 3> fused_only_chain(double first) {
  return tf::named(tf::log(tf::constant({first, 1., 2.})), "inner") * 2;
}

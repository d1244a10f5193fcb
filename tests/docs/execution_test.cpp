// The code in docs/execution.md, docs/upto.md and docs/printing.md.
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeflow/typeflow.hpp>
#include <vector>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

TEST_CASE("docs: sessions and feeds") {
  // [run]
  const auto x = tf::placeholder<"x", int, 3>();
  const auto doubled = x * 2;

  tf::Session sess;
  const auto [values, large] = sess.run(doubled, doubled > 2, tf::feed(x, std::vector{1, 2, 3}));
  // [/run]
  CHECK(values == tf::Array<int, 3>{2, 4, 6});
  CHECK(large == tf::Array<bool, 3>{false, true, true});
}

TEST_CASE("docs: variables") {
  tf::Session sess;
  // [variables]
  const auto v = tf::Variable(1, {.name = "count"});
  const auto before = v * 10;
  const auto increment = tf::assign_add(v, 1);
  const auto after = v * 10;

  sess.run(tf::global_variables_initializer());
  const auto results = sess.run(after, increment, before);  // 20, 2, 10
  // [/variables]
  CHECK(results == std::tuple{20, 2, 10});
}

TEST_CASE("docs: questions") {
  // [questions]
  const auto model = tf::tanh(tf::placeholder<"x", float, 2, 3>());
  using Model = decltype(model);
  static_assert(std::is_same_v<tf::dtype_of<Model>, float>);
  static_assert(std::is_same_v<tf::shape_of<Model>, tf::Shape<2, 3>>);
  static_assert(tf::placeholders_of<Model>.size() == 1 && tf::needs_placeholder<Model, "x">);
  static_assert(tf::holds_op<Model, "tanh"> && !tf::holds_op<Model, "Print">);
  // [/questions]
}

TEST_CASE("docs: redirecting prints") {
  tf::Session sess;
  // [redirect]
  std::string log;
  sess.redirect_prints([&](std::string_view text) { log += text; });
  sess.run(tf::print("x:", tf::constant({1, 2})));
  // [/redirect]
  CHECK(log == "x: [1 2]\n");
}

TEST_CASE("docs: upto") {
  tf::Session sess;
  // [upto]
  const auto x = tf::placeholder<"x", float, tf::upto<64>, 2>();
  const auto centre = sess.make_callable(x - tf::reduce_mean<0>(x), x);

  const std::vector<float> points{1, 10, 2, 20, 6, 30};
  const auto& three = centre(points);  // three.rows() == 3, three.size() == 6, three(2, 0) == 3
  const float mean = sess.run(tf::reduce_mean(x), tf::feed(x, std::span(points).first(2)));  // 5.5
  // [/upto]
  std::ostringstream text;
  text << three;
  CHECK(text.str() == "[[-2 -10]\n [-1 0]\n [3 10]]");
  CHECK(mean == 5.5f);
}

}  // namespace

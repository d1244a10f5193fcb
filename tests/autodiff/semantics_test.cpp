// What a gradient is taken with respect to, what it runs, and when it is refused.
#include <cmath>
#include <string_view>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <utility>

#include "support/catch.hpp"
#include "support/printing_session.hpp"
#include "support/tutorial_case.hpp"

namespace tf = typeflow;

namespace semantics_test {

struct Twice : tf::ElementwiseOp {
  static constexpr std::string_view name = "twice";
  static auto apply(auto x) { return x + x; }
};

struct Scale : tf::ElementwiseOp {
  static constexpr std::string_view name = "scale";
  static auto apply(auto x, auto factor) { return x * factor; }
  static auto pullback(auto grad, auto /*out*/, auto /*x*/, auto factor) {
    return std::tuple{grad * factor, tf::NoGradient{}};
  }
};

}  // namespace semantics_test

namespace {

using support::marked;
using Number = tf::Tensor<double>;

constexpr tf::GradientOptions zero_if_unconnected{.unconnected_gradients = tf::UnconnectedGradients::ZERO};

auto scale(const auto& x, double factor) { return x * factor; }

/// The error names the variable "w", the cause and the remedy.
void check_refused(const auto& differentiate, const char* cause, const char* remedy) {
  CHECK_THROWS_WITH((void)differentiate(), contains("\"w\"") && contains(cause) && contains(remedy));
}

/// Two variables of one type, and a Session that has them.
struct Weights : support::PrintingSession {
  Weights() { run(tf::variables_initializer(std::tuple{v, w})); }
  double value(const Number& node) { return run(node); }

  tf::Variable<double> v{3., {.name = "v"}};
  tf::Variable<double> w{5., {.name = "w"}};
};

TEST_CASE_METHOD(Weights, "nodes of one type have their own gradients") {
  const auto [dv, dw] = tf::gradients(v * v * w, std::tuple{v, w});
  CHECK(value(dv) == 30);
  CHECK(value(dw) == 9);

  const auto h = v * w;
  CHECK(value(tf::gradients(scale(h, 2) + scale(h, 3), v)) == 25);
  CHECK(value(tf::gradients(scale(h, 2) + scale(w * w, 3), v)) == 10);

  const auto heads = [&]<int... I>(std::integer_sequence<int, I...>) {
    return tf::add_n(std::tuple{scale(h, I)...});
  }(std::make_integer_sequence<int, 16>{});
  CHECK(value(tf::gradients(heads, v)) == 5 * 120);
}

TEST_CASE_METHOD(Weights, "a gradient is taken with respect to any node") {
  const auto first = scale(v, 2);
  const auto second = scale(w, 2);
  const auto y = first * first + second;
  const auto [d_first, d_second, dv, dy] = tf::gradients(y, std::tuple{first, second, v, y});
  CHECK(run(d_first, d_second, dv, dy) == std::tuple{12., 1., 24., 1.});
  CHECK(run(dv, tf::feed(first, 10.)) == 40);

  const Number erased = first;
  CHECK(value(tf::gradients(erased * w, erased)) == 5);
  CHECK(value(tf::gradients(erased * w, w)) == 6);

  // Placeholders of one name are one input.
  const auto input = [] { return tf::placeholder<"x", double>(); };
  CHECK(run(tf::gradients(input() * input(), input()), tf::feed(input(), 4.)) == 8);
  const auto optional = tf::placeholder_with_default<"x">(1.);
  const Number both = tf::gradients(optional * tf::placeholder_with_default<"x">(v) * input(), optional);
  CHECK(run(both, tf::feed(input(), 4.)) == 48);
}

TEST_CASE_METHOD(Weights, "several targets add up, each with its weight") {
  CHECK(value(tf::gradients(std::tuple{v * w, v}, v, std::tuple{2., 100.})) == 110);
  CHECK(value(tf::gradients(tf::cast<float>(v) * 2, v)) == 2);
}

TEST_CASE("a gradient is linear in the graph, though its paths double at each level") {
  constexpr double start = -0.25;
  double y = start;
  double slope = 1;
  for (int level = 0; level < 30; ++level) {
    slope *= 2 * y + 1;
    y = y * y + y;
  }
  const auto x = tf::constant(start);
  const auto deep = tf::repeat<30>(x, [](const auto& h) { return h * h + h; });
  CHECK(tf::Session().run(Number(tf::gradients(deep, x)))() == Approx(slope).epsilon(1e-12));
}

TEST_CASE("a gradient passes 100 residual steps") {
  constexpr double start = 0.5;
  double y = start;
  double slope = 1;
  for (int step = 0; step < 100; ++step) {
    slope *= 1 + 0.01 * (1 - std::tanh(y) * std::tanh(y));
    y += 0.01 * std::tanh(y);
  }
  const auto x = tf::constant(start);
  const auto deep = tf::repeat<100>(x, [](const auto& h) { return h + 0.01 * tf::tanh(h); });
  CHECK(tf::Session().run(Number(tf::gradients(deep, x)))() == Approx(slope).epsilon(1e-12));
}

TEST_CASE("tutorial: a straight-through round") {
  const auto x = tf::constant({0.25f, 1.5f, 2.75f});
  const auto check = [&](const auto& y) {
    const auto [rounded, slope] = tf::Session().run(tf::Tensor(y), tf::Tensor(tf::gradients(y, x)));
    recorded::check_fetched(recorded::tutorial_case("straight_through_round"), rounded, slope);
  };
  check(x + tf::stop_gradient(tf::round(x) - x));
  check(tf::custom_gradient([](auto in) { return std::pair{tf::round(in), [](auto dy) { return dy; }}; })(x));
}

TEST_CASE_METHOD(Weights, "a gradient can be differentiated again") {
  const auto first = tf::gradients(v * v * v * w, v);
  const auto second = tf::gradients(first, v);
  CHECK(value(second) == 90);
  CHECK(value(tf::gradients(first, w)) == 27);
  CHECK(value(tf::gradients(second, v)) == 30);
}

TEST_CASE_METHOD(Weights, "a Print fires for a gradient only if its value is needed, and then once") {
  const auto inner = marked(v * w, "inner");
  const auto loss = marked(inner * inner, "loss");
  const auto dv = tf::gradients(loss, v);
  CHECK(value(dv) == 150);
  CHECK(printed() == "inner\n");
  CHECK(value(loss + dv) == 375);
  CHECK(printed() == "inner\nloss\n");
}

TEST_CASE_METHOD(Weights, "an unconnected source is an error that says what stopped the gradient") {
  check_refused([&] { return tf::gradients(v * v, std::tuple{v, w}); }, "does not depend on it", "ZERO");
  check_refused([&] { return tf::gradients(v * tf::stop_gradient(w), w); }, "stopped by stop_gradient", "ZERO");
  check_refused([&] { return tf::gradients(tf::cast<double>(tf::cast<int>(w)), w); }, "stopped by cast", "ZERO");
  check_refused([&] { return tf::gradients(tf::assign(v, w), w); }, "stopped by assign", "ZERO");
  check_refused([&] { return tf::gradients(tf::Print(v, std::tuple{w}), w); }, "stopped by Print", "ZERO");
  CHECK(value(tf::gradients(v * v, w, zero_if_unconnected)) == 0);
  CHECK(value(tf::gradients(w * tf::stop_gradient(w), w)) == 5);
}

TEST_CASE_METHOD(Weights, "a path that cannot be differentiated is an error, even beside one that can") {
  const Number erased = w * w;
  check_refused([&] { return tf::gradients(w * erased, w, zero_if_unconnected); }, "Tensor", "auto");
  CHECK(value(tf::gradients(w * tf::stop_gradient(erased), w)) == 25);

  const auto twice = w * tf::apply<semantics_test::Twice>(w) * v;
  check_refused([&] { return tf::gradients(twice, w); }, "twice", "give its operation a pullback");
  CHECK(value(tf::gradients(twice, v)) == 50);

  const auto scaled = tf::apply<semantics_test::Scale>(v, w) + w;
  check_refused([&] { return tf::gradients(scaled, w); }, "scale", "NoGradient");
  CHECK(value(tf::gradients(scaled, v)) == 5);

  const auto custom = tf::custom_gradient([](auto x, auto factor) {
    return std::pair{x * factor, [=](auto dy) { return std::tuple{dy * factor, tf::NoGradient{}}; }};
  })(v, w);
  check_refused([&] { return tf::gradients(custom, w); }, "custom_gradient", "NoGradient");
  const auto dv = tf::gradients(custom * w, v);
  CHECK(value(dv) == 25);
  CHECK(value(tf::gradients(dv, w)) == 10);

  const auto capturing =
      tf::custom_gradient([k = w * 1](auto x) { return std::pair{x * k, [=](auto dy) { return dy * k; }}; })(v);
  check_refused([&] { return tf::gradients(capturing + w, w); }, "custom_gradient", "pass that as an argument");
  CHECK(value(tf::gradients(capturing, v)) == 5);
}

TEST_CASE_METHOD(Weights, "what was tied to a result runs with any gradient through it") {
  const auto tied = tf::control_dependencies(marked(v, "tied"), [&] { return v * w; });
  CHECK(value(tf::gradients(tied, w)) == 3);
  CHECK(printed() == "tied\n");
  CHECK_THROWS_WITH(value(tf::gradients(tf::check_numerics(w + tf::log(-v), "loss"), w)), contains("loss"));
}

TEST_CASE_METHOD(Weights, "jvp gives the slope along a direction") {
  const auto [product, sum] = tf::jvp(std::tuple{v * w, v + w}, std::tuple{v, w}, std::tuple{1., 10.});
  CHECK(value(product) == 35);
  CHECK(value(sum) == 11);
}

TEST_CASE_METHOD(Weights, "jvp passes through a custom gradient that clips") {
  const auto clip_gradient = tf::custom_gradient(
      [](auto x) { return std::pair{x, [](auto dy) { return tf::clip_by_value(dy, -0.5, 0.5); }}; });
  CHECK(value(tf::jvp(clip_gradient(v) * w, v, 2.)) == 10);
}

TEST_CASE_METHOD(Weights, "what is tied to a result inside a custom gradient runs with its gradient") {
  const auto counted = tf::custom_gradient([&](auto x) {
    const auto count = tf::assign_add(w, 1.);
    return std::pair{tf::control_dependencies(std::tuple{count}, [&] { return x; }), [](auto dy) { return dy; }};
  });
  CHECK(value(tf::gradients(counted(v), v)) == 1);
  CHECK(value(w) == 6);
}

}  // namespace

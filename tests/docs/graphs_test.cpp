// The samples of control-flow.md, gradients.md and adding-an-operation.md.
#include <cstddef>
#include <string_view>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <utility>

#include "support/catch.hpp"

namespace tf = typeflow;

// [elementwise]
struct Hypot : tf::ElementwiseOp {
  static constexpr std::string_view name = "hypot";
  static auto apply(auto x, auto y) { return sqrt(x * x + y * y); }
  static auto pullback(auto grad, auto out, auto x, auto y) { return std::tuple{grad * x / out, grad * y / out}; }
};
// [/elementwise]

// [custom]
struct Trace : tf::CustomOp {
  static constexpr std::string_view name = "trace";

  template <std::size_t N>
  static tf::Shape<> shape(tf::Shape<N, N>);

  static void compute(auto out, auto x) {
    out() = 0;
    for (std::size_t i = 0; i < x.extent(0); ++i) out() += x(i, i);
  }

  template <class X>
  static auto pullback(auto grad, auto /*out*/, X /*x*/) {
    return grad * tf::eye<tf::dtype_of<X>, tf::shape_of<X>::extents[0]>();
  }
};
// [/custom]

namespace {

TEST_CASE("docs: adding an operation") {
  // [apply]
  const auto x = tf::constant({3.f, 0.f});
  const auto length = tf::apply<Hypot>(x, 4);  // 5, 4
  // [/apply]
  tf::Session sess;
  CHECK(sess.run(length) == tf::Array<float, 2>{5, 4});
  CHECK(sess.run(tf::gradients(length, x)) == tf::Array<float, 2>{0.6f, 0});

  const auto matrix = tf::constant({{1.f, 2.f}, {3.f, 4.f}});
  CHECK(sess.run(tf::apply<Trace>(matrix)) == 5);
  CHECK(sess.run(tf::gradients(tf::apply<Trace>(matrix), matrix)) == tf::Array<float, 2, 2>{1, 0, 0, 1});
}

TEST_CASE("docs: control flow") {
  // [case]
  const auto n = tf::placeholder<"n", int>();
  const auto negated = [&] { return -n; };
  const auto squared = [&] { return n * n; };
  const auto zero = [] { return 0; };

  const auto by_test = tf::case_(std::tuple{std::pair{n < 0, negated}, std::pair{n < 10, squared}}, zero);
  const auto by_index = tf::switch_case(n % 3, std::tuple{negated, squared, zero});
  // [/case]

  // [while_loop]
  const auto goes_on = [&](auto i, auto /*sum*/) { return i < n; };
  const auto body = [](auto i, auto sum) { return std::tuple{i + 1, sum + i}; };
  const auto [count, total] = tf::while_loop(goes_on, body, std::tuple{0, 0});
  // [/while_loop]

  // [scan]
  const auto append = [](auto number, auto digit) { return number * 10 + digit; };
  const auto numbers = tf::scan(append, tf::constant({1, 2, 3}), 0);  // 1, 12, 123
  // [/scan]

  tf::Session sess;
  CHECK(sess.run(by_test, by_index, count, total, tf::feed(n, 4)) == std::tuple{16, 16, 4, 6});
  const std::tuple one_pair{std::pair{n < 0, negated}};
  CHECK(sess.run(tf::case_(one_pair, squared), tf::case_(one_pair), tf::feed(n, -3)) == std::tuple{3, 3});
  CHECK(sess.run(tf::case_(one_pair, squared), tf::feed(n, 3)) == 9);
  CHECK(sess.run(numbers) == tf::Array<int, 3>{1, 12, 123});
}

TEST_CASE("docs: gradients") {
  tf::Session sess;
  // [gradients]
  const auto x = tf::constant({3.f, 0.f});
  const auto w = tf::Variable(2.f);
  const auto y = w * x * x;
  const auto [dx, dw] = tf::gradients(y, std::tuple{x, w});  // {12, 0} and 9
  const auto curvature = tf::gradients(dx, x);               // {4, 4}
  // [/gradients]
  sess.run(tf::variables_initializer(std::tuple{w}));
  CHECK(sess.run(dx, dw, curvature) == std::tuple{tf::Array<float, 2>{12, 0}, 9.f, tf::Array<float, 2>{4, 4}});

  // [custom_gradient]
  const auto round_straight_through = tf::custom_gradient([](auto input) {
    const auto grad_fn = [](auto dy) { return dy; };
    return std::pair{tf::round(input), grad_fn};
  });
  const auto slope = tf::gradients(round_straight_through(x), x);  // {1, 1}
  // [/custom_gradient]
  CHECK(sess.run(slope) == tf::Array<float, 2>{1, 1});
}

}  // namespace

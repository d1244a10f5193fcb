// Gradients through branches and loops.
#include <tuple>
#include <typeflow/typeflow.hpp>

#include "finite_differences.hpp"
#include "support/catch.hpp"
#include "support/printing_session.hpp"

namespace tf = typeflow;

namespace {

using differences::matches_differences;
using differences::sample;
using support::marked;
using Number = tf::Tensor<double>;

/// `step(i, state)` for each `i` below `count`.
auto iterate(const auto& count, const auto& initial, const auto& step) {
  return std::get<1>(tf::while_loop([&](auto i, auto) { return i < count; },
                                    [&](auto i, auto state) { return std::tuple{i + 1, step(i, state)}; },
                                    std::tuple{0, initial}));
}

struct Inputs : support::PrintingSession {
  double at(const Number& node, double x_value, int n_value = 0) {
    return run(node, tf::feed(x, x_value), tf::feed(n, n_value));
  }

  decltype(tf::placeholder<"x", double>()) x = tf::placeholder<"x", double>();
  decltype(tf::placeholder<"n", int>()) n = tf::placeholder<"n", int>();
};

TEST_CASE_METHOD(Inputs, "only the taken branch is differentiated") {
  const auto w = tf::constant(3.);
  const auto y = tf::cond(x > 0, [&] { return marked(tf::sqrt(x), "root") * w; }, [&] { return x * x * x; });
  const auto [dx, dw] = tf::gradients(y, std::tuple{x, w});
  CHECK(at(dx, -2) == 12);
  CHECK(at(dw, -2) == 0);
  CHECK(printed().empty());
  CHECK(at(dx + dw + y, 4) == 0.75 + 2 + 6);
  CHECK(printed() == "root\n");

  const Number second = tf::gradients(dx, x);
  CHECK(at(second, -2) == -12);
  CHECK(at(second, 4) == -0.09375);
}

TEST_CASE_METHOD(Inputs, "a gradient follows switch_case") {
  const auto y = tf::switch_case(n, std::tuple{[&] { return x; }, [&] { return x * x; }, [] { return 1.; }});
  const Number dx = tf::gradients(y, x);
  CHECK(at(dx, 3, 0) == 1);
  CHECK(at(dx, 3, 1) == 6);
  CHECK(at(dx, 3, 2) == 0);
}

TEST_CASE_METHOD(Inputs, "a loop is differentiated through as many iterations as ran, and prints once in each") {
  const auto power = iterate(n, x, [&](auto, auto product) { return marked(product, "step") * x; });
  const Number dx = tf::gradients(power, x);
  CHECK(at(dx, 2, 3) == 32);
  CHECK(printed() == "step\nstep\nstep\n");
  CHECK(at(dx, 2, 0) == 1);
  CHECK(at(dx, 1, 1000) == 1001);

  const auto curvature = tf::gradients(tf::gradients(power, x), x);
  CHECK(at(curvature, 2, 3) == 48);
  CHECK(at(curvature, 2, 0) == 0);
  CHECK(at(tf::gradients(curvature, x), 2, 3) == 48);
}

TEST_CASE_METHOD(Inputs, "the way back sees the values that a variable had, and assigns nothing") {
  const auto factor = tf::Variable(1.);
  run(tf::variables_initializer(std::tuple{factor}));
  const auto y = iterate(n, x, [&](auto, auto product) {
    const auto next = product * factor;
    return next * tf::assign_add(factor, 1);
  });
  CHECK(at(tf::gradients(y, x), 1, 3) == (1 * 2) * (2 * 3) * (3 * 4));
  CHECK(at(factor, 0) == 4);
}

TEST_CASE_METHOD(Inputs, "the way back sees a read as it was, wherever the variable is assigned afterwards") {
  const auto w = tf::Variable(tf::constant({2.}), {.trainable = false});
  const Number reset = tf::squeeze(tf::assign(w, tf::constant({2.})));
  const auto raise = [&] { return tf::assign(w, tf::constant({10.})); };

  const auto before = w.read_value();
  const auto raised = raise();
  const auto outside = iterate(n, x, [&](auto, auto h) { return h * tf::squeeze(before); });
  at(reset, 0);
  CHECK(at(tf::control_dependencies(raised, [&] { return tf::gradients(outside, x); }), 1, 2) == 4);

  const auto raising = tf::custom_gradient([=](auto h) {
    return std::pair{h, [=](auto dy) { return tf::control_dependencies(raise(), [&] { return dy; }); }};
  });
  at(reset, 0);
  CHECK(at(tf::gradients(iterate(n, x, [&](auto, auto h) { return raising(h) * tf::squeeze(w); }), x), 1, 2) == 4);
}

TEST_CASE_METHOD(Inputs, "a gradient function in a loop sees what it captured in that iteration") {
  const auto cube = tf::custom_gradient([](auto h) {
    const auto square = h * h;
    return std::pair{square * h, [=](auto dy) { return dy * (square * 3); }};
  });
  CHECK(at(tf::gradients(iterate(n, x, [&](auto, auto h) { return cube(h + 0); }), x), 2, 2) == 9 * 256);
}

TEST_CASE_METHOD(Inputs, "a gradient may be asked for inside a later branch or loop") {
  const auto y = tf::cond(x > 0, [&] { return x * x * x; }, [&] { return -x; });
  const Number if_wanted = tf::cond(n > 0, [&] { return tf::gradients(y, x); }, [] { return 0.; });
  CHECK(at(if_wanted, 2, 1) == 12);
  CHECK(at(if_wanted, -2, 1) == -1);
  CHECK(at(if_wanted, 2, 0) == 0);
  CHECK(at(iterate(n, x, [&](auto, auto sum) { return sum + tf::gradients(y, x); }), 2, 3) == 38);

  const auto power = iterate(n, x, [&](auto, auto product) { return product * x; });
  CHECK(at(tf::cond(n > 0, [&] { return tf::gradients(power, x); }, [] { return 0.; }), 2, 3) == 32);
  CHECK_THROWS_WITH((void)iterate(n, x, [&](auto, auto sum) { return sum + tf::gradients(power, x); }),
                    contains("differentiated inside a later loop"));

  const auto sometimes = tf::cond(x > 0, [&] { return tf::gradients(power, x); }, [] { return 0.; });
  const Number curvature = tf::gradients(sometimes, x);
  CHECK(at(curvature, 2, 3) == 48);
  CHECK(at(curvature, -2, 3) == 0);

  // A loop that the gradient has no need to enter is no obstacle, and neither is a loop's gradient.
  CHECK(at(iterate(n, x, [&](auto, auto sum) { return sum + tf::gradients(power * sum, sum); }), 2, 3) == 50);
  const auto slope = tf::gradients(power, x);
  CHECK(at(tf::gradients(slope * slope, slope), 2, 3) == 64);
}

TEST_CASE("finite differences: loops and branches, nested") {
  const auto rows = sample<4>();
  const auto weight = sample<>(0.5, 0.9);

  const auto two_states_backwards = [](auto xs, auto w) {
    const auto step = [&](auto state, auto row) {
      const auto [a, b] = state;
      return std::tuple{b * w + row, a * row};
    };
    return std::get<1>(tf::scan(step, xs, std::tuple{w, 1.}, {.reverse = true}));
  };
  CHECK(matches_differences(two_states_backwards, rows, weight));
  const auto slopes_of = [](auto function) {
    return [=](auto xs, auto w) {
      const auto [d_xs, d_w] = tf::gradients(tf::square(function(xs, w)), std::tuple{xs, w});
      return d_xs * d_w;
    };
  };
  CHECK(matches_differences(slopes_of(two_states_backwards), rows, weight));

  const auto loop_in_branch_in_scan = [](auto xs, auto w) {
    const auto step = [&](auto state, auto row) {
      const auto looped = [&] { return iterate(2, state, [&](auto, auto h) { return h * w + row; }); };
      return tf::cond(row > 0, looped, [&] { return state * row; });
    };
    return tf::scan(step, xs);
  };
  CHECK(matches_differences(loop_in_branch_in_scan, rows, weight));
  CHECK(matches_differences(slopes_of(loop_in_branch_in_scan), rows, weight));

  const auto scan_in_loops_of_varying_length = [](auto xs, auto w) {
    const auto smooth = [&](auto, auto h) { return tf::scan([&](auto sum, auto row) { return sum * w + row; }, h, w); };
    return iterate(3, xs, [&](auto i, auto h) { return iterate(i, h, smooth); });
  };
  CHECK(matches_differences(scan_in_loops_of_varying_length, rows, weight));
}

TEST_CASE("a gradient inside a scan is that of one iteration's row") {
  const auto xs = tf::constant({1.f, 2.f, 3.f});
  const auto slopes = tf::scan([&](auto, auto row) { return tf::gradients(row * row, xs); }, xs, tf::zeros<float, 3>());
  const auto [first, second] = tf::Session().run(slopes, tf::gradients(slopes * slopes, xs));
  CHECK(first == tf::Array<float, 3, 3>{2, 0, 0, 0, 4, 0, 0, 0, 6});
  CHECK(second == tf::Array<float, 3>{8, 16, 24});
}

}  // namespace

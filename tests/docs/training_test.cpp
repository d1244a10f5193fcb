// The code in docs/training.md.
#include <tuple>
#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

TEST_CASE("docs: fitting a line") {
  // [minimize]
  const auto x = tf::constant({0.f, 1.f, 2.f});
  const auto y = tf::constant({1.f, 3.f, 5.f});
  const auto w = tf::Variable(0.f, {.name = "w"});
  const auto b = tf::Variable(0.f, {.name = "b"});
  const auto loss = tf::reduce_mean(tf::square(w * x + b - y));
  const auto train = tf::train::AdamOptimizer(0.1f).minimize(loss, std::tuple{w, b});

  tf::Session sess;
  sess.run(tf::global_variables_initializer());  // After minimize, which makes Adam's variables.
  for (int step = 0; step < 300; ++step) sess.run(train);
  // [/minimize]
  CHECK(sess.run(w)() == Approx(2).margin(1e-3));
  CHECK(sess.run(b)() == Approx(1).margin(1e-3));
}

}  // namespace

// A training run goes well, and then its loss is NaN. The debugger finds the operation that made the first one.
#include <iostream>
#include <typeflow/debug.hpp>

namespace tf = typeflow;

int main() {
  // [hunt]
  // Moves two points towards their targets, a quarter of a unit in each step.
  const auto targets = tf::placeholder<"targets", float, 2>();
  const auto points = tf::Variable(tf::Array<float, 2>{0, 0}, {.name = "points"});
  const auto error = tf::named(points - targets, "error");
  const auto distance = tf::named(tf::sqrt(tf::square(error)), "distance");
  const auto loss = tf::reduce_sum(distance);
  const auto train = tf::train::GradientDescentOptimizer(0.25f).minimize(loss, points);

  const auto fit = [&](tf::Session& sess) {
    sess.run(tf::global_variables_initializer());
    for (int step = 0; step < 4; ++step) {
      const auto [value, done] = sess.run(loss, train, tf::feed(targets, tf::Array<float, 2>{4, 0.5f}));
      std::cout << "loss " << value << "\n";
    }
  };

  tf::Session sess;
  fit(sess);

  tf::debug::Session dbg({.stop_on_inf_or_nan = true});
  try {
    fit(dbg);
  } catch (const tf::Error& stopped) {
    std::cout << stopped.what() << "\n";
  }
  // [/hunt]
}

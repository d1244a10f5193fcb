// The options of tf::Print: message, summarize and first_n.
#include <iostream>
#include <tuple>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

int main() {
  // [options]
  tf::Session sess;
  const auto x = tf::constant({2, 3, 4, 5});
  const auto data = std::tuple{x, tf::shape(x), "test", x};

  sess.run(tf::Print(x, data, {.message = "Debug message:", .summarize = 100}));
  sess.run(tf::Print(x, data, {.message = "Debug message:", .summarize = 2}));

  const auto twice = tf::Print(x, std::tuple{x}, {.message = "Only twice:", .first_n = 2});
  for (int run = 0; run < 5; ++run) sess.run(twice);

  // The first argument is passed through, and only the second is printed.
  const auto passed = sess.run(tf::Print(x + 100, std::tuple{"x:", x}));
  std::cout << passed << "\n";
  // [/options]
}

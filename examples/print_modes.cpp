// tf::print in eager mode, in a traced function, and in a graph.
#include <iostream>
#include <tuple>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

int main() {
  std::cout << "Eager mode prints at once:\n";
  // [eager]
  const tf::Array<int, 4> a{2, 3, 4, 5}, b{20, 30, 40, 50};
  tf::print("a + b:", a + b);
  // [/eager]

  std::cout << "A function prints on every call:\n";
  // [function]
  const auto add = tf::function([](auto x, auto y) {
    auto z = x + y;
    tf::print("x:", x, "y:", y, "z:", z);  // Dropped, yet it runs.
    return z;
  });
  const tf::Array<int, 4> sum = add(a, b);
  add(sum, b);
  // [/function]

  std::cout << "A graph prints when the node is fetched, or is a control dependency:\n";
  // [graph]
  tf::Session sess;
  const auto z = tf::constant(a) + tf::constant(b);
  const auto op = tf::print({.output_stream = "stdout", .sep = " = "}, "z", z);

  sess.run(op);                                                                                    // Prints.
  sess.run(z * 3);                                                                                 // Does not.
  const auto tripled = sess.run(tf::control_dependencies(std::tuple{op}, [&] { return z * 3; }));  // Prints.
  // [/graph]
  std::cout << tripled << "\n";
}

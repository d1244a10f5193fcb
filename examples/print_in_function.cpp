// A Print is a node. It fires once in each run that needs it, wherever and however often the C++ around it ran.
#include <iostream>
#include <tuple>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

// [increment]
auto print_and_increment(auto a) { return tf::Print(a, std::tuple{"a_value: ", a}) + 1; }
// [/increment]

int main() {
  tf::Session sess;
  const auto zero = tf::constant(0);

  std::cout << "Three calls build three Prints:\n";
  const auto three = tf::repeat<3>(zero, [](auto a) { return print_and_increment(a); });
  std::cout << sess.run(three) << "\n";

  std::cout << "So does a loop whose length is known only at run time:\n";
  // [loop]
  tf::Tensor<int> count = zero;
  for (int i = 0; i < 3; ++i) count = print_and_increment(count);
  // [/loop]
  std::cout << sess.run(count) << "\n";

  std::cout << "One Print with three uses fires once:\n";
  const auto one = print_and_increment(zero);
  std::cout << sess.run(one + one + one) << "\n";

  std::cout << "A Print that the fetch does not need stays silent:\n";
  const auto two = zero + 2;
  static_assert(tf::holds_op<decltype(one), "Print"> && !tf::holds_op<decltype(two), "Print">);
  std::cout << sess.run(two) << "\n";
}

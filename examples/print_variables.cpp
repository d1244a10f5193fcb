// Print and variables. A Print's result is a plain tensor, so assigning to it does not compile.
#include <iostream>
#include <tuple>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

int main() {
  // [variables]
  const auto v = tf::Variable(tf::constant({0.f}), {.trainable = false, .name = "entcoeff"});
  const auto w = tf::Variable(tf::Print(v, std::tuple{v}, {.message = "initializing w from "}));

  tf::Session sess;
  sess.run(tf::global_variables_initializer());  // The Print fires here, and not when w is read.
  sess.run(tf::assign(w, tf::constant({-1.f})));

  // To watch a variable change, print the assignment.
  const auto doubled = tf::assign(w, w * 2);
  const auto step = tf::Print(doubled, std::tuple{doubled}, {.message = "w is now "});
  for (int i = 0; i < 3; ++i) sess.run(step);
  // [/variables]

  std::cout << v.name() << " is still " << sess.run(v) << "\n";
}

// Why one Print is silent and another is not. Given a path, it also writes the graph there for Graphviz.
#include <fstream>
#include <iostream>
#include <tuple>
#include <typeflow/debug.hpp>

namespace tf = typeflow;

int main(int argc, char** argv) {
  // [explain]
  const auto x = tf::placeholder<"x", float, 4, 8>();
  const auto training = tf::placeholder<"training", bool>();
  const auto w = tf::Variable(tf::ones<float, 8, 8>(), {.name = "w"});

  const auto hidden = tf::name_scope("encoder", [&] {
    const auto product = tf::matmul(x, w);
    return tf::named(tf::tanh(product + 1), "hidden");
  });
  const auto silent = tf::Print(hidden, std::tuple{tf::reduce_max(hidden)}, {.name = "largest"});
  const auto loud = tf::Print(hidden, std::tuple{"training"}, {.name = "banner"});
  const auto penalty = tf::cond(training, [&] { return tf::square(loud); }, [&] { return tf::abs(hidden); });
  const auto loss = tf::named(tf::reduce_mean(penalty), "loss");

  std::cout << tf::debug::explain(loss);
  // [/explain]

  if (argc > 1) std::ofstream(argv[1]) << tf::debug::to_dot(loss);
}

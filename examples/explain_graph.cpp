// Why a Print is silent, what a graph looks like, and where its time goes. Given a folder, it writes the picture and
// the trace there.
#include <fstream>
#include <iostream>
#include <string>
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
    return tf::named(tf::tanh(product * 0.5f + 1), "hidden");
  });
  const auto silent = tf::Print(hidden, std::tuple{tf::reduce_max(hidden)}, {.name = "largest"});
  const auto loud = tf::Print(hidden, std::tuple{"training"}, {.name = "banner"});
  const auto scaled = tf::cond(training, [&] { return loud * 2; }, [&] { return hidden - x; });
  const auto loss = tf::named(tf::reduce_mean(tf::square(scaled)), "loss");

  std::cout << tf::debug::explain(loss);
  // [/explain]

  if (argc < 2) return 0;
  const std::string folder = argv[1];
  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  const tf::Array<float, 4, 8> batch;

  // [dot]
  std::ofstream(folder + "/graph.dot") << tf::debug::to_dot(loss);
  // [/dot]

  // [profile]
  const auto profile = tf::debug::profile(sess, {.runs = 100}, loss, tf::feed(x, batch), tf::feed(training, false));
  std::cout << profile;
  std::ofstream(folder + "/trace.json") << profile.chrome_trace();
  // [/profile]
}

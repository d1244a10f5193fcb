#include <tuple>
#include <typeflow/io.hpp>
#include <typeflow/layers.hpp>

#include "support/catch.hpp"
#include "support/temporary_file.hpp"

namespace tf = typeflow;

namespace {

struct Model {
  BOOST_HANA_DEFINE_STRUCT(Model, (tf::layers::Dense<2, 2>, first), (tf::layers::Dense<2, 2>, second));
};

/// All that one run of a training program has.
struct Program {
  Model model;
  tf::train::AdamOptimizer<float> adam{0.01f};
  tf::Tensor<void> step = adam.minimize(
      tf::reduce_sum(tf::square(model.second(tf::tanh(model.first(tf::constant({{1.f, -2.f}})))) - 3)), model);
  tf::train::Saver saver{std::tuple{model, adam}};
  tf::Session sess;

  auto weights_after(int steps) {
    for (int i = 0; i < steps; ++i) sess.run(step);
    return sess.run(tf::variables_of(model));
  }
};

TEST_CASE("resumed training matches uninterrupted training bit for bit") {
  const support::TemporaryFile checkpoint;
  Program uninterrupted;
  uninterrupted.sess.run(tf::variables_initializer(std::tuple{uninterrupted.model, uninterrupted.adam}));
  const auto halfway = uninterrupted.weights_after(7);
  uninterrupted.saver.save(uninterrupted.sess, checkpoint.path());

  Program resumed;
  resumed.saver.restore(resumed.sess, checkpoint.path());
  const auto last = resumed.weights_after(7);
  CHECK(last == uninterrupted.weights_after(7));
  CHECK(last != halfway);
  CHECK(tf::train::load_variable<float, 2>(checkpoint.path(), "second.bias/Adam_1") != tf::Array<float, 2>{});
}

}  // namespace

// What the number of variables costs to compile: training and saving a model of LAYERS layers, with two variables each.
#include <array>
#include <cstdio>
#include <tuple>
#include <typeflow/io.hpp>
#include <typeflow/layers.hpp>

#ifndef LAYERS
#define LAYERS 1
#endif

namespace tf = typeflow;

namespace {

struct Model {
  BOOST_HANA_DEFINE_STRUCT(Model, (std::array<tf::layers::Dense<8, 8>, LAYERS>, layers));

  auto operator()(const auto& x) const {
    return tf::repeat<LAYERS>(x, [next = layers.begin()](const auto& h) mutable { return tf::tanh((*next++)(h)); });
  }
};

}  // namespace

int main() {
  const Model model;
  const auto loss = tf::reduce_mean(tf::square(model(tf::ones<float, 4, 8>())));
  const tf::train::AdamOptimizer optimizer;
  const auto train = optimizer.minimize(loss, model);

  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  std::printf("%g\n", std::get<0>(sess.run(loss, train))());
  tf::train::Saver(std::tuple{model, optimizer}).save(sess, "model.safetensors");
}

// One step of Adam on a small convolutional classifier. The result that is checked is the loss, after several steps.
#include <tuple>

#include "common.hpp"

namespace {

namespace nn = tf::nn;

template <std::size_t Outputs, std::size_t... Inputs>
struct Layer {
  Layer(bench::Bench& bench, float limit)
      : kernel(uniform_array<Inputs..., Outputs>(bench, limit)), bias(uniform_array<Outputs>(bench, limit)) {}

  auto convolve_and_pool(const auto& x) const {
    const auto convolved = nn::conv2d<nn::strides{1, 1}, nn::same>(x, kernel) + bias;
    return nn::max_pool<nn::window{2, 2}, nn::strides{2, 2}, nn::valid>(nn::relu(convolved));
  }

  tf::Variable<float, Inputs..., Outputs> kernel;
  tf::Variable<float, Outputs> bias;
};

void train(bench::Bench& bench, int threads) {
  constexpr std::size_t batch = 64;
  constexpr std::size_t features = std::size_t{7} * 7 * 64;
  const auto pixels = bench.uniform<batch * 28 * 28>(1);
  tf::Array<int, batch> classes;
  for (std::size_t i = 0; i != batch; ++i) classes[i] = static_cast<int>(i % 10);
  const Layer<32, 3, 3, 1> first(bench, 0.3f);
  const Layer<64, 3, 3, 32> second(bench, 0.05f);
  const Layer<10, features> head(bench, 0.02f);

  const auto x = tf::placeholder<"x", float, batch, 28, 28, 1>();
  const auto y = tf::placeholder<"y", int, batch>();
  const auto hidden = tf::reshape<batch, features>(second.convolve_and_pool(first.convolve_and_pool(x)));
  const auto loss =
      tf::reduce_mean(nn::sparse_softmax_cross_entropy_with_logits(y, tf::matmul(hidden, head.kernel) + head.bias));
  // A low rate keeps the network from learning its one batch, after which the gradients would vanish.
  const tf::train::AdamOptimizer adam(1e-5);
  const auto update =
      adam.minimize(loss, std::tuple{first.kernel, first.bias, second.kernel, second.bias, head.kernel, head.bias});

  tf::Session sess({.threads = threads});
  sess.run(tf::global_variables_initializer());
  const auto step = sess.make_callable(std::tuple{loss, update}, x, y);
  float last_loss = 0;
  bench.measure([&] { last_loss = std::get<0>(step(pixels, classes)); }, {&last_loss, 1});
}

const bool added = bench::add({{"train.cnn", [](bench::Bench& bench) { train(bench, 1); }},
                               {"train.cnn/threads", [](bench::Bench& bench) { train(bench, 2); }}});

}  // namespace

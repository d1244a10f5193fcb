// W7: one step of gradient descent. The result that is checked is the loss, after several steps.
#include <tuple>

#include "common.hpp"

namespace {

template <std::size_t Inputs, std::size_t Outputs>
struct Layer {
  Layer(bench::Bench& bench, float limit)
      : kernel(uniform_array<Inputs, Outputs>(bench, limit)), bias(uniform_array<Outputs>(bench, limit)) {}

  auto operator()(const auto& x) const { return tf::matmul(x, kernel) + bias; }

  tf::Variable<float, Inputs, Outputs> kernel;
  tf::Variable<float, Outputs> bias;
};

void measure_step(bench::Bench& bench, const auto& loss, const auto& first, const auto& second, const auto& x, auto xs,
                  const auto& y, auto ys) {
  const auto variables = std::tuple{first.kernel, first.bias, second.kernel, second.bias};
  const auto train = tf::train::GradientDescentOptimizer(0.01f).minimize(loss, variables);
  tf::Session sess;
  sess.run(tf::variables_initializer(variables));
  const auto step = sess.make_callable(std::tuple{loss, train}, x, y);
  float last_loss = 0;
  bench.measure([&] { last_loss = std::get<0>(step(xs, ys)); }, {&last_loss, 1});
}

void classifier(bench::Bench& bench) {
  constexpr std::size_t batch = 64;
  const auto pixels = bench.uniform<batch * 784>(1);
  const std::span<float, batch * 10> classes(bench.room(batch * 10), batch * 10);
  for (std::size_t i = 0; i != batch; ++i) classes[i * 10 + i % 10] = 1;
  const Layer<784, 128> first(bench, 0.05f);
  const Layer<128, 10> second(bench, 0.2f);

  const auto x = tf::placeholder<"x", float, batch, 784>();
  const auto y = tf::placeholder<"y", float, batch, 10>();
  const auto loss = tf::reduce_mean(tf::nn::softmax_cross_entropy_with_logits(y, second(tf::nn::relu(first(x)))));
  measure_step(bench, loss, first, second, x, pixels, y, classes);
}

void regressor(bench::Bench& bench) {
  constexpr std::size_t batch = 32;
  const auto points = bench.uniform<batch * 2>(1);
  const auto heights = bench.uniform<batch>(1);
  const Layer<2, 16> first(bench, 0.5f);
  const Layer<16, 1> second(bench, 0.5f);

  const auto x = tf::placeholder<"x", float, batch, 2>();
  const auto y = tf::placeholder<"y", float, batch, 1>();
  const auto loss = tf::reduce_mean(tf::square(second(tf::tanh(first(x))) - y));
  measure_step(bench, loss, first, second, x, points, y, heights);
}

const bool added = bench::add({{"W7.mlp", classifier}, {"W7.tiny", regressor}});

}  // namespace

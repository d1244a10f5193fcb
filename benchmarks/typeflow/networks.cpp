// W6 and W9: inference in two multilayer perceptrons and a small convolutional network.
#include "common.hpp"

namespace {

namespace nn = tf::nn;

template <std::size_t Outputs, std::size_t... Inputs>
struct Layer {
  Layer(bench::Bench& bench, float limit)
      : kernel(uniform_array<Inputs..., Outputs>(bench, limit)), bias(uniform_array<Outputs>(bench, limit)) {}

  auto dense(const auto& x) const { return tf::matmul(x, tf::constant(kernel)) + tf::constant(bias); }

  auto convolve_and_pool(const auto& x) const {
    const auto convolved = nn::conv2d<nn::strides{1, 1}, nn::same>(x, tf::constant(kernel)) + tf::constant(bias);
    return nn::max_pool<nn::window{2, 2}, nn::strides{2, 2}, nn::valid>(nn::relu(convolved));
  }

  tf::Array<float, Inputs..., Outputs> kernel;
  tf::Array<float, Outputs> bias;
};

template <std::size_t Batch>
void classifier(bench::Bench& bench) {
  const auto pixels = bench.uniform<Batch * 784>(1);
  const Layer<128, 784> first(bench, 0.05f);
  const Layer<10, 128> second(bench, 0.2f);
  const auto x = tf::placeholder<"x", float, Batch, 784>();
  measure_call(bench, tf::Session().make_callable(nn::softmax(second.dense(nn::relu(first.dense(x)))), x), pixels);
}

template <std::size_t Inputs, std::size_t Hidden, std::size_t Outputs>
void tiny(bench::Bench& bench) {
  const auto input = bench.uniform<Inputs>(1);
  const Layer<Hidden, Inputs> first(bench, 0.5f);
  const Layer<Hidden, Hidden> second(bench, 0.3f);
  const Layer<Outputs, Hidden> third(bench, 0.3f);
  const auto x = tf::placeholder<"x", float, 1, Inputs>();
  const auto y = third.dense(tf::tanh(second.dense(tf::tanh(first.dense(x)))));
  measure_call(bench, tf::Session().make_callable(y, x), input);
}

template <std::size_t Side, std::size_t First, std::size_t Second>
void convolutional(bench::Bench& bench) {
  const auto pixels = bench.uniform<Side * Side>(1);
  const Layer<First, 3, 3, 1> first(bench, 0.5f);
  const Layer<Second, 3, 3, First> second(bench, 0.1f);
  const Layer<10, Side * Side / 16 * Second> third(bench, 0.05f);
  const auto x = tf::placeholder<"x", float, 1, Side, Side, 1>();
  const auto y = third.dense(tf::reshape<1, -1>(second.convolve_and_pool(first.convolve_and_pool(x))));
  measure_call(bench, tf::Session().make_callable(y, x), pixels);
}

const bool added = bench::add({{"W6.b1", classifier<1>},
                               {"W6.b64", classifier<64>},
                               {"W6.tiny", tiny<16, 32, 4>},
                               {"W9", convolutional<28, 16, 32>}}) &&
                   bench::sweep_tiny_networks([]<std::size_t... Sizes> { return tiny<Sizes...>; }) &&
                   bench::sweep_convolutions([]<std::size_t... Sizes> { return convolutional<Sizes...>; });

}  // namespace

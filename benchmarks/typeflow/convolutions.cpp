// Single convolutions with a bias and a relu, padded as PyTorch's networks are.
#include "common.hpp"

namespace {

namespace nn = tf::nn;

template <std::size_t Side, std::size_t Channels, std::size_t Filters, std::size_t Taps, std::size_t Stride>
void convolution(bench::Bench& bench) {
  const auto pixels = bench.uniform<Side * Side * Channels>(1);
  const auto filter = uniform_array<Taps, Taps, Channels, Filters>(bench, 0.1f);
  const auto bias = uniform_array<Filters>(bench, 0.1f);
  const auto x = tf::placeholder<"x", float, 1, Side, Side, Channels>();
  const auto y = nn::conv2d<nn::strides{Stride, Stride}, nn::padding{Taps / 2, Taps / 2}>(x, filter);
  measure_call(bench, tf::Session().make_callable(nn::relu(y + bias), x), pixels);
}

template <std::size_t Side, std::size_t Channels, std::size_t Taps, std::size_t Stride>
void depthwise(bench::Bench& bench) {
  const auto pixels = bench.uniform<Side * Side * Channels>(1);
  const auto filter = uniform_array<Taps, Taps, Channels, 1>(bench, 0.1f);
  const auto bias = uniform_array<Channels>(bench, 0.1f);
  const auto x = tf::placeholder<"x", float, 1, Side, Side, Channels>();
  const auto y = nn::depthwise_conv2d<nn::strides{Stride, Stride}, nn::padding{Taps / 2, Taps / 2}>(x, filter);
  measure_call(bench, tf::Session().make_callable(nn::relu(y + bias), x), pixels);
}

const bool added = bench::sweep_convolution_layers([]<std::size_t... Sizes> { return convolution<Sizes...>; }) &&
                   bench::sweep_depthwise_layers([]<std::size_t... Sizes> { return depthwise<Sizes...>; });

}  // namespace

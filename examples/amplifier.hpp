// The standard WaveNet of guitar amplifier plug-ins. One graph takes every block of up to 256 samples.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <tuple>
#include <typeflow/layers.hpp>

namespace tf = typeflow;
namespace layers = tf::layers;

// [layer]
template <std::size_t Channels, std::size_t Dilation>
struct Layer {
  using Conv = layers::Conv1D<Channels, Channels, 3, tf::nn::causal, 1, Dilation>;
  BOOST_HANA_DEFINE_STRUCT(Layer, (Conv, conv), (layers::StreamState<Conv>, past),
                           (layers::WithoutBias<layers::Dense<1, Channels>>, mix),
                           (layers::Dense<Channels, Channels>, out));

  auto operator()(const auto& state, const auto& signal) const {
    const auto& [x, head] = state;
    const auto z = tf::tanh(past.process(conv, x) + mix(signal));
    return std::tuple{x + out(z), head + z};
  }
};
// [/layer]

template <std::size_t Inputs, std::size_t Channels, class Exit>
struct Stack {
  template <std::size_t... Dilations>
  using Layers = std::tuple<Layer<Channels, Dilations>...>;
  BOOST_HANA_DEFINE_STRUCT(Stack, (layers::WithoutBias<layers::Dense<Inputs, Channels>>, entry),
                           (Layers<1, 2, 4, 8, 16, 32, 64, 128, 256, 512>, body), (Exit, exit));

  auto operator()(const auto& state, const auto& signal) const {
    const auto [x, head] = tf::sequential(body, std::tuple{entry(std::get<0>(state)), std::get<1>(state)}, signal);
    return std::tuple{x, exit(head)};
  }
};

struct WaveNet {
  BOOST_HANA_DEFINE_STRUCT(WaveNet, (Stack<1, 16, layers::WithoutBias<layers::Dense<16, 8>>>, first),
                           (Stack<16, 8, layers::Dense<8, 1>>, second));
};

// [amplifier]
/// `process(in, out, n)` for one channel, with the weights that `sess` has.
inline auto make_amplifier(tf::Session& sess, const WaveNet& model) {
  const auto signal = tf::placeholder<"signal", float, tf::upto<256>, 1>();
  const auto [x, output] = model.second(model.first(std::tuple{signal, 0.f}, signal), signal);
  return [run = layers::new_channel(sess, model).make_callable(output, signal)](
             const float* in, float* out, std::size_t n) { std::copy_n(run(std::span(in, n)).data(), n, out); };
}
// [/amplifier]

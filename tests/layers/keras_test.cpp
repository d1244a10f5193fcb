// Each layer, with Keras's weights, gives Keras's outputs.
#include <span>
#include <tuple>

#include "keras_case.hpp"

namespace tf = typeflow;
namespace nn = tf::nn;
namespace layers = tf::layers;

namespace {

TEST_CASE("Dense takes any leading axes, with one set of weights") {
  const KerasCase keras("dense");
  const layers::Dense<3, 2> dense;
  const auto x = keras.tensor<float, 2, 4, 3>("x");
  const auto y = keras.tensor<float, 2, 4, 2>("y");
  auto sess = keras.session_for(dense);
  check_close(sess.run(dense(x)), y);
  check_close(sess.run(dense(tf::Tensor<float, 8, 3>(tf::reshape<8, 3>(x)))), tf::reshape<8, 2>(y));
  check_close(sess.run(dense(tf::Array<float, 3>{x[0], x[1], x[2]})), {y[0], y[1]});
}

TEST_CASE("LayerNormalization, in doubles") {
  const KerasCase keras("layer_normalization");
  const layers::LayerNormalization<5, double> norm;
  check_close(keras.session_for(norm).run(norm(keras.tensor<double, 2, 2, 5>("x"))),
              keras.tensor<double, 2, 2, 5>("y"));
}

TEST_CASE("Conv2D") {
  const KerasCase keras("conv2d");
  const layers::Conv2D<2, 3, nn::window{3, 2}, nn::same, nn::strides{2, 1}> conv;
  check_close(keras.session_for(conv).run(conv(keras.tensor<float, 2, 4, 3, 2>("x"))),
              keras.tensor<float, 2, 2, 3, 3>("y"));
}

TEST_CASE("Conv1D") {
  const KerasCase keras("conv1d");
  const layers::Conv1D<2, 3, 2, nn::causal, 1, 2> conv;
  check_close(keras.session_for(conv).run(conv(keras.tensor<float, 2, 5, 2>("x"))), keras.tensor<float, 2, 5, 3>("y"));
}

TEST_CASE("grouped, depthwise and transposed convolutions, and PReLU") {
  const auto check = [](const KerasCase& keras, const auto& layer, const auto& x, const auto& y) {
    check_close(keras.session_for(layer).run(layer(x)), y);
  };
  const KerasCase grouped("grouped"), depthwise("depthwise"), transposed("transposed"), prelu("prelu");
  check(grouped, layers::WithoutBias<layers::Grouped<2, layers::Conv1D<2, 4, 2>>>(),
        grouped.tensor<float, 2, 5, 2>("x"), grouped.tensor<float, 2, 4, 4>("y"));
  check(depthwise, layers::DepthwiseConv2D<2, nn::window{2, 2}, nn::valid, nn::strides{1, 1}, nn::dilations{1, 1}, 2>(),
        depthwise.tensor<float, 2, 4, 3, 2>("x"), depthwise.tensor<float, 2, 3, 2, 4>("y"));
  check(transposed, layers::Conv2DTranspose<2, 3, nn::window{3, 1}, nn::valid, nn::strides{2, 2}>(),
        transposed.tensor<float, 1, 2, 2, 2>("x"), transposed.tensor<float, 1, 5, 4, 3>("y"));
  check(prelu, layers::PReLU<3>(), prelu.tensor<float, 4, 3>("x"), prelu.tensor<float, 4, 3>("y"));
}

TEST_CASE("BatchNormalization moves its averages only in training") {
  const KerasCase keras("batch_normalization");
  layers::BatchNormalization<3> norm;
  norm.epsilon = 1;
  norm.momentum = 0.75;
  auto sess = keras.session_for(norm);
  const auto expected = [&](const char* name) { return keras.tensor<float, 2, 2, 3>(name); };
  const auto is_training = tf::placeholder<"is_training", bool>();
  const auto normalize = sess.make_callable(norm(expected("x"), is_training), is_training);
  check_close<tf::Array<float, 2, 2, 3>>(normalize(false), expected("y"));
  check_close<tf::Array<float, 2, 2, 3>>(normalize(true), expected("in_training"));
  check_close(sess.run(norm(expected("x"))), expected("afterwards"));
  CHECK_FALSE(norm.moving_mean.trainable());
}

TEST_CASE("Bidirectional") {
  const KerasCase keras("bidirectional");
  const layers::Bidirectional<layers::GRUCell<3, 2>> both;
  check_close(keras.session_for(both).run(both(keras.tensor<float, 4, 2, 3>("x"))), keras.tensor<float, 4, 2, 4>("y"));
}

auto states_of(const auto& cell, const KerasCase& keras) {
  const auto step = [&](const auto& state, const auto& x) { return cell(x, state); };
  return tf::scan(step, keras.tensor<float, 4, 2, 3>("x"), cell.template zero_state<2>());
}

TEST_CASE("LSTMCell in a scan") {
  const KerasCase keras("lstm");
  const layers::LSTMCell<3, 2> cell;
  check_close(keras.session_for(cell).run(std::get<0>(states_of(cell, keras))), keras.tensor<float, 4, 2, 2>("y"));
}

TEST_CASE("GRUCell in a scan") {
  const KerasCase keras("gru");
  const layers::GRUCell<3, 2> cell;
  check_close(keras.session_for(cell).run(states_of(cell, keras)), keras.tensor<float, 4, 2, 2>("y"));
}

TEST_CASE("MultiHeadAttention") {
  const KerasCase keras("attention");
  const layers::MultiHeadAttention<4, 2, 3> attention;
  const auto x = keras.tensor<float, 2, 3, 4>("x");
  const auto memory = keras.tensor<float, 2, 5, 4>("memory");
  const auto cross = keras.tensor<float, 2, 3, 4>("cross");
  auto sess = keras.session_for(attention);
  check_close(sess.run(attention(x, memory)), cross);
  check_close(sess.run(attention(x, x, layers::causal_mask<3>())), keras.tensor<float, 2, 3, 4>("causal"));
  check_close(sess.run(attention(x, memory, keras.tensor<bool, 2, 1, 5>("mask"))),
              keras.tensor<float, 2, 3, 4>("masked"));
  const auto some_x = tf::placeholder<"x", float, tf::upto<3>, 3, 4>();
  const auto some_memory = tf::placeholder<"memory", float, tf::upto<3>, 5, 4>();
  const auto keyed = sess.make_callable(attention(some_x, some_memory, -some_memory), some_x, some_memory);
  check_close(tf::Array<float, 2, 3, 4>(keyed(std::span(x.data(), x.size()), std::span(memory.data(), memory.size()))),
              keras.tensor<float, 2, 3, 4>("keyed"));

  // A query that may see nothing takes nothing from the values, which leaves the last bias.
  const auto blind = sess.run(attention(x, memory, -memory, tf::Array<bool, 2, 1, 5>{}));
  check_close(blind, tf::broadcast_to<2, 3, 4>(sess.run(attention.attention_output.bias)));

  const auto first = [](const auto& batch) { return std::get<0>(tf::unstack(batch)); };
  check_close(sess.run(attention(first(x), first(memory))), first(cross));
}

}  // namespace

// The recipes of docs/weights.md, on the files that export_keras.py and export_pytorch.py wrote by them.
#include <cstddef>
#include <string>
#include <tuple>
#include <typeflow/io.hpp>
#include <typeflow/layers.hpp>

#include "support/catch.hpp"

namespace tf = typeflow;
namespace layers = tf::layers;
namespace nn = tf::nn;

namespace {

std::string file(const std::string& name) { return TYPEFLOW_TESTS_DIR "/docs/data/" + name + ".safetensors"; }

template <std::size_t... Extents>
void check_close(const tf::Array<float, Extents...>& ours, const std::string& run, const std::string& name) {
  const auto theirs = tf::train::load_variable<float, Extents...>(file(run), name);
  for (std::size_t i = 0; i != ours.size(); ++i) CHECK(ours[i] == Approx(theirs[i]).margin(2e-5));
}

using Attention = layers::MultiHeadAttention<4, 2>;
using Lstm = layers::LSTMCell<4, 2>;
using Gru = layers::GRUCell<4, 2>;

struct Block {
  BOOST_HANA_DEFINE_STRUCT(Block, (Attention, attention), (layers::Dense<4, 4>, dense));
};
struct Head {
  BOOST_HANA_DEFINE_STRUCT(Head, (layers::Dense<4, 4>, dense), (Lstm, lstm));
};
struct FromKeras {
  BOOST_HANA_DEFINE_STRUCT(FromKeras, (Block, block), (layers::Bidirectional<Gru>, both), (Head, head));
};

TEST_CASE("docs: a nested Keras model") {
  const FromKeras model;
  tf::Session sess;
  tf::train::Saver(model).restore(sess, file("keras"));
  const auto x = tf::constant(tf::train::load_variable<float, 3, 4>(file("keras_run"), "x"));
  const auto rows = model.head.dense(model.both(model.block.dense(model.block.attention(x, x))));
  const auto states = tf::scan(model.head.lstm, rows, Lstm::zero_state<>());
  check_close(tf::gather(sess.run(std::get<0>(states)), 2), "keras_run", "y");
}

// [conv]
using Strided = layers::Conv2D<2, 4, nn::window{3, 3}, nn::padding{1}, nn::strides{2, 2}>;  // stride=2, padding=1
// [/conv]

struct FromPyTorch {
  BOOST_HANA_DEFINE_STRUCT(FromPyTorch, (Strided, conv), (layers::BatchNormalization<4>, norm), (Attention, attention),
                           (Gru, gru), (Lstm, lstm), (layers::Dense<16, 2>, head));
};

TEST_CASE("docs: a PyTorch model") {
  FromPyTorch model;
  model.norm.epsilon = 1e-5;
  tf::Session sess;
  tf::train::Saver(model).restore(sess, file("pytorch"));
  const auto image = tf::train::load_variable<float, 1, 2, 4, 4>(file("pytorch_run"), "image");
  const auto hidden = tf::train::load_variable<bool, 4, 4>(file("pytorch_run"), "hidden");

  const auto features = sess.run(model.norm(model.conv(tf::transpose<0, 2, 3, 1>(image))));
  const auto rows = tf::reshape<4, 4>(features);
  const tf::Array<float, 1, 4> first{rows[0], rows[1], rows[2], rows[3]};
  const tf::Array<float, 1, 2> state{rows[0], rows[1]};
  const auto [head, attended, gru, lstm] =
      sess.run(model.head(tf::reshape<1, 16>(tf::transpose<0, 3, 1, 2>(features))),
               model.attention(rows, rows, tf::logical_not(hidden)), model.gru(first, state),
               std::get<0>(model.lstm(first, std::tuple{state, state})));
  check_close(head, "pytorch_run", "head");
  check_close(attended, "pytorch_run", "attended");
  check_close(gru, "pytorch_run", "gru");
  check_close(lstm, "pytorch_run", "lstm");
}

TEST_CASE("docs: weights that PyTorch tied") {
  const auto head = tf::Variable(tf::Array<float, 2, 3>{}, {.name = "head.weight"});
  tf::Session sess;
  tf::train::Saver(head).restore(sess, file("pytorch_tied"), {.transpose = {{"head.weight", {1, 0}}}});
  CHECK(sess.run(head) == tf::Array<float, 2, 3>{0, 2, 4, 1, 3, 5});
}

// [gru]
template <std::size_t Inputs, std::size_t Units>
struct OldGRUCell {
  BOOST_HANA_DEFINE_STRUCT(OldGRUCell, (layers::Dense<Inputs + Units, 2 * Units>, gates),
                           (layers::Dense<Inputs + Units, Units>, candidate));

  auto operator()(const auto& x, const auto& h) const {
    const auto [reset, update] = tf::split<2, -1>(tf::sigmoid(gates(tf::concat<-1>(x, h))));
    return update * h + (1 - update) * tf::tanh(candidate(tf::concat<-1>(x, reset * h)));
  }
};
// [/gru]

struct FromTensorFlow1 {
  BOOST_HANA_DEFINE_STRUCT(FromTensorFlow1, (Lstm, lstm), (OldGRUCell<4, 2>, gru));
};

TEST_CASE("docs: TensorFlow 1's cells") {
  const FromTensorFlow1 model;
  tf::Session sess;
  tf::train::Saver(model).restore(sess, file("tensorflow_1"), {.allow_extra = true});
  const auto x = tf::train::load_variable<float, 1, 4>(file("tensorflow_1"), "x");
  const auto h = tf::train::load_variable<float, 1, 2>(file("tensorflow_1"), "h");
  const auto c = tf::train::load_variable<float, 1, 2>(file("tensorflow_1"), "c");
  const auto [lstm, gru] = sess.run(std::get<0>(model.lstm(x, std::tuple{h, c})), model.gru(x, h));
  check_close(lstm, "tensorflow_1", "lstm_h");
  check_close(gru, "tensorflow_1", "gru_h");
}

}  // namespace

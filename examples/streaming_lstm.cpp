// An LSTM that was trained in Keras takes the noise out of a signal, one sample at a time and with no allocation.
#include <cstddef>
#include <cstdio>
#include <tuple>
#include <typeflow/io.hpp>
#include <typeflow/layers.hpp>

namespace tf = typeflow;

// [model]
using Cell = tf::layers::LSTMCell<1, 16>;

struct Denoiser {
  BOOST_HANA_DEFINE_STRUCT(Denoiser, (Cell, lstm), (tf::layers::Dense<16, 1>, head));
};
// [/model]

int main() {
  const auto signal = tf::load_npy<float, 64>("data/lstm_signal.npy");
  tf::Array<float, 64> smooth;

  // [stream]
  const Denoiser model;
  const tf::layers::StreamState<Cell> state;
  const auto sample = tf::placeholder<"sample", float, 1>();

  tf::Session sess;
  tf::train::Saver(model).restore(sess, "data/lstm.safetensors");
  sess.run(state.reset());
  const auto output = model.head(state.step(model.lstm, sample));
  const auto step = sess.make_callable(output, sample);

  for (std::size_t t = 0; t != signal.size(); ++t) smooth[t] = step(tf::Array<float, 1>{signal[t]})[0];
  // [/stream]

  // [channel]
  const auto right = tf::layers::new_channel(sess, std::tuple{model, state}).make_callable(output, sample);
  // [/channel]
  const bool starts_afresh = right(tf::Array<float, 1>{signal[0]})[0] == smooth[0];

  for (std::size_t t = 40; t != 46; ++t) std::printf("sample %zu: %5.2f -> %5.2f\n", t, signal[t], smooth[t]);

  const bool agrees =
      starts_afresh && tf::reduce_all(tf::abs(smooth - tf::load_npy<float, 64>("data/lstm_outputs.npy")) < 1e-5)();
  std::puts(agrees ? "All 64 outputs agree with TensorFlow." : "The outputs differ from TensorFlow's.");
  return agrees ? 0 : 1;
}

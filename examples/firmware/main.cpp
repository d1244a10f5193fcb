// Firmware that takes the noise out of a signal and tells its shape, with no heap. Run it with tools/firmware.
//
// The denoiser is a handwritten LSTM, whose checkpoint tools/embed-weights made into a header. The classifier comes
// from tools/import-onnx --weights-header.

// [includes]
#include <typeflow/firmware.hpp>
#include <typeflow/layers.hpp>

#include "DenoiserWeights.hpp"
#include "Waves.hpp"
#include "WavesWeights.hpp"
#include "board.hpp"
// [/includes]

using Cell = tf::layers::LSTMCell<1, 16>;

struct Denoiser {
  BOOST_HANA_DEFINE_STRUCT(Denoiser, (Cell, lstm), (tf::layers::Dense<16, 1>, head));
};

/// Stands for a sensor. It gives a sawtooth that rises, then one that falls, and then nothing.
static void read_sensor(int frame, tf::Array<float, 32, 1>& samples) {
  const float slope = frame == 0 ? 1.f : frame == 1 ? -1.f : 0.f;
  for (int t = 0; t != 32; ++t) samples[t] = slope * (static_cast<float>(t % 8) / 4 - 1);
}

// [main]
int main() {
  tf::set_print_handler(board::write);
  const tf::FixedMemory memory(board::buffer());

  const Denoiser denoiser;
  const tf::layers::StreamState<Cell> state;
  const Waves waves;
  tf::Session sess;
  tf::bind_weights(sess, denoiser, DenoiserWeights::all);
  tf::bind_weights(sess, waves, WavesWeights::all);
  sess.run(state.reset());

  const auto x = tf::placeholder<"x", float, 32, 1>();
  const auto smooth = denoiser.head(state.process(denoiser.lstm, x));
  const auto shown = tf::Print(x, std::tuple{smooth}, {.message = "smoothed: "});
  const auto scores = tf::cond(
      tf::reduce_max(shown) > 0.1f, [&] { return waves(tf::reshape<1, 1, 32>(x)); },
      [] { return tf::zeros<float, 1, 3>(); });
  const auto listen = sess.make_callable(scores, x);

  tf::Array<float, 32, 1> samples;
  for (int frame = 0; frame != 3; ++frame) {
    read_sensor(frame, samples);
    tf::print("sine, rising, falling:", listen(samples));
  }
  board::report("Buffer", memory.needed_bytes());
}
// [/main]

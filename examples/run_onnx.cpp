// Runs a network that was trained in PyTorch, and imported with
//   tools/import-onnx examples/data/waves.onnx --out examples/data
// [program]
#include <cstdio>

#include "data/Waves.hpp"

int main() {
  const Waves model;
  tf::Session sess;
  tf::train::Saver(model).restore(sess, "data/Waves.safetensors");

  tf::Array<float, 1, 1, 32> signal;  // Another shape does not compile, but for the batch size.
  for (int t = 0; t != 32; ++t) signal[t] = static_cast<float>(t % 8) / 4 - 1;
  const auto scores = sess.run(model(signal));
  std::printf("sine %.2f, rising %.2f, falling %.2f\n", scores[0], scores[1], scores[2]);
}
// [/program]

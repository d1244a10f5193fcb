// Plays a signal through amplifier.hpp in blocks of ever other sizes, as an audio host may, and compares with PyTorch.
#include "amplifier.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <typeflow/io.hpp>

int main() {
  constexpr std::size_t length = 2500;
  const auto input = tf::load_npy<float, length>("data/amplifier_input.npy");
  tf::Array<float, length> output;

  const WaveNet model;
  tf::Session sess;
  tf::train::Saver(model).restore(sess, "data/amplifier.safetensors");
  const auto process = make_amplifier(sess, model);

  std::size_t blocks = 0;
  for (std::size_t done = 0; done != length; ++blocks) {
    constexpr std::size_t sizes[] = {1, 64, 0, 63, 256, 16, 3, 199};
    const std::size_t size = std::min(sizes[blocks % 8], length - done);
    process(input.data() + done, output.data() + done, size);
    done += size;
  }

  const bool agrees = tf::reduce_all(tf::abs(output - tf::load_npy<float, length>("data/amplifier_output.npy")) < 1e-5);
  std::printf("%zu samples in %zu blocks %s PyTorch.\n", length, blocks, agrees ? "agree with" : "differ from");
  return agrees ? 0 : 1;
}

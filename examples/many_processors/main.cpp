// Picks SSE2, AVX2 or AVX-512 as it starts, and then distorts a block of samples.
#include <array>
#include <cstddef>
#include <cstdio>

#include "shaper.hpp"

int main() {
  // [choice]
  tf::Session sess;
  const Shaper shape = tf::with_best_variant([&](auto variant) { return make_shaper<variant.value>(sess); });
  // [/choice]

  AudioBlock ramp;
  for (std::size_t i = 0; i != ramp.size(); ++i) ramp[i] = static_cast<float>(i) / 63;
  const AudioBlock shaped = shape(ramp);

  constexpr std::array names{"baseline", "avx2", "avx512"};
  const auto chosen = tf::with_best_variant([](tf::Variant variant) { return static_cast<std::size_t>(variant); });
  std::printf("%s: from %.4f to %.4f\n", names[chosen], shaped[0], shaped[63]);
}

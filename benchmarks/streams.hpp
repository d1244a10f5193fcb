#pragma once

#include <array>
#include <cstddef>
#include <random>
#include <vector>

// What the contenders of the rows `stream.*` share.
namespace bench {

/// The WaveNet plays this many samples in each call.
inline constexpr std::size_t signal_length = 1024;

/// The signal, cut into blocks of `size`, or for 0 into blocks of random sizes up to 256.
inline std::vector<std::size_t> block_sizes(std::size_t size) {
  std::mt19937 engine(1);
  std::vector<std::size_t> sizes;
  for (std::size_t left = signal_length; left != 0; left -= sizes.back()) {
    const std::size_t next = size != 0 ? size : engine() % 256 + 1;
    sizes.push_back(next < left ? next : left);
  }
  return sizes;
}

/// Skip-gram with negative sampling: each word of a batch meets one true neighbour and five random words.
struct Word2vec {
  static constexpr std::size_t words = 50'000;
  static constexpr std::size_t size = 200;
  static constexpr std::size_t batch = 128;
  static constexpr std::size_t samples = 6;
  static constexpr float rate = 0.025f;

  std::array<int, batch> centres{};
  std::array<int, batch * samples> others{};

  /// Enough batches that their rows do not stay in the caches.
  static std::vector<Word2vec> batches() {
    std::mt19937 engine(1);
    std::vector<Word2vec> all(256);
    for (Word2vec& each : all) {
      for (int& word : each.centres) word = static_cast<int>(engine() % words);
      for (int& word : each.others) word = static_cast<int>(engine() % words);
    }
    return all;
  }
};

}  // namespace bench

#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <random>
#include <span>

// Times typeflow and a peer alternately in one process, so that both see the same clock and the same neighbours.
namespace bench {

/// Uniform in [-limit, limit], and the same in every run.
template <class Array>
Array uniform(float limit) {
  static std::mt19937 engine(2024);
  std::uniform_real_distribution<float> distribution(-limit, limit);
  Array values;
  for (float& value : values) value = distribution(engine);
  return values;
}

/// Ends the program unless the two sides computed the same numbers.
inline void check_equal(const char* row, std::span<const float> ours, const float* peers, float tolerance = 2e-5f) {
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (std::abs(ours[i] - peers[i]) <= tolerance * (1 + std::abs(peers[i]))) continue;
    std::fprintf(stderr, "%s: element %zu is %g, but the peer has %g\n", row, i, ours[i], peers[i]);
    std::exit(EXIT_FAILURE);
  }
}

/// The least time of one call, over batches that are long enough to time.
template <class Work>
class Stopwatch {
 public:
  explicit Stopwatch(Work& work) : work_(work) {
    while (time_batch() < shortest_batch) calls_ *= 2;
  }

  /// Returns the seconds spent. The first batch warms the caches after the other side.
  double sample() {
    const double warm_up = time_batch();
    const double seconds = time_batch();
    best_ = std::min(best_, seconds / static_cast<double>(calls_));
    return warm_up + seconds;
  }

  double best() const { return best_; }

 private:
  static constexpr double shortest_batch = 100e-6;

  [[gnu::noinline]] double time_batch() {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t left = calls_; left != 0; --left) {
      work_();
      __asm__ volatile("" ::: "memory");
    }
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  Work& work_;
  std::size_t calls_ = 1;
  double best_ = std::numeric_limits<double>::infinity();
};

/// Prints both times, and our speed as a multiple of the peer's.
void compare(const char* row, auto ours, auto peer, const char* peer_name = "Eigen") {
  Stopwatch our_time(ours);
  Stopwatch peer_time(peer);
  for (double spent = 0; spent < 1.0;) spent += our_time.sample() + peer_time.sample();
  std::printf("%-16s typeflow %11.4f us   %s %11.4f us   %5.2fx\n", row, our_time.best() * 1e6, peer_name,
              peer_time.best() * 1e6, peer_time.best() / our_time.best());
  std::fflush(stdout);
}

}  // namespace bench

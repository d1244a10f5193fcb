#pragma once

#include <cstdint>
#include <ctime>
#include <optional>

#include <typeflow/graph/digest.hpp>
#include <typeflow/system/bare_metal.hpp>
#include <typeflow/system/clock.hpp>

namespace typeflow {
namespace detail_global {

using Seed = std::optional<std::int64_t>;

/// Which sequence of numbers a random node draws.
struct RandomKey {
  detail::Digest digest;
  /// If so, every Session starts at the start of the sequence. If not, each starts somewhere else.
  bool is_seeded = false;

  RandomKey then(std::uint64_t part) const { return {digest.then(part), is_seeded}; }
};

/// Where a node with no seed of its own gets a key.
class [[gnu::visibility("default")]] KeySource {
 public:
  static KeySource& instance() {
    static KeySource source;
    return source;
  }

  void restart(std::uint64_t seed) {
    next_key_ = detail::Digest{}.then(seed).high;
    eager_draws_ = 0;
    is_seeded_ = true;
  }

  RandomKey key_for(Seed seed) {
    if (seed) return {detail::Digest{}.then(static_cast<std::uint64_t>(*seed)), true};
    return {detail::Digest{1, 1}.then(next_key_++), is_seeded_};
  }

  /// Outside a Session nothing belongs to a node, so the process counts all such draws together.
  std::uint64_t count_eager_draw() { return eager_draws_++; }

  /// Another number at each call, and in each process, even in one that `fork` has made.
  std::uint64_t unpredictable() {
    const timespec now = detail::wall_time();
    const detail::Digest time{static_cast<std::uint64_t>(now.tv_sec), static_cast<std::uint64_t>(now.tv_nsec)};
    return time.then(reinterpret_cast<std::uintptr_t>(this)).then(calls_++).high;
  }

 private:
  KeySource() = default;

  Atomic<std::uint64_t> calls_{0};
  Atomic<std::uint64_t> next_key_{unpredictable()};
  Atomic<std::uint64_t> eager_draws_{0};
  Atomic<bool> is_seeded_{false};
};

}  // namespace detail_global

/// Random nodes that are built after this, with no seed of their own, draw the same numbers in every Session and in
/// every run of the program.
inline void set_random_seed(std::int64_t seed) {
  detail::KeySource::instance().restart(static_cast<std::uint64_t>(seed));
}

}  // namespace typeflow

#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>
#include <optional>

#include <typeflow/graph/digest.hpp>

namespace typeflow {
namespace detail_global {

using Seed = std::optional<std::int64_t>;

/// Where a node with no seed of its own gets a key.
class [[gnu::visibility("default")]] KeySource {
 public:
  static KeySource& instance() {
    static KeySource source;
    return source;
  }

  void restart(std::uint64_t seed) { next_ = detail::Digest{}.then(seed).high; }

  detail::Digest key_for(Seed seed) {
    return seed ? detail::Digest{}.then(static_cast<std::uint64_t>(*seed)) : detail::Digest{1, 1}.then(next_++);
  }

 private:
  KeySource() {
    std::timespec now{};
    std::timespec_get(&now, TIME_UTC);
    restart(static_cast<std::uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec) ^
            reinterpret_cast<std::uintptr_t>(this));
  }

  std::atomic<std::uint64_t> next_{0};
};

}  // namespace detail_global

/// Random nodes that are built after this, with no seed of their own, draw the same numbers in every run of the
/// program.
inline void set_random_seed(std::int64_t seed) {
  detail::KeySource::instance().restart(static_cast<std::uint64_t>(seed));
}

}  // namespace typeflow

#pragma once

#include <cstdint>
#include <string_view>

#include <typeflow/system/target.hpp>

namespace typeflow::detail {

/// 128 bits that stand for a graph type, or for a list of serial numbers.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  /// The digest of this one followed by `word`. Each half depends on every bit of both.
  constexpr Digest then(std::uint64_t word) const {
    const std::uint64_t first = scramble(high + word + 0x9e3779b97f4a7c15) ^ low;
    return {scramble(first) + high, first};
  }
  constexpr Digest then(Digest other) const { return then(other.high).then(other.low); }

  friend constexpr bool operator==(Digest a, Digest b) { return a.high == b.high && a.low == b.low; }
  friend constexpr bool operator<(Digest a, Digest b) { return a.high != b.high ? a.high < b.high : a.low < b.low; }

 private:
  /// The finalizer of SplitMix64.
  static constexpr std::uint64_t scramble(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31U);
  }
};

constexpr Digest digest_of(std::string_view text) {
  Digest digest;
  std::uint64_t word = 0;
  for (const char character : text) {
    word = word << 8U | static_cast<unsigned char>(character);
    if (word >> 56U == 0) continue;
    digest = digest.then(word);
    word = 0;
  }
  return digest.then(word);
}

}  // namespace typeflow::detail

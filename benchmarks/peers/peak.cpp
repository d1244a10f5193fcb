// The processor's peak: as many multiply-adds as a square product has, on registers alone.
#include <cstddef>

#include "../bench.hpp"

namespace {

#if defined(__AVX512F__)
constexpr std::size_t lanes = 16;
#elif defined(__AVX__)
constexpr std::size_t lanes = 8;
#else
constexpr std::size_t lanes = 4;
#endif
using Vector [[gnu::vector_size(lanes * sizeof(float))]] = float;

template <std::size_t Side>
void multiply_adds(bench::Bench& bench) {
  constexpr std::size_t chains = 12;
  // Power, and so the clock, depends on the numbers.
  const auto* const numbers = reinterpret_cast<const Vector*>(bench.uniform<Side * Side>(1).data());
  auto* const totals = reinterpret_cast<Vector*>(bench.room(chains * lanes));
  const auto work = [=] {
    const Vector factor = numbers[chains];
    const Vector other = numbers[chains + 1];
    Vector sums[chains];
#pragma GCC unroll 12
    for (std::size_t i = 0; i != chains; ++i) sums[i] = numbers[i];
    for (std::size_t round = 0; round != Side * Side * Side / lanes / chains; ++round) {
#pragma GCC unroll 12
      for (Vector& sum : sums) sum = sum * factor + other;
    }
#pragma GCC unroll 12
    for (std::size_t i = 0; i != chains; ++i) totals[i] = sums[i];
  };
  bench.measure(work, {});
}

const bool added = bench::add({{"peak.256", multiply_adds<256>}, {"peak.1024", multiply_adds<1024>}});

}  // namespace

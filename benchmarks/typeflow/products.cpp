// W5: square matrix products of four sizes, and a row vector times a matrix.
#include "common.hpp"

namespace {

template <std::size_t M, std::size_t K = M, std::size_t N = M, int Threads = 1>
void product(bench::Bench& bench) {
  const auto left = bench.uniform<M * K>(1);
  const auto right = bench.uniform<K * N>(0.5f);
  const auto a = tf::placeholder<"a", float, M, K>();
  const auto b = tf::placeholder<"b", float, K, N>();
  measure_call(bench, tf::Session({.threads = Threads}).make_callable(tf::matmul(a, b), a, b), left, right);
}

const bool added = bench::add({{"W5.16", product<16>},
                               {"W5.64", product<64>},
                               {"W5.256", product<256>},
                               {"W5.1024", product<1024>},
                               {"W5.16/threads", product<16, 16, 16, 2>},
                               {"W5.1024/threads", product<1024, 1024, 1024, 2>},
                               {"peak.256", product<256>},
                               {"peak.1024", product<1024>},
                               {"W5.gemv", product<1, 784, 128>}}) &&
                   bench::sweep_products([]<std::size_t... Sizes> { return product<Sizes...>; });

}  // namespace

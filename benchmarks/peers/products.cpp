// W5 in Eigen, or by direct calls to OpenBLAS.
#include "common.hpp"

#ifdef EIGEN_USE_BLAS
#include <cblas.h>
#endif

namespace {

template <int M, int K = M, int N = M>
void product(bench::Bench& bench) {
  const float* const a = bench.uniform<std::size_t{M} * K>(1).data();
  const float* const b = bench.uniform<std::size_t{K} * N>(0.5f).data();
  const std::span out(bench.room(std::size_t{M} * N), std::size_t{M} * N);
  const auto work = [=] {
#ifdef EIGEN_USE_BLAS
    if constexpr (M == 1) return cblas_sgemv(CblasRowMajor, CblasTrans, K, N, 1, b, N, a, 1, 0, out.data(), 1);
    if constexpr (N == 1) return cblas_sgemv(CblasRowMajor, CblasNoTrans, M, K, 1, a, K, b, 1, 0, out.data(), 1);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, M, N, K, 1, a, K, b, N, 0, out.data(), N);
#else
    multiply<M, K, N>(a, b, out.data());
#endif
  };
  bench.measure(work, out);
}

const bool added = bench::add({{"W5.16", product<16>},
                               {"W5.64", product<64>},
                               {"W5.256", product<256>},
                               {"W5.1024", product<1024>},
                               {"W5.gemv", product<1, 784, 128>}}) &&
                   bench::sweep_products([]<std::size_t... Sizes> { return product<Sizes...>; });

}  // namespace

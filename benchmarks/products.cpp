// W5: square matrix products of four sizes, and a row vector times a matrix.

// Larger packing buffers would come from the heap, and Eigen would pay for their page faults in every call.
#define EIGEN_STACK_ALLOCATION_LIMIT 1048576

#include <Eigen/Core>
#include <cstddef>

#include <typeflow/typeflow.hpp>

#include "harness.hpp"

namespace tf = typeflow;

namespace {

template <int Rows, int Columns>
using View = Eigen::Map<Eigen::Matrix<float, Rows, Columns, Eigen::RowMajor>>;

/// Eigen is fastest with sizes known only at run time, once they are too large to unroll.
template <int M, int K, int N>
void eigen_product(float* a, float* b, float* result) {
  if constexpr (M == 1) {
    View<1, N>(result).noalias() = View<1, K>(a) * View<K, N>(b);
  } else if constexpr (N <= 16) {
    View<M, N>(result).noalias() = View<M, K>(a).lazyProduct(View<K, N>(b));
  } else {
    using Any = View<Eigen::Dynamic, Eigen::Dynamic>;
    Any(result, M, N).noalias() = Any(a, M, K) * Any(b, K, N);
  }
}

template <std::size_t M, std::size_t K = M, std::size_t N = M>
void product(const char* row) {
  auto left = bench::uniform<tf::Array<float, M, K>>(1);
  auto right = bench::uniform<tf::Array<float, K, N>>(0.5f);

  const auto a = tf::placeholder<"a", float, M, K>();
  const auto b = tf::placeholder<"b", float, K, N>();
  const auto call = tf::Session().make_callable(tf::matmul(a, b), a, b);

  tf::Array<float, M, N> out;
  bench::compare(
      row, [&] { call(left, right); }, [&] { eigen_product<M, K, N>(left.data(), right.data(), out.data()); });
  bench::check_equal(row, call(left, right), out.data(), 1e-4f);
}

}  // namespace

int main() {
  product<16>("W5.16");
  product<64>("W5.64");
  product<256>("W5.256");
  product<1024>("W5.1024");
  product<1, 784, 128>("W5.gemv");
}

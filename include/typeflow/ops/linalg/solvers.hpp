#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <tuple>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/core/broadcast.hpp>
#include <typeflow/kernels/factorization.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/linalg/matmul.hpp>
#include <typeflow/ops/linalg/matrices.hpp>
#include <typeflow/ops/linalg/matrix_transpose.hpp>
#include <typeflow/ops/reductions/sum_to.hpp>
#include <typeflow/ops/values/constant.hpp>

namespace typeflow {

template <class Matrix, class RightSide>
struct matrix_solve_needs_NxN_and_NxK;
template <class Matrix, class RightSide>
struct matrix_solve_batch_axes_do_not_broadcast;
template <class Given>
struct cholesky_needs_square_matrices_not;

namespace detail {

/// (...,N,N), (...,N,K) -> (...,N,K). The batch axes broadcast.
struct MatrixSolve : Computed {
  static constexpr auto traits = Traits{.name = "matrix_solve", .is_effect = true};

  template <class T, class A, class U, class B>
  static constexpr auto infer(Spec<T, A>, Spec<U, B>) {
    constexpr Matrices a(dims_of<A>);
    constexpr Matrices b(dims_of<B>);
    constexpr Dims batch = broadcast({a.batch, b.batch});
    return first_refusal(SameDtype<Spec<T, A>, Spec<U, B>>{}, Floats<T>{},
                         Require<(A::rank >= 2 && B::rank >= 2 && a.rows == a.columns && a.rows == b.rows),
                                 matrix_solve_needs_NxN_and_NxK<A, B>>{},
                         Require<(stretches_to(a.batch, batch) && stretches_to(b.batch, batch)),
                                 matrix_solve_batch_axes_do_not_broadcast<A, B>>{},
                         to_spec<T, batch_of_matrices(batch, b.rows, b.columns)>());
  }

  template <class Region>
  struct Solver;
  template <class S, class A, class B>
  struct Solver<Fused<MatrixSolve, S, A, B>> {
    using T = typename S::dtype;
    static constexpr std::size_t n = Matrices(dims_of<typename B::shape>).rows;
    static constexpr std::size_t k = Matrices(dims_of<typename B::shape>).columns;

    static void run([[maybe_unused]] const Arguments& arguments) {
      if constexpr (S::shape::size != 0) {
        T* const matrix = arguments.get<T>(3);
        for (std::size_t i = 0; i != S::shape::size / (n * k); ++i) {
          T* const solution = arguments.get<T>(2) + i * n * k;
          std::copy_n(A::data(arguments) + matrix_for<typename A::shape, typename S::shape>(i), n * n, matrix);
          std::copy_n(B::data(arguments) + matrix_for<typename B::shape, typename S::shape>(i), n * k, solution);
          if (!solve_in_place<simd::Pack<T>, n, k>(matrix, solution)) {
            fail_at(*arguments.origin, {"Input matrix is not invertible (matrix ", Decimal(i),
                                        " of the batch). Adding a small multiple of tf::eye may help."});
          }
        }
      }
    }
  };

  template <class Region>
  static constexpr KernelInfo kernel{
      .run = &Solver<Region>::run,
      .scratch_bytes = Solver<Region>::n * Solver<Region>::n * sizeof(typename Region::dtype)};

  template <class A, class B>
  static auto pullback(const auto& grad, const auto& out, const A& a, const B&) {
    const auto for_b = make<MatrixSolve>(Site{}, matrix_transpose(a), grad);
    return std::tuple{-sum_to<typename A::shape>(matmul<transpose_b>(for_b, out)), sum_to<typename B::shape>(for_b)};
  }
};

/// (...,N,N) -> (...,N,N)
struct Cholesky : Computed {
  static constexpr auto traits = Traits{.name = "cholesky", .is_effect = true};

  template <class T, class S>
  static constexpr auto infer(Spec<T, S> x) {
    constexpr Matrices a(dims_of<S>);
    return first_refusal(Floats<T>{},
                         Require<(S::rank >= 2 && a.rows == a.columns), cholesky_needs_square_matrices_not<S>>{}, x);
  }

  template <class Region>
  static void run(const Arguments& arguments) {
    using T = typename Region::dtype;
    constexpr Matrices a(dims_of<typename Region::shape>);
    constexpr std::size_t n = a.rows;
    constexpr std::size_t count = a.batch.size();
    for (std::size_t i = 0; i != count; ++i) {
      if (!factor_cholesky<simd::Pack<T>, n>(arguments.get<const T>(0) + i * n * n, arguments.get<T>(1) + i * n * n)) {
        fail_at(*arguments.origin, {"Input matrix is not positive definite (matrix ", Decimal(i),
                                    " of the batch). Adding a small multiple of tf::eye may help."});
      }
    }
  }

  template <class Region>
  static constexpr KernelInfo kernel{&run<Region>};

  /// The symmetric part of L^-T M L^-1, where M is the lower triangle of L^T grad with its diagonal halved. As in
  /// TensorFlow, the operand counts as symmetric.
  template <class L>
  static auto pullback(const auto& grad, const L& out, const auto& /*a*/) {
    using T = typename L::dtype;
    constexpr std::size_t n = Matrices(dims_of<typename L::shape>).rows;
    Array<T, n, n> weights;
    for (std::size_t row = 0; row != n; ++row) {
      std::fill_n(weights.data() + row * n, row, T{0.5});
      weights.data()[row * n + row] = T{0.25};
    }
    const auto upper = matrix_transpose(out);
    const auto left = make<MatrixSolve>(Site{}, upper, matmul<transpose_a>(out, grad) * constant(weights));
    const auto half = make<MatrixSolve>(Site{}, upper, matrix_transpose(left));
    return half + matrix_transpose(half);
  }
};

}  // namespace detail

/// The x of `matrix` x = `rhs`, by elimination with partial pivoting. A pivot of exactly zero is an Error.
TYPEFLOW_BINARY_FUNCTION(matrix_solve, detail::MatrixSolve);

/// The lower triangular L with L L^T = x, from the lower triangle of x. It is an Error if x is not positive definite.
TYPEFLOW_UNARY_FUNCTION(cholesky, detail::Cholesky);

}  // namespace typeflow

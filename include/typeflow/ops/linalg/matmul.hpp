#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/make.hpp>
#include <typeflow/building/product.hpp>
#include <typeflow/core/broadcast.hpp>
#include <typeflow/kernels/product.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/linalg/matrices.hpp>
#include <typeflow/ops/linalg/matrix_transpose.hpp>
#include <typeflow/ops/reductions/sum_to.hpp>
#include <typeflow/ops/shapes/reshape.hpp>

namespace typeflow {

template <class A, class B>
struct matmul_needs_MxK_times_KxN;
template <class A, class B>
struct matmul_batch_axes_do_not_broadcast;
/// Marks a shape in those messages.
template <class S>
struct transposed;

namespace detail {

enum class TransposedOperand : std::uint8_t { a, b };

template <bool TransposeA, bool TransposeB>
struct MatMul;

/// The Method of a region with a MatMul at its root.
template <class Region>
class BatchedProduct;

template <bool TransposeA, bool TransposeB, class S, class A, class B>
class BatchedProduct<Fused<MatMul<TransposeA, TransposeB>, S, A, B>> {
  using T = typename S::dtype;
  static constexpr Matrices a{dims_of<typename A::shape>, TransposeA};
  static constexpr Matrices b{dims_of<typename B::shape>, TransposeB};
  static constexpr Matrices result{dims_of<typename S::shape>};
  static constexpr bool a_transposed = TransposeA != Oriented<A>::is_transposed;
  static constexpr bool b_transposed = TransposeB != Oriented<B>::is_transposed;

  /// Matrices that all meet the same right operand are one tall matrix.
  static constexpr bool is_stacked = b.batch.size() == 1 && !a_transposed;
  static constexpr std::size_t products = is_stacked ? 1 : result.batch.size();
  static constexpr std::size_t rows = is_stacked ? a.batch.size() * a.rows : a.rows;
  using Each = MatrixProduct<simd::Pack<T>, ProductShape{rows, a.columns, b.columns, a_transposed, b_transposed}>;

 public:
  static constexpr std::size_t scratch_bytes = Each::scratch_size * sizeof(T);

  static constexpr std::size_t instructions = pieces_of(S::shape::size * a.columns, simd::Pack<T>::lanes);
  static constexpr bool finishes_in_registers = Each::finishes_in_registers;

  static constexpr std::size_t packed_bytes = b.batch.size() == 1 ? Each::packed_size * sizeof(T) : 0;
  static void pack(const Arguments& arguments) { Each::pack_all(arguments.get<const T>(0), arguments.get<T>(1)); }
  static constexpr std::size_t packed_operand = Oriented<B>::leaf::index;

  [[gnu::always_inline]] static void run(const Arguments& arguments, T* output, T* scratch, auto epilogue, auto share) {
    constexpr bool divides_batch = products >= 8 || !is_worth_threads(instructions / products);
    for_each_vector<products, 1>(
        share_if<divides_batch>(share), [&](std::size_t i, auto) __attribute__((always_inline)) {
          Each::run(Oriented<A>::leaf::data(arguments) + matrix_for<typename A::shape, typename S::shape>(i),
                    Oriented<B>::leaf::data(arguments) + matrix_for<typename B::shape, typename S::shape>(i),
                    output + i * rows * b.columns, scratch, from_row(i * rows, epilogue),
                    share_if<!divides_batch>(share), arguments.is_packed);
        });
  }

  /// One element of the result, as a plain sum of `multiply(left, right)`.
  static T sum_terms(const Arguments& arguments, std::size_t index, auto multiply) {
    const std::size_t column = index % b.columns;
    const std::size_t row = index / b.columns % a.rows;
    const std::size_t matrix = index / b.columns / a.rows;
    const T* const left = Oriented<A>::leaf::data(arguments) + matrix_for<typename A::shape, typename S::shape>(matrix);
    const T* const right =
        Oriented<B>::leaf::data(arguments) + matrix_for<typename B::shape, typename S::shape>(matrix);
    T sum = 0;
    for (std::size_t k = 0; k != a.columns; ++k) {
      sum += multiply(left[a_transposed ? k * a.rows + row : row * a.columns + k],
                      right[b_transposed ? column * b.rows + k : k * b.columns + column]);
    }
    return sum;
  }
};

/// (...,M,1) x (...,1,N) sums nothing. It is a product with broadcasting, and fuses as one.
struct OuterProduct : Multiply {
  static constexpr auto traits = Traits{.name = "matmul"};
};

template <bool TransposeA, bool TransposeB, class A, class B>
auto make_product(Site site, const A& a, const B& b) {
  constexpr Matrices left(dims_of<typename A::shape>, TransposeA);
  constexpr Matrices right(dims_of<typename B::shape>, TransposeB);
  // A depth of `upto<1>` may be 0.
  if constexpr (left.columns == 1 && !(B::shape::has_upto && B::shape::rank == 2)) {
    const OnBehalfOf caller(site);
    return make<OuterProduct>(Site{}, reshape_to<decltype(to_shape<batch_of_matrices(left.batch, left.rows, 1)>())>(a),
                              reshape_to<decltype(to_shape<batch_of_matrices(right.batch, 1, right.columns)>())>(b));
  } else {
    return make<MatMul<TransposeA, TransposeB>>(site, a, b);
  }
}

/// (...,M,K) x (...,K,N) -> (...,M,N), after the transpositions. The batch axes broadcast.
template <bool TransposeA, bool TransposeB>
struct MatMul : Product {
  static constexpr auto traits = Traits{.name = "matmul", .fuses = Fusing::transposition, .rows = RowRule::combined};

  template <class T, class A, class U, class B>
  static constexpr auto infer(Spec<T, A>, Spec<U, B>) {
    using ShownA = std::conditional_t<TransposeA, transposed<A>, A>;
    using ShownB = std::conditional_t<TransposeB, transposed<B>, B>;
    constexpr Matrices a(dims_of<A>, TransposeA);
    constexpr Matrices b(dims_of<B>, TransposeB);
    constexpr Dims batch = broadcast({a.batch, b.batch});
    return first_refusal(
        SameDtype<Spec<T, A>, Spec<U, B>>{}, Numbers<T>{},
        Require<(A::rank >= 2 && B::rank >= 2 && a.columns == b.rows), matmul_needs_MxK_times_KxN<ShownA, ShownB>>{},
        Require<(stretches_to(a.batch, batch) && stretches_to(b.batch, batch)),
                matmul_batch_axes_do_not_broadcast<A, B>>{},
        to_spec<T, batch_of_matrices(batch, a.rows, b.columns)>());
  }

  template <class Region>
  using Method = BatchedProduct<Region>;
  template <class Region>
  static auto sum_terms(const Arguments& arguments, std::size_t index, auto multiply) {
    return Method<Region>::sum_terms(arguments, index, multiply);
  }

  template <class A, class B>
  static auto pullback(const auto& grad, const auto& /*out*/, const A& a, const B& b) {
    const auto for_a = [&] {
      if constexpr (TransposeA) return summed_product<typename A::shape, TransposeB, true>(b, grad);
      if constexpr (!TransposeA) return summed_product<typename A::shape, false, !TransposeB>(grad, b);
    };
    const auto for_b = [&] {
      if constexpr (TransposeB) return summed_product<typename B::shape, true, TransposeA>(grad, a);
      if constexpr (!TransposeB) return summed_product<typename B::shape, !TransposeA, false>(a, grad);
    };
    return std::tuple{for_a(), for_b()};
  }

 private:
  /// A product, summed over the batch axes that `To` was broadcast along.
  template <class To, bool TransposeX, bool TransposeY, class X, class Y>
  static auto summed_product(const X& x, const Y& y) {
    constexpr Matrices left(dims_of<typename X::shape>);
    constexpr Matrices right(dims_of<typename Y::shape>);
    if constexpr (To::rank == 2 && TransposeX && !TransposeY && left.batch.rank != 0 && left.batch == right.batch) {
      // The gradient of shared weights: the batch joins the depth, so no product for each matrix is ever stored.
      constexpr std::size_t depth = left.batch.size() * left.rows;
      return make<MatMul<true, false>>(Site{}, reshape_to<Shape<depth, left.columns>>(x),
                                       reshape_to<Shape<depth, right.columns>>(y));
    } else {
      return sum_to<To>(make_product<TransposeX, TransposeY>(Site{}, x, y));
    }
  }
};

template <TransposedOperand... Transposed>
struct MatMulWith {
  static constexpr bool a = ((Transposed == TransposedOperand::a) || ...);
  static constexpr bool b = ((Transposed == TransposedOperand::b) || ...);
  using type = MatMul<a, b>;
};

}  // namespace detail

/// Template arguments of `matmul`, which exchange the last two axes of an operand: `matmul<transpose_b>(q, k)`.
inline constexpr auto transpose_a = detail::TransposedOperand::a;
inline constexpr auto transpose_b = detail::TransposedOperand::b;

/// (...,M,K) x (...,K,N) -> (...,M,N). The batch axes broadcast, and integers wrap.
template <detail::TransposedOperand... Transposed, class A, class B>
  requires detail::accepts<typename detail::MatMulWith<Transposed...>::type, A, B>
auto matmul(const A& a, const B& b, detail::Site site = detail::Site::current()) {
  using With = detail::MatMulWith<Transposed...>;
  return detail::make_product<With::a, With::b>(site, a, b);
}
template <detail::TransposedOperand... Transposed, class A, class B>
auto matmul(const A&, const B&) -> decltype(detail::mistake<typename detail::MatMulWith<Transposed...>::type, A, B>());

}  // namespace typeflow

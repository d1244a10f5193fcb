#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/kernels/matrix_transpose.hpp>
#include <typeflow/ops/linalg/matrices.hpp>

namespace typeflow {

template <class Given>
struct matrix_transpose_needs_two_axes_or_more_not;

namespace detail {

/// A region of transpositions, as the leaf under them and whether they leave it transposed.
template <class Region>
struct Oriented {
  using leaf = Region;
  static constexpr bool is_transposed = false;
};
template <class Op, class S, class Operand>
struct Oriented<Fused<Op, S, Operand>> {
  using leaf = typename Oriented<Operand>::leaf;
  static constexpr bool is_transposed = !Oriented<Operand>::is_transposed;
};

template <class Region>
void matrix_transpose_kernel(const Arguments& arguments) {
  using T = typename Region::dtype;
  using P = simd::Pack<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>>;
  constexpr Matrices result(dims_of<typename Region::shape>);
  constexpr std::size_t rows = result.rows;
  constexpr std::size_t columns = result.columns;
  const T* const source = arguments.get<const T>(0);
  T* const target = arguments.get<T>(1);
  if constexpr (!Oriented<Region>::is_transposed || rows <= 1 || columns <= 1) {
    std::copy_n(source, Region::shape::size, target);
  } else {
    for (std::size_t start = 0; start != Region::shape::size; start += rows * columns)
      transpose_matrix<P, columns, rows>(source + start, rows, target + start, columns);
  }
}

/// (...,M,N) -> (...,N,M). A product reads its operand the other way instead, so there it costs nothing.
struct MatrixTranspose : Computed {
  static constexpr auto traits = Traits{.name = "matrix_transpose",
                                        .cost = 0,
                                        .fuses_as = Fusing::transposition,
                                        .fuses = Fusing::transposition,
                                        .rows = RowRule::independent};

  template <class T, class S>
  static constexpr auto infer(Spec<T, S>) {
    constexpr Matrices x(dims_of<S>);
    return first_refusal(AnyDtype<T>{}, Require<(S::rank >= 2), matrix_transpose_needs_two_axes_or_more_not<S>>{},
                         to_spec<T, batch_of_matrices(x.batch, x.columns, x.rows)>());
  }

  template <class Region>
  static constexpr KernelInfo kernel{&matrix_transpose_kernel<Region>};

  template <class Grad>
  static auto pullback(const Grad& grad, const auto& /*out*/, const auto& /*x*/) {
    return make<MatrixTranspose>(Site{}, grad);
  }
};

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(matrix_transpose, detail::MatrixTranspose);

}  // namespace typeflow

#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/make.hpp>
#include <typeflow/kernels/mending.hpp>
#include <typeflow/ops/convolution/primitives.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/elementwise/division.hpp>
#include <typeflow/ops/linalg/matmul.hpp>

// A gradient of exactly zero stays zero, whatever slope it meets.
//
// In `where(x > 0, sqrt(x), 0)`, a negative x sends sqrt a gradient of zero, and the slope there is NaN. Their product
// would be NaN, though that side plays no part in the result. A pullback is linear in its gradient, so the two can only
// meet in a product or a quotient. Pullbacks are written with the ordinary ones, and pullback_call.hpp exchanges each
// that has a gradient as an operand for its twin here.
namespace typeflow::detail {

/// A product in which a zero wins, if it is on a side that is marked.
template <class Op, bool First, bool Second>
struct ZeroWins : Elementwise<Floats> {
  static constexpr Traits traits = Op::traits;

  template <class P>
  static auto apply(P x, P y) {
    return Multiply::apply(Second ? simd::select(y == 0, P(0), x) : x, First ? simd::select(x == 0, P(0), y) : y);
  }

  /// The slope with respect to a zero gradient is still the slope that it met, and so may be infinite. In a second
  /// derivative that travels back to the factor that made the zero, such as a mask. So there, either zero wins.
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& y) {
    using Either = ZeroWins<Op, true, true>;
    return std::tuple{make<Either>(Site{}, grad, y), make<Either>(Site{}, grad, x)};
  }
};

/// A quotient that is zero wherever its dividend is.
struct ZeroOverAnything : Elementwise<Floats> {
  static constexpr Traits traits = TrueDiv::traits;

  template <class P>
  static auto apply(P x, P y) {
    return x / simd::select(x == 0, P(1), y);
  }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/, const auto& y) {
    return std::tuple{grad / y,
                      make<ZeroWins<Multiply, true, true>>(Site{}, -grad, make<ZeroOverAnything>(Site{}, out, y))};
  }
};

template <class Op, class Other, class S, class... Operands>
Fused<Op, S, Operands...> with_root(Fused<Other, S, Operands...>);

/// Mends a `Region` whose root sums products of its two operands, once `Op` has computed it. `Op::sum_terms` takes one
/// of those sums again.
template <class Op, bool First, bool Second, class Region, class T>
[[gnu::always_inline]] inline void leave_out_zero_terms(const Arguments& arguments, T* sums, auto share) {
  using Slopes = typename Oriented<RegionOperand<Region, First ? 1 : 0>>::leaf;
  constexpr std::size_t slopes = First && Second ? SIZE_MAX : Slopes::shape::size;
  mend_sums<Region::shape::size, slopes>(sums, Slopes::data(arguments), share, [&arguments](std::size_t index) {
    return Op::template sum_terms<Region>(
        arguments, index, [](T x, T y) { return (First && x == 0) || (Second && y == 0) ? T{0} : x * y; });
  });
}

template <class Op, bool First, bool Second>
struct MatMulOfGradient : Op {
  template <class Region, class Ordinary = decltype(detail::with_root<Op>(Region{}))>
  struct Method : MethodOf<Ordinary> {
    /// An epilogue has to wait for the mended sums, and mending reads the operands in their own layout.
    static constexpr bool finishes_in_registers = false;
    static constexpr std::size_t packed_bytes = 0;

    [[gnu::always_inline]] static void run(const Arguments& arguments, auto* output, auto* scratch, NoEpilogue none,
                                           auto share) {
      MethodOf<Ordinary>::run(arguments, output, scratch, none, share);
      leave_out_zero_terms<Op, First, Second, Ordinary>(arguments, output, share);
    }
  };
};

template <class Op, bool First, bool Second>
struct CorrelationOfGradient : Op {
  template <std::size_t Rows>
  using with_rows = CorrelationOfGradient<typename OpWithRows<Op, Rows>::type, First, Second>;

  template <class Region>
  static void run(const Arguments& arguments) {
    Op::template run<Region>(arguments);
    leave_out_zero_terms<Op, First, Second, Region>(arguments, arguments.get<typename Region::dtype>(2),
                                                    share_if<ordinary<Region>.is_divisible>(arguments.share));
  }
  template <class Region>
  static constexpr KernelInfo ordinary = Op::template kernel<Region>;
  template <class Region>
  static constexpr KernelInfo kernel{&run<Region>, ordinary<Region>.scratch_bytes, ordinary<Region>.is_divisible};
};

/// What a pullback means by `Op`, when the operands that are marked come from its gradient. At least one does.
template <class Op, bool... IsGradient>
struct OnGradient : std::type_identity<Op> {};

template <bool First, bool Second>
struct OnGradient<Multiply, First, Second> : std::type_identity<ZeroWins<Multiply, First, Second>> {};
template <bool First, bool Second>
struct OnGradient<OuterProduct, First, Second> : std::type_identity<ZeroWins<OuterProduct, First, Second>> {};
template <>
struct OnGradient<TrueDiv, true, false> : std::type_identity<ZeroOverAnything> {};
template <bool TransposeA, bool TransposeB, bool First, bool Second>
struct OnGradient<MatMul<TransposeA, TransposeB>, First, Second>
    : std::type_identity<MatMulOfGradient<MatMul<TransposeA, TransposeB>, First, Second>> {};
template <class Kind, bool First, bool Second>
struct OnGradient<FilterGradient<Kind>, First, Second>
    : std::type_identity<CorrelationOfGradient<FilterGradient<Kind>, First, Second>> {};

}  // namespace typeflow::detail

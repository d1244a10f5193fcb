#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/reduction_loops.hpp>

namespace typeflow::detail {

/// The bits of a running total's second operand.
inline constexpr std::int32_t cumulate_exclusive = 1;
inline constexpr std::int32_t cumulate_reverse = 2;

/// A running total that combines each term with the total so far.
template <class R, class P>
struct PlainTotal {
  P total = identity_pack<R, P>();

  [[gnu::always_inline]] P value() const { return total; }
  [[gnu::always_inline]] void take(P term, std::size_t /*step*/) { total = R::combine(total, term); }
};

/// A running sum whose error does not grow with its length. Terms are added to a small part, which joins the large part
/// after each block. What that addition rounds away starts the next small part.
template <class P>
class CompensatedSum {
 public:
  [[gnu::always_inline]] P value() const { return large_ + small_; }

  [[gnu::always_inline]] void take(P term, std::size_t step) {
    small_ += term;
    if (step % summation_block != summation_block - 1) return;
    // Knuth's two-sum gives the rounding error exactly. An infinite sum has none.
    const P sum = value();
    const auto if_finite = [is_finite = simd::is_finite(sum)](P x) { return simd::select(is_finite, x, 0); };
    const P before = if_finite(std::exchange(large_, sum));
    const P taken = if_finite(sum) - before;
    small_ = (before - (if_finite(sum) - taken)) + (if_finite(small_) - taken);
  }

 private:
  P large_ = 0;
  P small_ = 0;
};

/// Running totals along `Axis`. `Flipped` reverses the direction asked for.
template <class R, std::size_t Axis, bool Flipped, class Region>
[[gnu::flatten]] void cumulative_kernel([[maybe_unused]] const Arguments& arguments) {
  using S = typename Region::shape;
  using T = typename Region::dtype;
  using P = simd::Pack<T>;
  if constexpr (S::size != 0) {
    constexpr std::size_t length = S::extents[Axis];
    constexpr std::size_t width = dims_of<S>.stride(Axis);
    constexpr bool would_drift = R::drifts && std::floating_point<T> && length > summation_block;
    const T* const input = arguments.get<const T>(0);
    const std::int32_t mode = *arguments.get<const std::int32_t>(1);
    const bool is_exclusive = (mode & cumulate_exclusive) != 0;
    const bool is_reversed = ((mode & cumulate_reverse) != 0) != Flipped;
    T* const output = arguments.get<T>(2);

    for (std::size_t start = 0; start != S::size; start += length * width) {
      for_each_vector<width, P::lanes>([=]<std::size_t Count>(std::size_t column, Lanes<Count>) {
        std::conditional_t<would_drift, CompensatedSum<P>, PlainTotal<R, P>> total;
        for (std::size_t step = 0; step != length; ++step) {
          const std::size_t at = start + (is_reversed ? length - 1 - step : step) * width + column;
          const P before = total.value();
          total.take(simd::load<Count>(input + at), step);
          simd::store<Count>(output + at, is_exclusive ? before : total.value());
        }
      });
    }
  }
}

}  // namespace typeflow::detail

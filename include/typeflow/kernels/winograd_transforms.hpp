#pragma once

#include <array>
#include <cstddef>

#include <typeflow/simd/simd.hpp>

// Winograd's method along one axis. It takes the filter for a polynomial, and evaluates that at as many points as a
// patch has pixels. One product at each point then gives all the outputs whose windows lie in the patch.
//
// With four points, the two outputs of the filter (a, b, c) over the pixels (p, q, r, s) are m0 + m1 + m2 and
// m1 - m2 + m3, where
//
//   m = (p - r, r + q, r - q, s - q) * (a, (a + b + c) / 2, (a - b + c) / 2, c)
namespace typeflow::detail {

/// The points are zero, one or two pairs of opposite numbers, and infinity.
template <class P, std::size_t Points>
  requires(Points == 4 || Points == 6)
class WinogradTransforms {
  static constexpr std::size_t pairs = Points / 2 - 1;
  /// The further their powers stray from one, the more is lost to rounding: the usual 1 and 2 lose twice as much.
  static constexpr double a = Points == 4 ? 1 : 2.0 / 3;
  static constexpr double b = 1 / a;

  static constexpr double power(std::size_t pair, std::size_t exponent) {
    double result = 1;
    for (std::size_t i = 0; i != exponent; ++i) result *= pair == 0 ? a : b;
    return result;
  }
  static constexpr auto powers = [] {
    std::array<std::array<double, Points>, pairs> table{};
    for (std::size_t i = 0; i != pairs * Points; ++i) table[i / Points][i % Points] = power(i / Points, i % Points);
    return table;
  }();
  /// One over the product of a point's distances from the others.
  static constexpr double scales[] = {Points == 4 ? 0.5 : 0.5 / (a * a * (a * a - b * b)),
                                      Points == 4 ? 0.5 : 0.5 / (b * b * (b * b - a * a))};

 public:
  using Values = std::array<P, Points>;

  /// `tap(i)` is one of the filter's weights.
  template <std::size_t Taps>
  [[gnu::always_inline]] static Values of_filter(const auto& tap) {
    Values values;
    values.front() = tap(0);
    values.back() = tap(Taps - 1);
#pragma GCC unroll 2
    for (std::size_t pair = 0; pair < pairs; ++pair) {
      P even = 0, odd = 0;
#pragma GCC unroll 5
      for (std::size_t i = 0; i < Taps; ++i) (i % 2 == 0 ? even : odd) += tap(i) * (powers[pair][i] * scales[pair]);
      values[2 * pair + 1] = even + odd;
      values[2 * pair + 2] = even - odd;
    }
    return values;
  }

  [[gnu::always_inline]] static Values of_pixels(const auto& pixel) {
    const P p = pixel(0), q = pixel(1), r = pixel(2), s = pixel(3);
    if constexpr (Points == 4) {
      return {p - r, r + q, r - q, s - q};
    } else {
      const P t = pixel(4), u = pixel(5);
      const P even_a = simd::fma(r, -b * b, t), odd_a = simd::fma(q, -b * b, s);
      const P even_b = simd::fma(r, -a * a, t), odd_b = simd::fma(q, -a * a, s);
      return {simd::fma(r, -a * a - b * b, p + t), simd::fma(odd_a, a, even_a),  simd::fma(odd_a, -a, even_a),
              simd::fma(odd_b, b, even_b),         simd::fma(odd_b, -b, even_b), simd::fma(s, -a * a - b * b, q + u)};
    }
  }

  /// The outputs, from the `product(i)` at each point.
  template <std::size_t Outputs>
  [[gnu::always_inline]] static std::array<P, Outputs> of_products(const auto& product) {
    std::array<P, Outputs> outputs;
#pragma GCC unroll 2
    for (std::size_t pair = 0; pair < pairs; ++pair) {
      const P plus = product(2 * pair + 1), minus = product(2 * pair + 2);
#pragma GCC unroll 4
      for (std::size_t i = 0; i < Outputs; ++i) {
        const P both = i % 2 == 0 ? plus + minus : plus - minus;
        if (pair == 0 && i != 0 && i != Outputs - 1) {
          outputs[i] = both * powers[pair][i];
        } else {
          const P so_far = pair != 0 ? outputs[i] : product(i == 0 ? 0 : Points - 1);
          outputs[i] = i == 0 || Points == 4 ? so_far + both : simd::fma(both, powers[pair][i], so_far);
        }
      }
    }
    return outputs;
  }
};

}  // namespace typeflow::detail

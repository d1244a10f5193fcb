#pragma once

#include <array>
#include <cstddef>

#include <typeflow/kernels/interleaving.hpp>
#include <typeflow/kernels/loops.hpp>
#include <typeflow/simd/simd.hpp>

// AddressSanitizer guards each temporary, and g++ takes minutes over a function that holds those of a whole patch.
#if defined(__SANITIZE_ADDRESS__)
#define TYPEFLOW_TRANSFORM [[gnu::noinline]]
#else
#define TYPEFLOW_TRANSFORM [[gnu::always_inline]]
#endif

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
  TYPEFLOW_TRANSFORM static Values of_filter(const auto& tap) {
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

  TYPEFLOW_TRANSFORM static Values of_pixels(const auto& pixel) {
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
  TYPEFLOW_TRANSFORM static std::array<P, Outputs> of_products(const auto& product) {
    std::array<P, Outputs> outputs;
#pragma GCC unroll 2
    for (std::size_t pair = 0; pair < pairs; ++pair) {
      const P plus = product(2 * pair + 1), minus = product(2 * pair + 2);
#pragma GCC unroll 5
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

/// The same along both axes of a patch. The value at point (y, x) lies in plane `Side * y + x`, and the planes are
/// `Plane` elements apart.
template <class P, std::size_t Side>
class WinogradPlanes {
  using T = typename P::value_type;
  using Axis = WinogradTransforms<P, Side>;

 public:
  static constexpr std::size_t count = Side * Side;

  /// Room for a plane of `size` elements. An odd number of lines keeps the planes from sharing sets of the cache.
  static constexpr std::size_t spaced(std::size_t size) {
    constexpr std::size_t line = 64 / sizeof(T);
    return (pieces_of(size, line) | 1U) * line;
  }

  /// Writes whole vectors.
  template <std::size_t Height, std::size_t Width, std::size_t Plane>
  [[gnu::always_inline]] static void store_filter(const auto& tap, T* target) {
    typename Axis::Values rows[Height];
#pragma GCC unroll 5
    for (std::size_t y = 0; y < Height; ++y)
      rows[y] = Axis::template of_filter<Width>([&](std::size_t x) { return tap(y, x); });
#pragma GCC unroll 1
    for (std::size_t x = 0; x != Side; ++x)
      store_column<P::lanes, Plane>(target, x,
                                    Axis::template of_filter<Height>([&](std::size_t y) { return rows[y][x]; }));
  }

  /// All the channels of the patch at `corner`, whose rows are `Down` elements apart.
  template <std::size_t Channels, std::size_t Down, std::size_t Plane>
  TYPEFLOW_UNCLONED [[gnu::noinline, gnu::flatten]] static void store_pixels(const T* corner, T* target) {
    for_each_vector<Channels, P::lanes>([=]<std::size_t Count>(std::size_t channel, Lanes<Count>) {
      typename Axis::Values rows[Side];
#pragma GCC unroll 6
      for (std::size_t y = 0; y < Side; ++y)
        rows[y] = Axis::of_pixels(
            [&](std::size_t x) { return simd::load<Count>(corner + y * Down + x * Channels + channel); });
#pragma GCC unroll 6
      for (std::size_t x = 0; x < Side; ++x)
        store_column<Count, Plane>(target + channel, x, Axis::of_pixels([&](std::size_t y) { return rows[y][x]; }));
    });
  }

  /// Reads whole vectors, and calls `take(y, outputs)` for each row of outputs until it returns false.
  template <std::size_t Height, std::size_t Width, std::size_t Plane>
  [[gnu::always_inline]] static void load_outputs(const T* products, const auto& take) {
    std::array<P, Height> columns[Side];
#pragma GCC unroll 6
    for (std::size_t x = 0; x < Side; ++x) {
      columns[x] = Axis::template of_products<Height>(
          [&](std::size_t y) { return simd::load<P::lanes>(products + (Side * y + x) * Plane); });
    }
#pragma GCC unroll 5
    for (std::size_t y = 0; y < Height; ++y) {
      if (!take(y, Axis::template of_products<Width>([&](std::size_t x) { return columns[x][y]; }))) break;
    }
  }

 private:
  template <std::size_t Count, std::size_t Plane>
  [[gnu::always_inline]] static void store_column(T* target, std::size_t x, const typename Axis::Values& values) {
#pragma GCC unroll 6
    for (std::size_t y = 0; y < Side; ++y) simd::store<Count>(target + (Side * y + x) * Plane, values[y]);
  }
};

}  // namespace typeflow::detail

#undef TYPEFLOW_TRANSFORM

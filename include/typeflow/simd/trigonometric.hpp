// sin, cos, tan and atan. The first three are not xsimd's, which choose how to reduce the angle from all the lanes
// together: a result would depend on its neighbours, and so on where in a tensor an element lies.
#pragma once

#include <cmath>
#include <concepts>

#include <typeflow/simd/arithmetic.hpp>
#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/floating.hpp>
#include <typeflow/simd/mask.hpp>
#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {

/// An angle as a number of quarter turns, and the sine and cosine of what remains.
template <class T>
struct ReducedAngle {
  /// Up to here the count of quarter turns has 12 (20) bits, so its products with the parts of pi/2 are exact.
  static constexpr T limit = std::same_as<T, float> ? 6'000 : 1'000'000;

  Pack<SignedOf<T>> quarters;  // Only the low bits count.
  Pack<T> sine, cosine;

  /// The polynomials were fitted by the Remez exchange on [0, 1.01 pi/4], for the least error relative to the sine
  /// (4e-9, 4e-18) and the least absolute error in the cosine (1e-10, 5e-20).
  [[gnu::always_inline]] explicit ReducedAngle(Pack<T> angle) {
    const Pack<T> shifted = fma(angle, 0.63661977236758134, Format<T>::shifter);
    const Pack<T> count = shifted - Format<T>::shifter;
    quarters = bits_of(shifted);
    if constexpr (std::same_as<T, float>) {
      const Pack<T> r = subtract(angle, count, 0x1.922p+0, -0x1.2aep-18, -0x1.deap-31, 0x1.184698p-44), z = r * r;
      sine = fma(polynomial(z, -0.166666542, 0.0083321315, -0.000195108394), r * z, r);
      cosine = polynomial(z, 1, -0.5, 0.0416666457, -0.0013887306, 2.44312051e-05);
    } else {
      const Pack<T> r =
          subtract(angle, count, 0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104);
      const Pack<T> z = r * r;
      sine = fma(polynomial(z, -0.16666666666666627, 0.0083333333333212856, -0.00019841269828869957,
                            2.7557313355959787e-06, -2.5050704031584332e-08, 1.589358347442142e-10),
                 r * z, r);
      cosine = polynomial(z, 1, -0.5, 0.041666666666666588, -0.0013888888888872598, 2.4801587288491667e-05,
                          -2.755731405645864e-07, 2.0875681864136349e-09, -1.1357447892382937e-11);
    }
  }

  /// The sine of the angle that lies `more` quarter turns further on.
  [[gnu::always_inline]] Pack<T> sine_after(int more) const {
    const auto turned = quarters + more;
    return flip_sign(select((turned & 1) == 0, sine, cosine), turned << (int{8 * sizeof(T)} - 2));
  }

 private:
  template <class... Parts>
  [[gnu::always_inline]] static Pack<T> subtract(Pack<T> angle, Pack<T> count, Parts... parts) {
    ((angle = fma(count, -parts, angle)), ...);
    return angle;
  }
};

/// Leaves the lanes that are too large to reduce to the C library.
template <class T, class Function>
[[gnu::always_inline]] inline Pack<T> mend_large_angles(Pack<T> result, Pack<T> x, Function function) {
  const Mask<T> large = abs(x) > ReducedAngle<T>::limit;
  if (any<Pack<T>::lanes>(large)) [[unlikely]] {
    return select(large, map_lanes(function, x), result);
  }
  return result;
}

template <std::floating_point T>
inline Pack<T> sin(Pack<T> x) {
  const Pack<T> result = flip_sign(ReducedAngle<T>(abs(x)).sine_after(0), bits_of(x));
  return mend_large_angles(result, x, [](T angle) { return std::sin(angle); });
}

template <std::floating_point T>
inline Pack<T> cos(Pack<T> x) {
  return mend_large_angles(ReducedAngle<T>(abs(x)).sine_after(1), x, [](T angle) { return std::cos(angle); });
}

template <std::floating_point T>
inline Pack<T> tan(Pack<T> x) {
  const ReducedAngle<T> reduced(abs(x));
  const Pack<T> result = flip_sign(reduced.sine_after(0) / reduced.sine_after(1), bits_of(x));
  return mend_large_angles(result, x, [](T angle) { return std::tan(angle); });
}

template <std::floating_point T>
inline Pack<T> atan(Pack<T> x) {
  // xsimd divides by x, which would raise a flag at zero. Near there, atan(x) rounds to x.
  const Mask<T> is_tiny = abs(x) < 0x1p-30;
  // With -ffast-math it would make NaN of 1 / inf. Long before there, atan(x) rounds to its limit.
  const Pack<T> finite = select(abs(x) > 0x1p60, copysign(Pack<T>(0x1p60), x), x);
  return select(is_tiny, x, batches::atan(select(is_tiny, Pack<T>(1), finite).batch()));
}

}  // namespace typeflow::detail::simd

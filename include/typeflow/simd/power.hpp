// Raising to a power. xsimd's is exp(y log x) in the type itself, which loses digits for large exponents.
#pragma once

#include <cmath>
#include <concepts>

#include <typeflow/simd/arithmetic.hpp>
#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/exponential.hpp>
#include <typeflow/simd/floating.hpp>
#include <typeflow/simd/logarithm.hpp>
#include <typeflow/simd/mask.hpp>
#include <typeflow/simd/pack.hpp>
#include <typeflow/simd/rounding.hpp>
#include <typeflow/simd/vector.hpp>

namespace typeflow::detail::simd {

/// base^exponent for floats with base >= 0. Working in double keeps the digits that the exponent would magnify.
template <std::same_as<float> T>
[[gnu::always_inline]] inline Pack<T> positive_pow(Pack<T> base, Pack<T> exponent) {
  constexpr std::size_t half = Pack<T>::lanes / 2;
  const auto upper = [](Pack<T> x) {
    return Pack<T>::from_raw(fill_register<false>(slice_lanes<half, half>(x.raw())));
  };
  const auto lower_power = [](Pack<T> x, Pack<T> y) {
    return slice_lanes<0, half>(convert<T>(exp(convert<double>(y) * log(convert<double>(x)))).raw());
  };
  return Pack<T>::from_raw(join_lanes(lower_power(base, exponent), lower_power(upper(base), upper(exponent))));
}

/// As C's, corner cases included.
template <std::floating_point T>
inline Pack<T> pow(Pack<T> base, Operand<T> exponent) {
  if constexpr (std::same_as<T, float>) {
    const Mask<T> whole = floor(exponent) == exponent;
    const Mask<T> odd = whole & (floor(exponent * 0.5) != exponent * 0.5);
    const Mask<T> undefined = (base < 0) & is_finite(base) & !whole;
    const Mask<T> one = (exponent == 0) | (base == 1) | ((base == -1) & is_inf(exponent));
    const Pack<T> magnitude = positive_pow(abs(base), exponent);
    const Pack<T> result = select(odd, copysign(magnitude, base), magnitude);
    return select(one, Pack<T>(1), select(undefined, not_a_number<T>(), result));
  } else {
    return map_lanes([](T x, T y) { return std::pow(x, y); }, base, exponent);
  }
}

/// Wraps on overflow. A negative exponent counts as zero.
template <std::integral T>
inline Pack<T> pow(Pack<T> base, Operand<T> exponent) {
  Pack<T> result = 1;
  for (exponent = maximum(exponent, 0); any<Pack<T>::lanes>(exponent != 0); exponent >>= 1) {
    result = select((exponent & 1) != 0, result * base, result);
    base *= base;
  }
  return result;
}

}  // namespace typeflow::detail::simd

// The error function. That of xsimd is 68 ulp off near 2.2 for doubles, and overflows on huge ones.
//
// The polynomials were fitted by the Remez exchange, for the least error in erf itself.
#pragma once

#include <concepts>

#include <typeflow/simd/arithmetic.hpp>
#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/exponential.hpp>
#include <typeflow/simd/floating.hpp>
#include <typeflow/simd/pack.hpp>

namespace typeflow::detail::simd {

/// erf(x) / x - 1 for |x| <= 1, from the square of x.
template <class T>
[[gnu::always_inline]] inline Pack<T> erf_excess(Pack<T> square) {
  if constexpr (std::same_as<T, float>) {
    return polynomial(square, 0.128379166, -0.376126258, 0.112835851, -0.026853812, 0.00518832773, -0.000801019399,
                      7.8538625e-05);
  } else {
    return polynomial(square, 0.12837916709551256, -0.37612638903183521, 0.11283791670944185, -0.026866170643111479,
                      0.0052239776061185758, -0.00085483259293197829, 0.00012055293577066666, -1.4924712305310657e-05,
                      1.6447131613087269e-06, -1.6206314085345138e-07, 1.371098183503464e-08, -7.7794712058142141e-10);
  }
}

/// log(1 - erf(x)) for x >= 1. It stops changing where erf rounds to 1.
template <class T>
[[gnu::always_inline]] inline Pack<T> log_erfc(Pack<T> x) {
  if constexpr (std::same_as<T, float>) {
    return polynomial(at_most(x, 4) - 1, -1.84960552, -2.63896682, -0.843118337, -0.041500687, 0.00989088994,
                      -0.00182616178, 0.000185573629);
  } else {
    return polynomial(at_most(x, 6) - 1, -1.8496055099332482, -2.6389675142347757, -0.84310725635941286,
                      -0.041561098025076154, 0.010033825179098078, -0.0019779012157746076, 0.00023731643510597759,
                      2.6296325020096097e-05, -2.7198967671570219e-05, 9.6713688771734045e-06, -2.1319309755521457e-06,
                      2.0480511187958847e-07, 5.8015348269144804e-08, -3.3392727938404266e-08, 8.5191715075407126e-09,
                      -1.3191744977379566e-09, 1.1933347620637164e-10, -4.8653812735865821e-12);
  }
}

template <std::floating_point T>
inline Pack<T> erf(Pack<T> x) {
  const Pack<T> size = abs(x);
  return copysign(select(size < 1, fma(erf_excess(x * x), size, size), 1 - exp(log_erfc(size))), x);
}

}  // namespace typeflow::detail::simd

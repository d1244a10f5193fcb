#pragma once

#include <concepts>
#include <limits>

#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/elementwise/cast.hpp>
#include <typeflow/ops/elementwise/division.hpp>
#include <typeflow/ops/elementwise/rounding.hpp>
#include <typeflow/ops/elementwise/selection.hpp>

// An integer q stands for the real number (q - zero) * scale. `scale` and `zero` are floats, which broadcast.
namespace typeflow::onnx {

/// Halves go to the even side, and what is out of range saturates.
template <std::integral Q>
auto quantize(const auto& x, const auto& scale, const auto& zero, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  using Limits = std::numeric_limits<Q>;
  return cast<Q>(clip_by_value(typeflow::round(x / scale) + zero, Limits::min(), Limits::max()));
}

auto dequantize(const auto& q, const auto& scale, const auto& zero, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  return (cast<float>(q) - zero) * scale;
}

}  // namespace typeflow::onnx

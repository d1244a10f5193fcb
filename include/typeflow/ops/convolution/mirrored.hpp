#pragma once

#include <cstddef>

#include <typeflow/core/axes.hpp>
#include <typeflow/kernels/windows.hpp>
#include <typeflow/ops/shapes/rearrange.hpp>

// At a stride of 1, the gradient for a convolution's images is itself a convolution: of the output's gradient, with the
// filter turned around. So it can have the forward kernels, which never write the matrix of windows out.
namespace typeflow::detail {

/// No window may lie wholly in the padding, or the mirrored ones would need less than none.
constexpr bool can_mirror(const WindowAxis& axis) {
  return axis.stride == 1 && axis.before < axis.span() && axis.output <= axis.before + axis.input;
}

/// The channels become filters, which should fill a vector. There is a mirrored window for each pixel of the images, so
/// those should not be many more than the output's.
constexpr bool is_worth_mirroring(const Windows& w, std::size_t filters) {
  const std::size_t outputs = w.y.output * w.x.output;
  return can_mirror(w.y) && can_mirror(w.x) && w.channels >= 16 && filters * outputs != 0 &&
         2 * w.y.input * w.x.input <= 3 * outputs;
}

constexpr WindowAxis mirrored(const WindowAxis& axis) {
  return {axis.output, axis.taps, 1, axis.dilation, axis.span() - 1 - axis.before, axis.input};
}

constexpr Windows mirrored(const Windows& w, std::size_t filters) {
  return {w.batch, mirrored(w.y), mirrored(w.x), filters};
}

/// (Taps..., C, F) -> (Taps..., F, C), with the taps in reverse order.
template <class Filter>
auto mirrored_filter(const Filter& filter) {
  using S = typename Filter::shape;
  return make<MatrixTranspose>(Site{}, extract<reversed(dims_of<S>, every_axis(S::rank - 2))>(filter));
}

}  // namespace typeflow::detail

#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <type_traits>

#include <typeflow/building/make.hpp>
#include <typeflow/core/array.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/indexing/gather.hpp>

// Resizing gathers pixels by tables, which are worked out once, when the node is built.
namespace typeflow {
namespace image {

/// With neither, the first pixels of the input and the result coincide, as in TensorFlow 1.
struct ResizeOptions {
  /// The last pixels coincide too.
  bool align_corners = false;
  /// The outer edges coincide, as in TensorFlow 2 and PyTorch.
  bool half_pixel_centers = false;
};

}  // namespace image

template <class Input>
struct resizing_needs_NxHxWxC_input_with_some_pixels_not;

namespace detail {

/// Where the pixels of the result lie along one axis of the input. It counts in floats, so as to round as TensorFlow
/// does.
class Resampling {
 public:
  Resampling(std::size_t input, std::size_t output, image::ResizeOptions options, Site site)
      : last_(static_cast<float>(input - 1)),
        step_(options.align_corners && output > 1 ? last_ / static_cast<float>(output - 1)
                                                  : static_cast<float>(input) / static_cast<float>(output)),
        shift_(options.half_pixel_centers ? 0.5F : 0),
        rounds_(options.align_corners) {
    if (options.align_corners && options.half_pixel_centers)
      fail_at({"resize", {}, site}, {"align_corners and half_pixel_centers cannot both be set"});
  }

  std::size_t nearest(std::size_t pixel) const {
    return static_cast<std::size_t>(std::min(rounds_ ? std::round(centre(pixel)) : centre(pixel), last_));
  }

  /// It lies between the first pixel and the last.
  float place(std::size_t pixel) const { return std::clamp(centre(pixel) - shift_, 0.0F, last_); }

 private:
  float centre(std::size_t pixel) const { return (static_cast<float>(pixel) + shift_) * step_; }

  float last_;
  float step_;
  float shift_;
  bool rounds_;
};

template <template <class> class Domain, std::size_t Height, std::size_t Width>
struct ResizeRule : ShapeRule {
  template <class T, class S>
  static constexpr auto infer(Spec<T, S>) {
    constexpr Dims dims = dims_of<S>;
    return first_refusal(
        Domain<T>{},
        Require<(S::rank == 4 && dims.size(1, 3) != 0), resizing_needs_NxHxWxC_input_with_some_pixels_not<S>>{},
        to_spec<T, Dims{dims[0], Height, Width, dims[3]}>());
  }
};

template <std::size_t Height, std::size_t Width, class X>
auto pick_nearest(const X& images, image::ResizeOptions options, Site site) {
  constexpr Dims dims = dims_of<typename X::shape>;
  const Resampling down(dims[1], Height, options, site);
  const Resampling across(dims[2], Width, options, site);
  using Position = IndexUpTo<dims.size(1, 3)>;
  Array<Position, Height, Width> sources;
  for (std::size_t i = 0; i != sources.size(); ++i)
    sources[i] = static_cast<Position>(down.nearest(i / Width) * dims[2] + across.nearest(i % Width));
  return gather_unchecked<1, 3>(images, sources);
}

/// Along `Axis`, each pixel of the result is a blend of the two that it lies between.
template <std::size_t Axis, std::size_t Extent, class X>
auto interpolate(const X& images, image::ResizeOptions options, Site site) {
  using T = typename X::dtype;
  constexpr std::size_t input = X::shape::extents[Axis];
  const Resampling along(input, Extent, options, site);
  if constexpr (input == Extent) {
    return images;
  } else {
    Array<IndexUpTo<input>, Extent> before;
    Array<IndexUpTo<input>, Extent> after;
    std::conditional_t<Axis == 1, Array<T, Extent, 1, 1>, Array<T, Extent, 1>> shares;
    for (std::size_t i = 0; i != Extent; ++i) {
      const float place = along.place(i);
      before[i] = static_cast<IndexUpTo<input>>(place);
      after[i] = static_cast<IndexUpTo<input>>(std::ceil(place));
      shares[i] = static_cast<T>(place - std::floor(place));
    }
    const auto first = gather_unchecked<Axis, Axis + 1>(images, before);
    return first + (gather_unchecked<Axis, Axis + 1>(images, after) - first) * shares;
  }
}

}  // namespace detail

namespace image {

/// (N,h,w,C) -> (N,Height,Width,C)
template <std::size_t Height, std::size_t Width, class X>
  requires detail::accepts<detail::ResizeRule<detail::AnyDtype, Height, Width>, X>
auto resize_nearest_neighbor(const X& images, ResizeOptions options = {}, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  return detail::pick_nearest<Height, Width>(detail::as_tensor<typename X::dtype>(images), options, site);
}
template <std::size_t Height, std::size_t Width, class X>
auto resize_nearest_neighbor(const X&, ResizeOptions = {})
    -> decltype(detail::mistake<detail::ResizeRule<detail::AnyDtype, Height, Width>, X>());

/// (N,h,w,C) -> (N,Height,Width,C). It does not smooth an image that it shrinks.
template <std::size_t Height, std::size_t Width, class X>
  requires detail::accepts<detail::ResizeRule<detail::Floats, Height, Width>, X>
auto resize_bilinear(const X& images, ResizeOptions options = {}, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  const auto widened = detail::interpolate<2, Width>(detail::as_tensor<typename X::dtype>(images), options, site);
  return detail::interpolate<1, Height>(widened, options, site);
}
template <std::size_t Height, std::size_t Width, class X>
auto resize_bilinear(const X&, ResizeOptions = {})
    -> decltype(detail::mistake<detail::ResizeRule<detail::Floats, Height, Width>, X>());

}  // namespace image
}  // namespace typeflow

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <typeflow/ops/shapes/concat.hpp>
#include <typeflow/ops/shapes/extract.hpp>
#include <typeflow/ops/shapes/slice.hpp>

namespace typeflow {

/// How much to add before and after each axis: `tf::paddings{{1, 0}, {2, 2}}`.
template <std::size_t Rank>
struct paddings {
  template <std::size_t... Two>
    requires((Two == 2) && ...)
  constexpr paddings(const int (&... pairs)[Two]) : before{pairs[0]...}, after{pairs[1]...} {}

  std::array<int, Rank> before;
  std::array<int, Rank> after;
};

template <std::size_t... Two>
paddings(const int (&... pairs)[Two]) -> paddings<sizeof...(Two)>;

template <class T>
struct PadOptions {
  T constant_values{};
};

template <class Given, class Before, class After>
struct pad_needs_two_amounts_of_0_or_more_for_each_axis;
template <class Given, class Before, class After>
struct mirrored_padding_is_wider_than_what_it_mirrors;

namespace detail {

enum class PadMode : std::uint8_t { constant, reflect, symmetric };

/// Zeros around images (N,H,W,C) or signals (N,W,C), which a convolution can add to its own padding.
template <class Where, class To, std::size_t Top, std::size_t Left>
struct ZeroBorder : Embed<Where, To> {
  static constexpr Traits traits = [] {
    Traits of_pad = Embed<Where, To>::traits;
    of_pad.fuses_as = Fusing::padding;
    return of_pad;
  }();
  static constexpr std::size_t top = Top;
  static constexpr std::size_t left = Left;

  template <std::size_t Rows>
  using with_rows = ZeroBorder<decltype(rescaled<Rows, dims_of<To>[0]>(Where{})), WithFirstExtent<To, Rows>, Top, Left>;
};

/// Stands for options that were left out. Unlike those, it cannot be written as `{}`.
struct NoPadOptions {
  explicit NoPadOptions(int /*unused*/) {}
};

template <auto Paddings, PadMode Mode>
struct Pad : Composite {
  using Before = decltype(to_list<Positions(Paddings.before)>());
  using After = decltype(to_list<Positions(Paddings.after)>());
  /// A reflection leaves out the element at the edge.
  static constexpr std::size_t edge = Mode == PadMode::reflect ? 1 : 0;

  static constexpr std::size_t before(std::size_t axis) { return static_cast<std::size_t>(Before::values[axis]); }
  static constexpr std::size_t after(std::size_t axis) { return static_cast<std::size_t>(After::values[axis]); }

  static constexpr bool is_valid(std::size_t rank) {
    for (std::size_t axis = 0; axis < Before::size; ++axis) {
      if (Before::values[axis] < 0 || After::values[axis] < 0) return false;
    }
    return Before::size == rank;
  }
  static constexpr bool can_mirror(const Dims& dims) {
    for (std::size_t axis = 0; axis < dims.rank; ++axis) {
      const std::size_t widest = std::max(before(axis), after(axis));
      if (widest != 0 && widest + edge > dims[axis]) return false;
    }
    return true;
  }
  static constexpr Dims padded(Dims dims) {
    for (std::size_t axis = 0; axis < dims.rank; ++axis) dims[axis] += before(axis) + after(axis);
    return dims;
  }
  /// Where a tensor of `dims` lies once it is padded.
  static constexpr Selection interior(const Dims& dims) {
    Selection chosen;
    for (std::size_t axis = 0; axis < dims.rank; ++axis)
      chosen.take(padded(dims), axis, Before::values[axis], dims[axis]);
    return chosen;
  }

  template <class T, class S>
  static constexpr auto infer(Spec<T, S>, auto...) {
    if constexpr (!is_valid(S::rank)) {
      return Refusal<pad_needs_two_amounts_of_0_or_more_for_each_axis<S, Before, After>>{};
    } else if constexpr (Mode != PadMode::constant && !can_mirror(dims_of<S>)) {
      return Refusal<mirrored_padding_is_wider_than_what_it_mirrors<S, Before, After>>{};
    } else {
      return to_spec<T, padded(dims_of<S>)>();
    }
  }

  template <class X>
  TYPEFLOW_PER_TARGET static auto compose(const X& x, const auto&... background) {
    if constexpr (Mode == PadMode::constant) {
      constexpr Dims dims = dims_of<typename X::shape>;
      using Interior = decltype(to_lattice<interior(dims)>());
      using To = decltype(to_shape<padded(dims)>());
      if constexpr (sizeof...(background) == 0 && is_border(dims.rank)) {
        return make<ZeroBorder<Interior, To, (dims.rank == 4 ? before(1) : 0), before(dims.rank - 2)>>(Site{}, x);
      } else {
        return make<Embed<Interior, To>>(Site{}, x, background...);
      }
    } else {
      return mirror_from<0>(x);
    }
  }

  /// Whether it pads only the height and the width of images, or the length of signals.
  static constexpr bool is_border(std::size_t rank) {
    return (rank == 3 || rank == 4) && before(0) + after(0) + before(rank - 1) + after(rank - 1) == 0;
  }

  template <std::size_t Axis, class X>
  TYPEFLOW_PER_TARGET static auto mirror_from(const X& x) {
    if constexpr (Axis == X::shape::rank) {
      return x;
    } else if constexpr (before(Axis) + after(Axis) == 0) {
      return mirror_from<Axis + 1>(x);
    } else {
      const auto head = slice_along<Axis, before(Axis) + edge - (before(Axis) == 0 ? 0 : 1), before(Axis), -1>(x);
      const auto tail = slice_along<Axis, X::shape::extents[Axis] - 1 - edge, after(Axis), -1>(x);
      return mirror_from<Axis + 1>(concat<Axis>(head, x, tail));
    }
  }
};

}  // namespace detail

/// Padding that mirrors `1 2 3` to `3 2 | 1 2 3`.
inline constexpr auto reflect = detail::PadMode::reflect;
/// Padding that mirrors `1 2 3` to `2 1 | 1 2 3`.
inline constexpr auto symmetric = detail::PadMode::symmetric;

/// Surrounds `x` with a constant or, if `Mode` is `tf::reflect` or `tf::symmetric`, with its mirror images.
template <auto Paddings, detail::PadMode Mode = detail::PadMode::constant, class X>
  requires detail::accepts<detail::Pad<Paddings, Mode>, X>
auto pad(const X& x, PadOptions<typename X::dtype> options, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Pad<Paddings, Mode>>(site, x, options.constant_values);
}
template <auto Paddings, detail::PadMode Mode = detail::PadMode::constant, class X>
  requires detail::accepts<detail::Pad<Paddings, Mode>, X>
auto pad(const X& x, detail::NoPadOptions = detail::NoPadOptions(0), detail::Site site = detail::Site::current()) {
  return detail::make<detail::Pad<Paddings, Mode>>(site, x);
}
template <auto Paddings, detail::PadMode Mode = detail::PadMode::constant, class X>
auto pad(const X&, PadOptions<typename X::dtype> = {}) -> decltype(detail::mistake<detail::Pad<Paddings, Mode>, X>());

}  // namespace typeflow

#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <utility>

#include <typeflow/ops/shapes/extract.hpp>

namespace typeflow {

/// In each mask, bit `i` changes what entry `i` of a `strided_slice` means.
struct slice_masks {
  /// The entry starts at its end of the axis, as in `x[:3]`.
  unsigned begin_mask = 0;
  /// It runs to the other end, as in `x[3:]`.
  unsigned end_mask = 0;
  /// It stands for all the axes that no entry names, as in `x[..., 0]`.
  unsigned ellipsis_mask = 0;
  /// It adds an axis of extent 1, as in `x[None]`.
  unsigned new_axis_mask = 0;
  /// It picks the one element at its `begin` and drops the axis, as in `x[3]`.
  unsigned shrink_axis_mask = 0;
};

template <class Given, class Begin, class Size>
struct slice_must_lie_inside_the_shape;
template <class Given, class Begin, class End, class Strides>
struct strided_slice_does_not_fit_the_shape;

namespace detail {

/// A number for each axis, given as a `std::array` or in braces, where signed and unsigned ones may mix.
template <std::size_t N>
struct Positions {
  constexpr Positions(std::integral auto... given) : values{static_cast<std::ptrdiff_t>(given)...} {}
  template <class T>
  constexpr Positions(const std::array<T, N>& given) {
    for (std::size_t i = 0; i != N; ++i) values[i] = static_cast<std::ptrdiff_t>(given[i]);
  }

  std::array<std::ptrdiff_t, N> values{};
};
template <std::integral... Given>
Positions(Given...) -> Positions<sizeof...(Given)>;

/// The same numbers as a type, which errors print briefly.
template <std::ptrdiff_t... Values>
struct List {
  static constexpr std::size_t size = sizeof...(Values);
  static constexpr std::ptrdiff_t values[size + 1] = {Values..., 0};
};

template <auto Given>
constexpr auto to_list() {
  return []<std::size_t... I>(std::index_sequence<I...>) {
    return List<Given.values[I]...>{};
  }(std::make_index_sequence<Given.values.size()>{});
}

struct CheckedSelection {
  bool fits = false;
  Selection chosen;
};

template <class Begin, class Size>
constexpr CheckedSelection sliced(const Dims& dims) {
  if (Begin::size != dims.rank) return {};
  if (Size::size != dims.rank) return {};
  Selection chosen;
  for (std::size_t axis = 0; axis < dims.rank; ++axis) {
    const std::ptrdiff_t begin = Begin::values[axis];
    const std::ptrdiff_t room = static_cast<std::ptrdiff_t>(dims[axis]) - begin;
    const std::ptrdiff_t size = Size::values[axis] == -1 ? room : Size::values[axis];
    if (begin < 0 || size < 0 || size > room) return {};
    chosen.take(dims, axis, begin, static_cast<std::size_t>(size));
  }
  return {true, chosen};
}

template <auto Begin, auto Size>
struct Slice : Composite {
  using BeginList = decltype(to_list<Begin>());
  using SizeList = decltype(to_list<Size>());

  template <class T, class S>
  static constexpr auto infer(Spec<T, S>) {
    constexpr CheckedSelection result = sliced<BeginList, SizeList>(dims_of<S>);
    return first_refusal(AnyDtype<T>{}, Require<result.fits, slice_must_lie_inside_the_shape<S, BeginList, SizeList>>{},
                         to_spec<T, result.chosen.dims>());
  }
  template <class X>
  TYPEFLOW_PER_TARGET static auto compose(const X& x) {
    return extract<sliced<BeginList, SizeList>(dims_of<typename X::shape>).chosen>(x);
  }
};

/// Python's rules: negative positions count from the end, and ranges are clamped to the axis.
template <class Begin, class End, class Strides>
constexpr CheckedSelection sliced_by_strides(const Dims& dims, slice_masks masks) {
  constexpr std::size_t entries = Begin::size;
  const AxisSet ellipsis = masks.ellipsis_mask & every_axis(entries);
  const auto axis_free =
      static_cast<std::size_t>(std::popcount((ellipsis | masks.new_axis_mask) & every_axis(entries)));
  if (End::size != entries || (Strides::size != entries && Strides::size != 0)) return {};
  if (std::popcount(ellipsis) > 1 || entries - axis_free > dims.rank) return {};

  Selection chosen;
  std::size_t axis = 0;
  const auto take_whole_axes = [&](std::size_t last) {
    for (; axis < last; ++axis) chosen.take(dims, axis, 0, dims[axis]);
  };
  for (std::size_t entry = 0; entry < entries; ++entry) {
    const std::ptrdiff_t step = Strides::size == 0 ? 1 : Strides::values[entry];
    const auto extent = static_cast<std::ptrdiff_t>(dims[axis]);
    const auto position = [&](std::ptrdiff_t given) { return given < 0 ? given + extent : given; };
    if (has_axis(ellipsis, entry)) {
      take_whole_axes(axis + dims.rank - (entries - axis_free));
    } else if (has_axis(masks.new_axis_mask, entry)) {
      chosen.add_axis(1, 0);
    } else if (has_axis(masks.shrink_axis_mask, entry)) {
      const std::ptrdiff_t index = position(Begin::values[entry]);
      if (step <= 0 || index < 0 || index >= extent) return {};
      chosen.first += index * static_cast<std::ptrdiff_t>(dims.stride(axis++));
    } else {
      if (step == 0) return {};
      const std::ptrdiff_t low = step > 0 ? 0 : -1;
      const std::ptrdiff_t high = low + extent;
      const auto bound = [&](unsigned mask, std::ptrdiff_t given, std::ptrdiff_t widest) {
        return has_axis(mask, entry) ? widest : std::clamp(position(given), low, high);
      };
      const std::ptrdiff_t begin = bound(masks.begin_mask, Begin::values[entry], step > 0 ? low : high);
      const std::ptrdiff_t end = bound(masks.end_mask, End::values[entry], step > 0 ? high : low);
      const std::ptrdiff_t count =
          (step > 0 ? begin < end : begin > end) ? (end - begin + (step > 0 ? -1 : 1)) / step + 1 : 0;
      chosen.take(dims, axis++, begin, static_cast<std::size_t>(count), step);
    }
  }
  take_whole_axes(dims.rank);
  return {true, chosen};
}

template <auto Begin, auto End, auto Strides, slice_masks Masks>
struct StridedSlice : Composite {
  using BeginList = decltype(to_list<Begin>());
  using EndList = decltype(to_list<End>());
  using StrideList = decltype(to_list<Strides>());

  static constexpr bool mixes_rows(const Dims& dims) {
    return sliced_by_strides<BeginList, EndList, StrideList>(dims, Masks).chosen.strides[0] < 0;
  }

  template <class T, class S>
  static constexpr auto infer(Spec<T, S>) {
    constexpr CheckedSelection result = sliced_by_strides<BeginList, EndList, StrideList>(dims_of<S>, Masks);
    return first_refusal(
        AnyDtype<T>{}, Require<result.fits, strided_slice_does_not_fit_the_shape<S, BeginList, EndList, StrideList>>{},
        to_spec<T, result.chosen.dims>());
  }
  template <class X>
  TYPEFLOW_PER_TARGET static auto compose(const X& x) {
    return extract<sliced_by_strides<BeginList, EndList, StrideList>(dims_of<typename X::shape>, Masks).chosen>(x);
  }
};

}  // namespace detail

/// `Size[a]` elements from `Begin[a]` on, along each axis. A size of -1 takes the rest.
template <detail::Positions Begin, detail::Positions Size, class X>
  requires detail::accepts<detail::Slice<Begin, Size>, X>
auto slice(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Slice<Begin, Size>>(site, x);
}
template <detail::Positions Begin, detail::Positions Size, class X>
auto slice(const X&) -> decltype(detail::mistake<detail::Slice<Begin, Size>, X>());

/// Python's `x[Begin[0]:End[0]:Strides[0], ...]`. Axes past the last entry are taken whole.
template <detail::Positions Begin, detail::Positions End, detail::Positions Strides = std::array<int, 0>{},
          slice_masks Masks = slice_masks{}, class X>
  requires detail::accepts<detail::StridedSlice<Begin, End, Strides, Masks>, X>
auto strided_slice(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::StridedSlice<Begin, End, Strides, Masks>>(site, x);
}
template <detail::Positions Begin, detail::Positions End, detail::Positions Strides = std::array<int, 0>{},
          slice_masks Masks = slice_masks{}, class X>
auto strided_slice(const X&) -> decltype(detail::mistake<detail::StridedSlice<Begin, End, Strides, Masks>, X>());

}  // namespace typeflow

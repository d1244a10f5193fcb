#pragma once

#include <cstddef>
#include <string_view>
#include <tuple>
#include <utility>

#include <typeflow/building/make.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/building/view.hpp>
#include <typeflow/core/upto.hpp>
#include <typeflow/kernels/placement.hpp>
#include <typeflow/kernels/strided_copy.hpp>
#include <typeflow/ops/shapes/reshape.hpp>

// The two primitives behind slices, transpositions, reversals and padding. Each is the other's derivative.
namespace typeflow::detail {

/// Evenly spaced elements of a tensor, as a value: from element `first`, `dims[a]` steps of `strides[a]` on each axis.
struct Selection {
  std::ptrdiff_t first = 0;
  Dims dims;
  std::ptrdiff_t strides[max_rank]{};

  constexpr void add_axis(std::size_t extent, std::ptrdiff_t stride) {
    strides[dims.rank] = stride;
    dims.push_back(extent);
  }

  /// Along `axis` of `whole`, takes `extent` elements that are `step` apart, from `begin` on.
  constexpr void take(const Dims& whole, std::size_t axis, std::ptrdiff_t begin, std::size_t extent,
                      std::ptrdiff_t step = 1) {
    const auto stride = static_cast<std::ptrdiff_t>(whole.stride(axis));
    first += begin * stride;
    add_axis(extent, extent > 1 ? step * stride : 0);
  }

  /// The same elements with as few axes as can be.
  constexpr Selection merged() const {
    Selection result;
    if (dims.size() == 0) {
      result.add_axis(0, 1);
      return result;
    }
    result.first = first;
    for (std::size_t axis = 0; axis < dims.rank; ++axis) {
      if (dims[axis] == 1) continue;
      std::size_t extent = dims[axis];
      const std::size_t rank = result.dims.rank;
      if (rank != 0 && result.strides[rank - 1] == strides[axis] * static_cast<std::ptrdiff_t>(extent)) {
        extent *= result.dims[--result.dims.rank];
      }
      result.add_axis(extent, strides[axis]);
    }
    return result;
  }

  constexpr bool is_contiguous() const {
    return merged().dims.rank == 0 || (merged().dims.rank == 1 && merged().strides[0] == 1);
  }
};

template <Selection Merged, std::size_t... Axis>
constexpr auto lattice_of(std::index_sequence<Axis...>) {
  return Lattice<
      static_cast<std::size_t>(Merged.first),
      Sweep<Merged.dims[Axis], Merged.strides[Axis], static_cast<std::ptrdiff_t>(Merged.dims.stride(Axis))>...>{};
}

template <Selection Chosen>
constexpr auto to_lattice() {
  return lattice_of<Chosen.merged()>(std::make_index_sequence<Chosen.merged().dims.rank>{});
}

/// Whether the outermost sweep goes through all the rows of `whole`, so that each row gives the same elements.
template <std::size_t First, class... Sweeps>
constexpr bool sweeps_rows_in_order(Lattice<First, Sweeps...>, const Dims& whole) {
  if (whole[0] == 1 || Lattice<First, Sweeps...>::size == 0) return true;
  constexpr std::size_t extents[] = {Sweeps::extent..., 1};
  constexpr std::ptrdiff_t steps[] = {Sweeps::from..., 0};
  return extents[0] % whole[0] == 0 && steps[0] > 0 && extents[0] * static_cast<std::size_t>(steps[0]) == whole.size();
}

/// Such a lattice over `Bound` rows, for `Rows` rows instead.
template <std::size_t Rows, std::size_t Bound, std::size_t First, class Outer, class... Inner>
Lattice<First, Sweep<Outer::extent * Rows / Bound, Outer::from, Outer::to>, Inner...> rescaled(
    Lattice<First, Outer, Inner...>);
template <std::size_t Rows, std::size_t Bound, std::size_t First>
Lattice<First> rescaled(Lattice<First>);

template <class Where, class To>
struct Extract;

/// A `To` that holds the operand at the lattice `Where`, and elsewhere a second, scalar operand, or zeros.
template <class Where, class To>
struct Embed : Computed {
  static constexpr auto traits =
      Traits{.name = "pad", .fuses = Fusing::placing, .map = Where::map, .rows = RowRule::independent};
  template <std::size_t Rows>
  using with_rows = Embed<decltype(rescaled<Rows, dims_of<To>[0]>(Where{})), WithFirstExtent<To, Rows>>;
  template <class X>
  static constexpr Spec<typename X::dtype, To> infer(X, auto...) {
    return {};
  }
  template <class Region>
  static constexpr KernelInfo kernel{&EmbedKernel<Where, Region>::run};

  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const X&) {
    return make<Extract<Where, typename X::shape>>(Site{}, grad);
  }
  static auto pullback(const auto& grad, const auto& out, const auto& x, const auto& /*background*/) {
    return std::tuple{pullback(grad, out, x), NoGradient{}};
  }
};

/// The operand's elements at the lattice `Where`, as a `To`.
template <class Where, class To, class Base>
struct Extraction : Base {
  template <class X>
  static constexpr Spec<typename X::dtype, To> infer(X) {
    return {};
  }
  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const X&) {
    return make<Embed<Where, typename X::shape>>(Site{}, grad);
  }
};

template <class Where, class To>
struct Extract : Extraction<Where, To, Computed> {
  static constexpr auto traits = Traits{.name = "strided_copy",
                                        .cost = 0,
                                        .fuses_as = Fusing::indexing,
                                        .fuses = Fusing::elementwise,
                                        .map = Where::map,
                                        .rows = RowRule::independent};
  static constexpr std::size_t source_of(std::size_t index) { return Where::place_of(index); }
  template <std::size_t Rows>
  using with_rows = Extract<decltype(rescaled<Rows, dims_of<To>[0]>(Where{})), WithFirstExtent<To, Rows>>;
  static constexpr bool mixes_rows(const Dims& whole) { return !sweeps_rows_in_order(Where{}, whole); }
  template <class Region>
  static constexpr KernelInfo kernel{&Where::template extract<Region>};
};

template <std::size_t First, class To>
struct Excerpt : Extraction<Lattice<First, Sweep<To::size, 1, 1>>, To, View<First>> {
  static constexpr Traits traits = View<First>::view_traits("slice", To::size);
};

/// The `Chosen` elements of `x`, which are copied only if they do not already lie side by side.
template <Selection Chosen, class X>
TYPEFLOW_PER_TARGET auto extract(const X& x) {
  using To = decltype(to_shape<Chosen.dims>());
  if constexpr (!Chosen.is_contiguous() || To::size == 0 || (X::shape::has_upto && To::size != X::shape::size)) {
    return make<Extract<decltype(to_lattice<Chosen>()), To>>(Site{}, x);
  } else if constexpr (To::size != X::shape::size) {
    return make<Excerpt<static_cast<std::size_t>(Chosen.merged().first), To>>(Site{}, x);
  } else {
    return reshape_to<To>(x);
  }
}

/// All of `whole`, but for the elements along `axis`.
constexpr Selection selection_along(const Dims& whole, std::size_t axis, std::size_t begin, std::size_t extent,
                                    std::ptrdiff_t step = 1) {
  Selection chosen;
  for (std::size_t other = 0; other < whole.rank; ++other) {
    if (other == axis) {
      chosen.take(whole, axis, static_cast<std::ptrdiff_t>(begin), extent, step);
    } else {
      chosen.take(whole, other, 0, whole[other]);
    }
  }
  return chosen;
}

template <std::size_t Axis, std::size_t Begin, std::size_t Extent, std::ptrdiff_t Step = 1, class X>
TYPEFLOW_PER_TARGET auto slice_along(const X& x) {
  return extract<selection_along(dims_of<typename X::shape>, Axis, Begin, Extent, Step)>(x);
}

}  // namespace typeflow::detail

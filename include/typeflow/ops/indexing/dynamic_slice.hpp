#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>

#include <typeflow/ops/indexing/gather.hpp>

namespace typeflow {

template <std::size_t Count, class Given>
struct dynamic_slice_needs_a_first_axis_of_at_least;
template <class Given>
struct dynamic_slice_needs_a_scalar_start_not;

namespace detail {

/// A table for `MoveRows`: `Count` consecutive rows of `Width` elements, from one checked position on.
template <std::size_t Count, std::size_t Width>
struct RowWindow {
  template <class Region, class T = typename Region::dtype>
  static void gather(const Arguments& arguments) {
    std::memmove(arguments.get<T>(2), arguments.get<const T>(0) + start<Region>(arguments), Count * Width * sizeof(T));
  }

  template <class Region, class T = typename Region::dtype>
  static void scatter(const Arguments& arguments) {
    std::memset(arguments.get<T>(2), 0, Region::spec::layout.bytes);
    std::memcpy(arguments.get<T>(2) + start<Region>(arguments), arguments.get<const T>(0), Count * Width * sizeof(T));
  }

 private:
  template <class Region>
  static std::size_t start(const Arguments& arguments) {
    return static_cast<std::size_t>(*RegionOperand<Region, 1>::data(arguments)) * Width;
  }
};

template <std::size_t Count>
struct DynamicSlice : IndexedBy {
  static constexpr std::string_view name = "dynamic_slice";

  template <class Starts, class /*Tuples*/>
  static Words complaint(const auto* start, std::size_t /*bad*/, std::size_t /*depth*/) {
    return join({Decimal(Count), " rows from row ", Decimal(*start), " are not all in [0, ",
                 Decimal(Starts::size + Count - 1), ")"});
  }

  template <class T, class S, class Index, class Start>
  static constexpr auto infer(Spec<T, S>, Spec<Index, Start>) {
    constexpr bool fits = S::rank != 0 && Count <= dims_of<S>[0];
    return first_refusal(AnyDtype<T>{}, Require<fits, dynamic_slice_needs_a_first_axis_of_at_least<Count, S>>{},
                         Integers<Index>{}, Require < Start::rank == 0,
                         dynamic_slice_needs_a_scalar_start_not < Start >> {},
                         to_spec<T, spliced(dims_of<S>, 0, fits ? 1 : 0, {Count})>());
  }

  template <class X, class Start>
  TYPEFLOW_PER_TARGET static auto compose(const X& x, const Start& start) {
    constexpr Dims dims = dims_of<typename X::shape>;
    using To = typename decltype(infer(SpecOf<X>{}, SpecOf<Start>{}))::shape;
    const auto position = make<Locate<DynamicSlice, Shape<dims[0] - Count + 1>, 1, Shape<>>>(Site{}, start);
    return make<MoveRows<true, RowWindow<Count, dims.size(1)>, To>>(Site{}, x, position);
  }
};

}  // namespace detail

/// (R, B...) -> (Count, B...): the rows from number `start` on. It is an Error if any of them lies outside `x`.
template <std::size_t Count, class X, class Start>
  requires detail::accepts<detail::DynamicSlice<Count>, X, Start>
auto dynamic_slice(const X& x, const Start& start, detail::Site site = detail::Site::current()) {
  return detail::make<detail::DynamicSlice<Count>>(site, x, start);
}
template <std::size_t Count, class X, class Start>
auto dynamic_slice(const X&, const Start&) -> decltype(detail::mistake<detail::DynamicSlice<Count>, X, Start>());

}  // namespace typeflow

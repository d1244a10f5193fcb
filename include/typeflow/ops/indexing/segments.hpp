#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <typeflow/ops/elementwise/cast.hpp>
#include <typeflow/ops/elementwise/comparison.hpp>
#include <typeflow/ops/elementwise/division.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/indexing/gather.hpp>
#include <typeflow/ops/shapes/reshape.hpp>

namespace typeflow {

template <class Ids, class Data>
struct segment_ids_need_the_leading_axes_of_the_data;

namespace detail {

struct SegmentWords : GatherWords {
  static constexpr std::string_view name = "unsorted_segment_sum";
};

template <std::size_t Count>
struct SegmentSum : IndexedBy {
  static constexpr auto traits = Traits{.own_dtype = all_of_the_operands, .rows = RowRule::combined};

  template <class T, class S, class Id, class Ids>
  static constexpr auto infer(Spec<T, S>, Spec<Id, Ids>) {
    constexpr bool fits = only_axes(dims_of<S>, every_axis(Ids::rank)) == dims_of<Ids>;
    return first_refusal(Numbers<T>{}, Integers<Id>{},
                         Require<fits, segment_ids_need_the_leading_axes_of_the_data<Ids, S>>{},
                         to_spec<T, spliced(dims_of<S>, 0, Ids::rank, {Count})>());
  }

  /// A row with a negative id is added to the first segment, as zeros.
  template <class X, class Ids>
  TYPEFLOW_PER_TARGET static auto compose(const X& data, const Ids& ids) {
    using To = typename decltype(infer(SpecOf<X>{}, SpecOf<Ids>{}))::shape;
    using Column = decltype(to_shape<with_extent(dims_of<typename X::shape>, ~every_axis(Ids::shape::rank), 1)>());
    const auto positions = make<Locate<SegmentWords, Shape<Count>, 1, typename Ids::shape>>(Site{}, maximum(ids, 0));
    const auto kept = where(reshape_to<Column>(ids) < 0, 0, data);
    return make<MoveRows<false, typename TableOver<To, 0, 1>::type, To>>(Site{}, kept, positions);
  }
};

template <std::size_t Count>
struct SegmentMean : IndexedBy {
  static constexpr Traits traits = SegmentSum<Count>::traits;

  template <class X>
  static constexpr auto infer(X data, auto ids) {
    return first_refusal(Floats<typename X::dtype>{}, SegmentSum<Count>::infer(data, ids));
  }

  template <class X, class Ids>
  TYPEFLOW_PER_TARGET static auto compose(const X& data, const Ids& ids) {
    const auto sums = SegmentSum<Count>::compose(data, ids);
    const auto sizes = SegmentSum<Count>::compose(cast<std::int32_t>(ids >= 0), ids);
    using Column = decltype(to_shape<with_extent(dims_of<typename decltype(sums)::shape>, ~every_axis(1), 1)>());
    return sums / reshape_to<Column>(cast<typename X::dtype>(maximum(sizes, 1)));
  }
};

}  // namespace detail

/// data (N..., R...), ids (N...) -> (Count, R...): the sum of the rows that have each id. A negative id drops its row,
/// and one of `Count` or more is an Error.
template <std::size_t Count, class X, class Ids>
  requires detail::accepts<detail::SegmentSum<Count>, X, Ids>
auto unsorted_segment_sum(const X& data, const Ids& segment_ids, detail::Site site = detail::Site::current()) {
  return detail::make<detail::SegmentSum<Count>>(site, data, segment_ids);
}
template <std::size_t Count, class X, class Ids>
auto unsorted_segment_sum(const X&, const Ids&) -> decltype(detail::mistake<detail::SegmentSum<Count>, X, Ids>());

/// The same. TensorFlow's takes the count from the last id, but here it decides the shape.
template <std::size_t Count, class X, class Ids>
  requires detail::accepts<detail::SegmentSum<Count>, X, Ids>
auto segment_sum(const X& data, const Ids& segment_ids, detail::Site site = detail::Site::current()) {
  return detail::make<detail::SegmentSum<Count>>(site, data, segment_ids);
}
template <std::size_t Count, class X, class Ids>
auto segment_sum(const X&, const Ids&) -> decltype(detail::mistake<detail::SegmentSum<Count>, X, Ids>());

/// The mean of the rows that have each id, and 0 where there are none.
template <std::size_t Count, class X, class Ids>
  requires detail::accepts<detail::SegmentMean<Count>, X, Ids>
auto unsorted_segment_mean(const X& data, const Ids& segment_ids, detail::Site site = detail::Site::current()) {
  return detail::make<detail::SegmentMean<Count>>(site, data, segment_ids);
}
template <std::size_t Count, class X, class Ids>
auto unsorted_segment_mean(const X&, const Ids&) -> decltype(detail::mistake<detail::SegmentMean<Count>, X, Ids>());

template <std::size_t Count, class X, class Ids>
  requires detail::accepts<detail::SegmentMean<Count>, X, Ids>
auto segment_mean(const X& data, const Ids& segment_ids, detail::Site site = detail::Site::current()) {
  return detail::make<detail::SegmentMean<Count>>(site, data, segment_ids);
}
template <std::size_t Count, class X, class Ids>
auto segment_mean(const X&, const Ids&) -> decltype(detail::mistake<detail::SegmentMean<Count>, X, Ids>());

}  // namespace typeflow

#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/building/define_function.hpp>
#include <typeflow/ops/control/cell.hpp>
#include <typeflow/ops/control/cond.hpp>
#include <typeflow/ops/control/loop_rows.hpp>
#include <typeflow/ops/control/while_loop.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/elementwise/comparison.hpp>
#include <typeflow/ops/values/fill.hpp>
#include <typeflow/ops/values/row_count.hpp>

namespace typeflow {

struct ScanOptions {
  /// From the last row to the first. The results keep the rows' order.
  bool reverse = false;
};

template <class... Shapes>
struct scan_needs_elements_with_one_first_extent;
template <class...>
struct scan_cannot_stack_a_state_with_upto_rows_so_use_while_loop;

namespace detail {

/// The number of rows that all these tensors have, or SIZE_MAX.
template <class... Xs>
constexpr std::size_t common_length(TypeList<Xs...>) {
  constexpr std::size_t lengths[] = {
      (SpecAlone<Xs>::shape::rank == 0 ? SIZE_MAX : SpecAlone<Xs>::shape::first_extent)...};
  for (const std::size_t length : lengths) {
    if (length != lengths[0] || bound_of(length) > INT32_MAX) return SIZE_MAX;
  }
  return lengths[0];
}

template <class... Xs>
Refusal<scan_needs_elements_with_one_first_extent<typename SpecAlone<Xs>::shape...>> uneven_elements(TypeList<Xs...>);

template <class Elements>
auto scanned(const Elements& elements) {
  return map_leaves(elements, [](const auto& tensor) { return build<ScanElements>(Site{}, to_node(tensor)); });
}

auto rows_at(const auto& elements, const auto& index) {
  return map_leaves(elements, [&](const auto& tensor) { return build<TakeRow>(Site{}, tensor, index); });
}

/// The types of a scan's parts.
template <class Elements>
struct ScanOver {
  static constexpr std::size_t length = common_length(LeafTypes<Elements>{});

  template <bool Traced>
  using Rows = decltype(detail::rows_at(detail::scanned(std::declval<const Elements&>()),
                                        std::declval<const LeavesFor<std::int32_t, Traced>&>()));
};

template <class Function, operands Elements, operands State>
constexpr auto scan_verdict() {
  if constexpr (ScanOver<Elements>::length == SIZE_MAX) {
    return decltype(detail::uneven_elements(LeafTypes<Elements>{})){};
  } else if constexpr (any_upto(LeafTypes<State>{})) {
    return Refusal<scan_cannot_stack_a_state_with_upto_rows_so_use_while_loop<>>{};
  } else {
    constexpr bool traced = any_traced(LeafTypes<Elements, State>{});
    using Rows = typename ScanOver<Elements>::template Rows<traced>;
    using Next = std::remove_cvref_t<decltype(detail::next_state(
        std::declval<Function&>(), std::declval<const LeavesFor<State, traced>&>(), std::declval<const Rows&>()))>;
    return match_verdict<LoopMessages, State, Next>();
  }
}

template <class Function, class Elements, class State>
using ScanVerdict = decltype(scan_verdict<Function, Elements, State>());

/// `step(state, rows, is_first)` gives the next state. The loop's variables are the index and the state, and its
/// `extra` is the stacked states.
template <class Elements, class State>
auto build_scan_loop(Site site, const Elements& elements, const State& initial, ScanOptions options, auto&& step) {
  constexpr std::size_t length = ScanOver<Elements>::length;
  const std::int32_t stride = options.reverse ? -1 : 1;

  const auto inputs = scanned(elements);
  const auto& leader = *hana::at_c<0>(leaves(inputs));
  for_each_leaf(inputs, [&](const auto& input) {
    if (input.node_ != leader.node_) static_cast<void>(with_rows_like(input, leader));
  });

  // These are plain numbers, or nodes if the elements have an `upto` axis.
  const auto count = row_count<std::int32_t>(leader);
  const auto first = (count - 1) * (options.reverse ? 1 : 0);
  const auto stop = first + count * stride;
  return build_loop<any_traced(LeafTypes<Elements, State>{})>(
      site, bound_of(length), std::tie(first, initial),
      [&](const auto& variables) { return not_equal(std::get<0>(variables), stop, site); },
      [&](const auto& variables) {
        const auto& index = std::get<0>(variables);
        const auto& state = std::get<1>(variables);
        const auto next = map_leaves(step(state, rows_at(inputs, index), equal(index, first, site)),
                                     [](const auto& value) { return to_node(value); });
        const auto stacked = map_leaves(next, [&](const auto& value) {
          return with_rows_like(build<StackRows<length>>(site, value, index), leader);
        });
        return std::make_tuple(std::make_tuple(index + stride, next), stacked);
      });
}

auto build_scan(Site site, const auto& elements, const auto& initial, ScanOptions options, auto&& step) {
  const auto loop = build_scan_loop(site, elements, initial, options, step);
  return loop.results(loop.extra);
}

template <class Elements>
auto zero_rows(const Elements& elements) {
  return map_leaves(rows_at(scanned(elements), constant(0)), [](const auto& row) { return zeros_like(row); });
}

/// `Options` is the third argument. Were it an initializer, calling `fn` on a state like a row would be an error of its
/// own.
template <class Function, operands Elements, std::same_as<ScanOptions> Options>
constexpr auto uninitialized_scan_verdict() {
  if constexpr (ScanOver<Elements>::length == SIZE_MAX) {
    return scan_verdict<Function, Elements, int>();
  } else {
    return scan_verdict<Function, Elements, decltype(detail::zero_rows(std::declval<const Elements&>()))>();
  }
}

}  // namespace detail

/// `state = fn(state, row)` for each row of `elems` along axis 0, and every such state, stacked. `elems` and
/// `initializer` are each a tensor or a tuple, which `fn` takes whole. It always builds nodes. A `recurrent_cell`
/// is called in its own order, as `fn(row, state)`.
template <class Function, class Elements, detail::operands State>
  requires(!detail::refusal<detail::ScanVerdict<Function, Elements, State>>)
auto scan(Function&& fn, const Elements& elems, const State& initializer, ScanOptions options = {},
          detail::Site site = detail::Site::current()) {
  return detail::build_scan(site, elems, initializer, options, [&](const auto& state, const auto& row, const auto&) {
    return detail::next_state(fn, state, row);
  });
}
template <class Function, class Elements, detail::operands State>
TYPEFLOW_REFUSING_OVERLOAD(scan, (detail::ScanVerdict<Function, Elements, State>{}), Function&&, const Elements&,
                           const State&, ScanOptions = {});

/// With no initializer, the first state is the first row.
template <class Function, class Elements, class Options = ScanOptions>
  requires(!detail::refusal<decltype(detail::uninitialized_scan_verdict<Function, Elements, Options>())>)
auto scan(Function&& fn, const Elements& elems, Options options = {}, detail::Site site = detail::Site::current()) {
  return detail::build_scan(
      site, elems, detail::zero_rows(elems), options, [&](const auto& state, const auto& row, const auto& is_first) {
        return cond(is_first, [&] { return row; }, [&] { return detail::next_state(fn, state, row); }, site);
      });
}
template <class Function, class Elements, class Options = ScanOptions>
TYPEFLOW_REFUSING_OVERLOAD(scan, (detail::uninitialized_scan_verdict<Function, Elements, Options>()), Function&&,
                           const Elements&, Options = {});

}  // namespace typeflow

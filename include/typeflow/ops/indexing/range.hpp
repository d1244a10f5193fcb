#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <typeflow/building/make.hpp>
#include <typeflow/core/number.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>

namespace typeflow {

template <auto Start, auto Limit, auto Delta>
struct range_needs_a_delta_that_leads_from_start_to_limit;

namespace detail {

/// The narrower integer, if it can hold `Count`: twice as many fit in a register.
template <std::size_t Count>
using IndexUpTo = std::conditional_t<(Count <= INT32_MAX), std::int32_t, std::int64_t>;

/// 0, 1, 2 and so on, in the spec `S`.
template <class S>
struct Iota : Computed {
  static constexpr auto traits = Traits{.name = "range"};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr S infer() { return {}; }

  /// The Pack gives each instruction set its own symbol.
  template <class Pack>
  static void count_up(const Arguments& arguments) {
    using T = typename S::dtype;
    T* const output = arguments.get<T>(0);
    for (std::size_t i = 0, end = live_size<typename S::shape>(arguments); i != end; ++i)
      output[i] = static_cast<T>(static_cast<IndexUpTo<S::shape::size>>(i));
  }
  template <class Region>
  static constexpr KernelInfo kernel{&count_up<simd::Pack<typename S::dtype>>};
};

/// The positions along an axis of `Extent` that has `Trailing` axes after it, in a shape that broadcasts. They are an
/// Array if `X` is one.
template <class X, class T, std::size_t Extent, std::size_t Trailing>
TYPEFLOW_PER_TARGET auto positions_for() {
  constexpr Dims dims = [] {
    Dims column{Extent};
    while (column.rank <= Trailing) column.push_back(1);
    return column;
  }();
  using Op = Iota<decltype(to_spec<T, dims>())>;
  if constexpr (array<X>) {
    return run_eagerly<Op>(Site{});
  } else {
    return build<Op>(Site{});
  }
}

template <auto Start, auto Limit, auto Delta>
struct Range {
  using T = NaturalDtype<decltype(Start + Limit + Delta)>;
  static constexpr auto start = static_cast<T>(Start);
  static constexpr auto limit = static_cast<T>(Limit);
  static constexpr auto delta = static_cast<T>(Delta);
  static constexpr bool is_valid = delta > 0 ? start <= limit : delta < 0 && start >= limit;

  /// How many steps it takes to reach or pass the limit.
  static constexpr std::size_t size() {
    if constexpr (std::floating_point<T>) {
      const T steps = (limit - start) / delta;
      const auto whole = static_cast<std::size_t>(steps);
      return whole + (static_cast<T>(whole) < steps ? 1 : 0);
    } else {
      const std::int64_t span = std::int64_t{limit} - start;
      return static_cast<std::size_t>(span / delta + (span % delta != 0 ? 1 : 0));
    }
  }
};

}  // namespace detail

/// A node of the numbers from `Start` up to but without `Limit`, `Delta` apart, in the dtype that the three share.
template <auto Start, auto Limit, auto Delta = 1>
  requires detail::Range<Start, Limit, Delta>::is_valid
auto range(detail::Site site = detail::Site::current()) {
  using Range = detail::Range<Start, Limit, Delta>;
  auto steps = detail::build<detail::Iota<detail::Spec<typename Range::T, Shape<Range::size()>>>>(site);
  if constexpr (Range::start == 0 && Range::delta == 1) {
    return steps;
  } else {
    return steps * Range::delta + Range::start;
  }
}
template <auto Start, auto Limit, auto Delta = 1>
  requires(!detail::Range<Start, Limit, Delta>::is_valid)
auto range() -> range_needs_a_delta_that_leads_from_start_to_limit<Start, Limit, Delta>;

template <auto Limit>
  requires detail::Range<0, Limit, 1>::is_valid
auto range(detail::Site site = detail::Site::current()) {
  return range<0, Limit>(site);
}
template <auto Limit>
  requires(!detail::Range<0, Limit, 1>::is_valid)
auto range() -> range_needs_a_delta_that_leads_from_start_to_limit<0, Limit, 1>;

}  // namespace typeflow

#pragma once

#include <cstddef>
#include <string_view>

#include <typeflow/building/build.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/building/view.hpp>
#include <typeflow/core/fixed_string.hpp>
#include <typeflow/plan/draft.hpp>

namespace typeflow {

template <class...>
struct only_the_first_extent_can_be_upto;

namespace detail {

/// A fed node is not planned. One that gets here was hidden from the compiler's check by an erased type.
[[gnu::cold]] inline void plan_missing_feed(Draft&, Task& task) {
  fail_at(task.node->origin, {"missing feed; the run needs it, so pass tf::feed(placeholder, value) with a value of ",
                              describe(task.layout())});
}

template <FixedString Name, class S>
struct Placeholder : Operation {
  static constexpr auto traits = Traits{.name = "placeholder", .feed_name = Name.view(), .needs_feed = true};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &plan_missing_feed;
};

template <FixedString Name>
struct PlaceholderWithDefault : Alias {
  static constexpr auto traits = Traits{.name = "placeholder_with_default", .feed_name = Name.view()};
  static constexpr auto infer(auto value) { return value; }
};

}  // namespace detail

/// An input. Its name is its identity: all placeholders of one name are one input, wherever they are built.
template <detail::FixedString Name, dtype T, std::size_t... Extents>
  requires(!Name.view().empty() && !detail::has_later_upto<Extents...>)
auto placeholder(detail::Site site = detail::Site::current()) {
  auto input = detail::build<detail::Placeholder<Name, detail::Spec<T, Shape<Extents...>>>>(site);
  detail::append(input.node_->origin.name, {Name.view()});
  input.node_->scope = nullptr;
  return input;
}

template <detail::FixedString Name, dtype T, std::size_t... Extents>
  requires detail::has_later_upto<Extents...>
auto placeholder() -> only_the_first_extent_can_be_upto<>;

/// An input that need not be fed. `value` runs only when it is not.
template <detail::FixedString Name, detail::operand X>
  requires(!Name.view().empty() && dtype<typename detail::SpecAlone<X>::dtype>)
auto placeholder_with_default(const X& value, detail::Site site = detail::Site::current()) {
  auto input = detail::build<detail::PlaceholderWithDefault<Name>>(site, detail::to_node(value));
  detail::append(input.node_->origin.name, {Name.view()});
  return input;
}

}  // namespace typeflow

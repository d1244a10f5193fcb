#include <cstddef>
#include <string_view>
#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"

namespace tf = typeflow;

// [operation]
namespace typeflow::detail {

struct Midpoint : Elementwise<Floats> {
  static constexpr auto traits = Traits{.name = "midpoint", .cost = 2};
  static auto apply(auto x, auto y) { return (x + y) * 0.5; }
  static auto pullback(const auto& grad, const auto&... /*out, x and y*/) { return std::tuple{grad / 2, grad / 2}; }
};

}  // namespace typeflow::detail
// [/operation]

// [function]
namespace typeflow {

template <class X, class Y>
  requires detail::accepts<detail::Midpoint, X, Y>
auto midpoint(const X& x, const Y& y, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Midpoint>(site, x, y);
}
template <class X, class Y>
auto midpoint(const X&, const Y&) -> decltype(detail::mistake<detail::Midpoint, X, Y>());

}  // namespace typeflow
// [/function]

namespace {

template <class X>
concept has_midpoint = requires(X x) { tf::midpoint(x, x); };

TEST_CASE("docs: defining an operation") {
  static_assert(has_midpoint<tf::Array<float>> && !has_midpoint<tf::Array<int>>);
  const tf::Array<float, 2> ends{2, 4};
  CHECK(tf::midpoint(ends, 0) == tf::Array<float, 2>{1, 2});
  CHECK(tf::Session().run(tf::midpoint(tf::constant(ends), 2) + 1) == tf::Array<float, 2>{3, 4});
}

}  // namespace

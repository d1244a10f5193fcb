#include <algorithm>

#include "simd/lanes.hpp"

namespace {

template <class To, class From>
bool fits(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    return value > static_cast<long double>(Limits::min()) - 1 && value < static_cast<long double>(Limits::max()) + 1;
  }
  return true;
}

template <class From, class To>
bool converts_values() {
  const std::vector<From> values = corner_values<From>();
  bool right = true;
  for (std::size_t first = 0; first < values.size(); ++first) {
    const Pack<From> from = pack_from(values, first);
    const Pack<To> to = simd::convert<To>(from);
    for (std::size_t i = 0; i < std::min(from.lanes, to.lanes); ++i) {
      right &= !fits<To>(from[i]) || identical(to[i], static_cast<To>(from[i]));
    }
  }
  return right;
}

template <class A, class B>
bool mixes_masks() {
  const std::vector<A> left{0, 1, 2, 1, 0};
  const std::vector<B> right{1, 0, 0, 1, 1, 0, 1};
  for (std::size_t first = 0; first < left.size() * right.size(); ++first) {
    const Pack<A> a = pack_from(left, first);
    const Pack<B> b = pack_from(right, first);
    const Mask<A> p = a != 0;
    const Mask<B> q = b != 0;
    const Pack<A> both = as_numbers(p & q), either = as_numbers(p | q), one = as_numbers(p ^ q);
    const Pack<A> chosen = select(q, a, 9), chosen_mask = as_numbers(select(q, a == 2, !q));
    for (std::size_t i = 0; i < std::min(a.lanes, b.lanes); ++i) {
      const bool x = a[i] != 0, y = b[i] != 0;
      if (both[i] != (x && y) || either[i] != (x || y) || one[i] != (x != y)) return false;
      if (chosen[i] != (y ? a[i] : 9) || chosen_mask[i] != (!y || a[i] == 2)) return false;
    }
  }
  return true;
}

}  // namespace

TEMPLATE_TEST_CASE("convert casts lane by lane", "[simd]", EVERY_TYPE) {
  CHECK(converts_values<TestType, float>());
  CHECK(converts_values<TestType, double>());
  CHECK(converts_values<TestType, std::int32_t>());
  CHECK(converts_values<TestType, std::int64_t>());
  CHECK(converts_values<TestType, std::int8_t>());
  CHECK(converts_values<TestType, std::uint8_t>());
}

TEMPLATE_TEST_CASE("Masks of different widths combine and select", "[simd]", EVERY_TYPE) {
  CHECK(mixes_masks<TestType, float>());
  CHECK(mixes_masks<TestType, std::int64_t>());
  CHECK(mixes_masks<TestType, std::uint8_t>());
}

TEMPLATE_TEST_CASE("any looks at the first lanes only", "[simd]", EVERY_TYPE) {
  constexpr std::size_t lanes = Pack<TestType>::lanes;
  const Mask<TestType> last = !simd::first_lanes<TestType, lanes - 1>();
  CHECK(simd::any<lanes>(last));
  CHECK_FALSE(simd::any<lanes - 1>(last));
  CHECK(simd::any<1>(Mask<TestType>(true)));
  CHECK_FALSE(simd::any<lanes>((!Mask<TestType>(true)) | Mask<TestType>(false)));
}

TEST_CASE("bit_cast keeps the bits", "[simd]") { CHECK(simd::bit_cast<std::int32_t>(Pack<float>(1))[0] == 0x3f800000); }

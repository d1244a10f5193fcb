#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include <typeflow/core/non_finite.hpp>
#include <typeflow/ops/random/draw.hpp>
#include <typeflow/ops/random/seed.hpp>

namespace typeflow {
namespace detail_global {

/// Any number, kept exactly: a double would round a large integer.
struct Bound {
  constexpr Bound(std::floating_point auto number) : real(static_cast<double>(number)) {}
  constexpr Bound(std::integral auto number) : real(static_cast<double>(number)) {
    if (std::in_range<std::int64_t>(+number)) whole = static_cast<std::int64_t>(number);
  }
  template <class Scalar>
    requires(Scalar::shape::rank == 0)
  constexpr Bound(const Scalar& scalar) : Bound(scalar[0]) {}
  constexpr Bound(double number, bool is_its_default) : real(number), is_default(is_its_default) {}

  constexpr operator double() const { return real; }

  double real;
  std::optional<std::int64_t> whole{};
  bool is_default = false;
};

}  // namespace detail_global

struct UniformOptions {
  detail::Bound minval = 0;
  /// Never drawn. It is 1 for floats, and integers need it to be given.
  detail::Bound maxval{1, true};
  detail::Seed seed{};
};

namespace detail {

template <std::floating_point T>
struct UniformFloats : Distribution {
  T first = 0;
  T last = 0;
  /// Half, since the whole width of a range may be too large for a `T`.
  T half_width = 0;

  void set(const UniformOptions& options, Site site) {
    const double bounds[] = {options.minval, options.maxval};
    constexpr auto largest = static_cast<double>(std::numeric_limits<T>::max());
    if (find_non_finite(bounds, 2).any() || std::fabs(bounds[0]) > largest || std::fabs(bounds[1]) > largest)
      fail_at({"random_uniform", {}, site}, {"minval and maxval must be finite numbers of ", name_of(dtype_code<T>)});
    first = static_cast<T>(bounds[0]);
    last = std::nextafter(static_cast<T>(bounds[1]), first);
    half_width = static_cast<T>(bounds[1] / 2 - bounds[0] / 2);
  }

  void fill(void* output, std::size_t size, Digest draw) const override {
    const T half_first = first / 2;
    const T least = first < last ? first : last;
    const T most = first < last ? last : first;
    for (std::size_t i = 0; i != size; ++i) {
      const T drawn = 2 * (half_first + unit_from<T>(draw.then(i).low) * half_width);
      // Rounding could otherwise reach the bound, or pass it.
      static_cast<T*>(output)[i] = drawn < least ? least : drawn > most ? most : drawn;
    }
  }
};

/// `bound - less`, if it is a whole number that 64 bits hold.
inline std::optional<std::int64_t> whole_number(const Bound& bound, int less) {
  constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
  if (bound.whole) return *bound.whole >= lowest + less ? std::optional(*bound.whole - less) : std::nullopt;
  if (find_non_finite(&bound.real, 1).any() || bound.real != std::floor(bound.real)) return std::nullopt;
  if (bound.real == 0x1p63 && less == 1) return std::numeric_limits<std::int64_t>::max();
  if (bound.real >= 0x1p63 || bound.real < -0x1p63) return std::nullopt;
  return whole_number(static_cast<std::int64_t>(bound.real), less);
}

/// From 0 to `most`, each as likely as any other.
inline std::uint64_t up_to(std::uint64_t most, Digest bits) {
  // A double has 21 bits to spare here, so no number is favoured by more than one part in two million.
  if (most >> 32U == 0) return static_cast<std::uint64_t>(unit_from<double>(bits.low) * static_cast<double>(most + 1));
  const int spare = __builtin_clzll(most);
  while (bits.low >> spare > most) bits = bits.then(0);
  return bits.low >> spare;
}

template <std::integral T>
struct UniformIntegers : Distribution {
  // Unsigned, so that the difference of any two fits.
  std::uint64_t first = 0;
  std::uint64_t last = 0;

  void set(const UniformOptions& options, Site site) {
    const Origin origin{"random_uniform", {}, site};
    if (options.maxval.is_default) fail_at(origin, {"on integers, maxval must be given"});
    const std::optional<std::int64_t> least = whole_number(options.minval, 0);
    const std::optional<std::int64_t> most = whole_number(options.maxval, 1);
    if (least && most && *least > *most) fail_at(origin, {"on integers, minval must be less than maxval"});
    if (!least || !most || !std::in_range<T>(*least) || !std::in_range<T>(*most))
      fail_at(origin, {"minval and maxval - 1 must be whole numbers that ", name_of(dtype_code<T>), " can hold"});
    first = static_cast<std::uint64_t>(*least);
    last = static_cast<std::uint64_t>(*most);
  }

  void fill(void* output, std::size_t size, Digest draw) const override {
    for (std::size_t i = 0; i != size; ++i)
      static_cast<T*>(output)[i] = static_cast<T>(first + up_to(last - first, draw.then(i)));
  }
};

template <class Uniform, class S>
auto uniform_node(const UniformOptions& options, Site site) {
  const OnBehalfOf caller(site);
  auto drawn = random_node<Uniform, S>(KeySource::instance().key_for(options.seed));
  drawn.node_->template as<Uniform>().set(options, site);
  return drawn;
}

template <class T>
concept random_integer = std::integral<T> && dtype<T> && !std::same_as<T, bool>;

}  // namespace detail

/// A node with one value a run, so `r - r` is zero.
template <std::floating_point T = float, std::size_t... Extents>
auto random_uniform(UniformOptions options = {}, detail::Site site = detail::Site::current()) {
  return detail::uniform_node<detail::UniformFloats<T>, detail::Spec<T, Shape<Extents...>>>(options, site);
}

template <detail::random_integer T, std::size_t... Extents>
auto random_uniform(UniformOptions options, detail::Site site = detail::Site::current()) {
  return detail::uniform_node<detail::UniformIntegers<T>, detail::Spec<T, Shape<Extents...>>>(options, site);
}

}  // namespace typeflow

#pragma once

#include <optional>

#include <typeflow/building/drawn.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/make.hpp>
#include <typeflow/ops/elementwise/comparison.hpp>
#include <typeflow/ops/elementwise/division.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/random/draw.hpp>
#include <typeflow/ops/random/seed.hpp>

namespace typeflow {

template <class Given>
struct keep_prob_must_be_a_scalar_not;

namespace detail {

struct DropoutRule : ShapeRule {
  template <class X, class Keep>
  static constexpr auto infer(X x, Keep) {
    return first_refusal(Floats<typename X::dtype>{}, SameDtype<X, Keep>{}, Require < Keep::shape::rank == 0,
                         keep_prob_must_be_a_scalar_not < typename Keep::shape >> {}, x);
  }
};

template <class X, class Keep>
auto drop(const X& x, const Keep& keep_prob, RandomKey key) {
  const auto mask = [&](const auto& unit) { return where(unit < keep_prob, x / keep_prob, 0); };
  auto unit = random_unit<typename X::dtype, typename X::shape>(key);
  if constexpr (known_now<X> && known_now<Keep>) {
    Drawn<decltype(unit)> both{unit, ArrayOf<SpecOf<X>>(Uninitialized{})};
    const Digest draw = key.digest.then(~KeySource::instance().count_eager_draw());  // Apart from a Session's draws.
    unit.node_->template as<Distribution>().fill(both.values.data(), both.size(), draw);
    return mask(both);
  } else {
    return mask(unit);
  }
}

}  // namespace detail

namespace nn {

/// Give `keep_prob` or `rate`, which is one minus it.
struct DropoutOptions {
  std::optional<double> keep_prob{};
  detail::Seed seed{};
  std::optional<double> rate{};
};

/// Zeroes each element with probability 1 - `keep_prob`, and scales up the rest. As in TensorFlow 1, the second
/// argument is the share that is kept. Make it a placeholder, and feed 1, to turn dropout off.
template <detail::tensor_like X, class Keep>
  requires detail::accepts<detail::DropoutRule, X, Keep>
auto dropout(const X& x, const Keep& keep_prob, DropoutOptions options = {},
             detail::Site site = detail::Site::current()) {
  const auto refuse = [&](const char* cause) { detail::fail_at({"dropout", {}, site}, {cause}); };
  if (options.keep_prob || options.rate) refuse("give exactly one of keep_prob and rate");
  if constexpr (detail::number<Keep>) {
    if (!(keep_prob > 0 && keep_prob <= 1)) refuse("keep_prob must be in (0, 1], and rate in [0, 1)");
  }
  const detail::OnBehalfOf caller(site);
  using T = typename X::dtype;
  return detail::drop(detail::as_tensor<T>(x), detail::as_tensor<T>(keep_prob),
                      detail::KeySource::instance().key_for(options.seed));
}
template <class X, class Keep>
auto dropout(const X&, const Keep&, DropoutOptions = {}) -> decltype(detail::mistake<detail::DropoutRule, X, Keep>());

template <detail::tensor_like X>
  requires detail::accepts<detail::DropoutRule, X, int>
auto dropout(const X& x, DropoutOptions options, detail::Site site = detail::Site::current()) {
  if (options.keep_prob.has_value() == options.rate.has_value()) {
    detail::fail_at({"dropout", {}, site}, {"give exactly one of keep_prob and rate"});
  }
  return dropout(x, options.keep_prob.value_or(1 - options.rate.value_or(0)), {.seed = options.seed}, site);
}
template <class X>
auto dropout(const X&, DropoutOptions) -> decltype(detail::mistake<detail::DropoutRule, X, int>());

}  // namespace nn
}  // namespace typeflow

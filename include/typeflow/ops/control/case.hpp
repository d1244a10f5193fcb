#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/ops/control/cond.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/elementwise/cast.hpp>
#include <typeflow/ops/elementwise/comparison.hpp>

// Both are chains of `cond`s, so their branches follow its rules.
namespace typeflow {

struct CaseOptions {
  /// Fail the run if more than one predicate is true.
  bool exclusive = false;
};

template <class Dtype, class Shape>
struct branch_index_must_be_a_scalar_integer_not;

namespace detail {

/// Fails when its first operand exceeds its second.
struct CountCheck : Elementwise<Integers> {
  static constexpr Derivative derivative = passes_no_gradient;
  static auto faults(auto count, auto limit) { return count > limit; }
  static auto apply(auto count, auto /*limit*/) { return count; }
};

struct AtMostOneTrue : CountCheck {
  static constexpr auto traits =
      Traits{.name = "case", .is_effect = true, .fault = "more than one predicate is true, and exclusive is set"};
};

struct AtLeastOneTrue : CountCheck {
  static constexpr auto traits =
      Traits{.name = "case",
             .is_effect = true,
             .fault = "no predicate is true, and there is no default; pass a default function"};
};

template <class First, class... Rest>
constexpr auto branches_verdict() {
  return first_refusal(match_verdict<BranchMessages, Returned<First>, Returned<First>>(),
                       match_verdict<BranchMessages, Returned<First>, Returned<Rest>>()...);
}

/// The result of the first of `branches` whose predicate is true. The last has none, and takes what is left.
template <std::size_t I = 0, class Predicates, class... Branches>
auto first_true(Site site, const Predicates& predicates, const std::tuple<Branches...>& branches) {
  if constexpr (I + 1 == sizeof...(Branches)) {
    return map_leaves(std::get<I>(branches)(), [](const auto& result) { return to_node(result); });
  } else {
    const auto otherwise = [&] { return first_true<I + 1>(site, predicates, branches); };
    return build_cond(site, std::get<I>(predicates), std::get<I>(branches), otherwise);
  }
}

template <std::size_t I, class Pair>
using PartOf = std::remove_cvref_t<std::tuple_element_t<I, std::remove_cvref_t<Pair>>>;

template <class Defaults, class... Pairs>
struct CaseRule;
template <std::invocable... Default, class... Pairs>
  requires((std::tuple_size<std::remove_cvref_t<Pairs>>::value == 2) && ...)
struct CaseRule<TypeList<Default...>, Pairs...> {
  using verdict = decltype(first_refusal(predicate_verdict<PartOf<0, Pairs>>()...,
                                         branches_verdict<const PartOf<1, Pairs>..., const Default...>()));
};

template <class... Pairs, class... Default>
auto build_case(Site site, CaseOptions options, const std::tuple<Pairs...>& pairs, const Default&... default_fn) {
  return std::apply(
      [&](const auto&... pair) {
        const std::tuple predicates{to_node(std::get<0>(pair))...};
        const auto count =
            std::apply([](const auto&... predicate) { return (... + cast<std::int32_t>(predicate)); }, predicates);
        const auto checks = std::make_tuple(make<AtMostOneTrue>(site, count, options.exclusive ? 1 : sizeof...(Pairs)),
                                            make<AtLeastOneTrue>(site, sizeof...(Default) == 0 ? 1 : 0, count));
        return control_dependencies(
            checks, [&] { return first_true(site, predicates, std::tie(std::get<1>(pair)..., default_fn...)); }, site);
      },
      pairs);
}

template <class Index, std::invocable... Branches>
using SwitchVerdict = decltype(first_refusal(
    Require<!refusal<Integers<typename SpecAlone<Index>::dtype>> && SpecAlone<Index>::shape::rank == 0,
            branch_index_must_be_a_scalar_integer_not<typename SpecAlone<Index>::dtype,
                                                      typename SpecAlone<Index>::shape>>{},
    branches_verdict<const Branches...>()));

}  // namespace detail

/// The result of the function beside the first true predicate, or else of `default_fn`. `pred_fn_pairs` is a tuple of
/// pairs. Every predicate is evaluated.
template <class... Pairs, std::invocable Default>
  requires(sizeof...(Pairs) > 0 &&
           !detail::refusal<typename detail::CaseRule<detail::TypeList<Default>, Pairs...>::verdict>)
auto case_(const std::tuple<Pairs...>& pred_fn_pairs, const Default& default_fn, CaseOptions options = {},
           detail::Site site = detail::Site::current()) {
  return detail::build_case(site, options, pred_fn_pairs, default_fn);
}
template <class... Pairs, std::invocable Default>
TYPEFLOW_REFUSING_OVERLOAD(case_, (typename detail::CaseRule<detail::TypeList<Default>, Pairs...>::verdict{}),
                           const std::tuple<Pairs...>&, const Default&, CaseOptions = {});

/// With no default, a run in which no predicate is true fails.
template <class... Pairs>
  requires(sizeof...(Pairs) > 0 && !detail::refusal<typename detail::CaseRule<detail::TypeList<>, Pairs...>::verdict>)
auto case_(const std::tuple<Pairs...>& pred_fn_pairs, CaseOptions options = {},
           detail::Site site = detail::Site::current()) {
  return detail::build_case(site, options, pred_fn_pairs);
}
template <class... Pairs>
TYPEFLOW_REFUSING_OVERLOAD(case_, (typename detail::CaseRule<detail::TypeList<>, Pairs...>::verdict{}),
                           const std::tuple<Pairs...>&, CaseOptions = {});

/// One pair, since C++ takes `std::tuple{std::pair{pred, fn}}` for `std::tuple{pred, fn}`.
template <detail::operand Predicate, std::invocable Branch, std::invocable Default>
auto case_(const std::tuple<Predicate, Branch>& pred_fn_pair, const Default& default_fn, CaseOptions options = {},
           detail::Site site = detail::Site::current()) {
  return case_(std::make_tuple(pred_fn_pair), default_fn, options, site);
}
template <detail::operand Predicate, std::invocable Branch>
auto case_(const std::tuple<Predicate, Branch>& pred_fn_pair, CaseOptions options = {},
           detail::Site site = detail::Site::current()) {
  return case_(std::make_tuple(pred_fn_pair), options, site);
}

/// The result of function number `branch_index`. An index out of range runs the last one.
template <detail::operand Index, std::invocable... Branches>
  requires(!detail::refusal<detail::SwitchVerdict<Index, Branches...>>)
auto switch_case(const Index& branch_index, const std::tuple<Branches...>& branch_fns,
                 detail::Site site = detail::Site::current()) {
  const auto index = detail::to_node(branch_index);
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return control_dependencies(
        index, [&] { return detail::first_true(site, std::make_tuple(equal(index, I, site)...), branch_fns); }, site);
  }(std::make_index_sequence<sizeof...(Branches) - 1>{});
}
template <detail::operand Index, class... Branches>
TYPEFLOW_REFUSING_OVERLOAD(switch_case, (detail::SwitchVerdict<Index, Branches...>{}), const Index&,
                           const std::tuple<Branches...>&);

/// An index out of range runs `default_fn`.
template <detail::operand Index, std::invocable... Branches, std::invocable Default>
  requires(!detail::refusal<detail::SwitchVerdict<Index, Branches..., Default>>)
auto switch_case(const Index& branch_index, const std::tuple<Branches...>& branch_fns, const Default& default_fn,
                 detail::Site site = detail::Site::current()) {
  return std::apply(
      [&](const auto&... branch) { return switch_case(branch_index, std::tie(branch..., default_fn), site); },
      branch_fns);
}
template <detail::operand Index, class... Branches, std::invocable Default>
TYPEFLOW_REFUSING_OVERLOAD(switch_case, (detail::SwitchVerdict<Index, Branches..., Default>{}), const Index&,
                           const std::tuple<Branches...>&, const Default&);

}  // namespace typeflow

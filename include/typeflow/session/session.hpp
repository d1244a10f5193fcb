#pragma once

#include <array>
#include <boost/hana/filter.hpp>
#include <boost/hana/tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <functional>
#include <memory>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/lowering/recipes.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/plan/node_cache.hpp>
#include <typeflow/plan/planner.hpp>
#include <typeflow/session/callable.hpp>
#include <typeflow/session/feed.hpp>
#include <typeflow/session/feed_check.hpp>
#include <typeflow/session/fetch.hpp>

namespace typeflow {
namespace detail {

template <class X>
concept run_argument = is_feed<X> || operands<X>;

template <class X>
struct RunArgument {
  using fetched = FetchedTypes<X>;
  using fed = TypeList<>;
};
template <class E, class Values>
struct RunArgument<Feed<E, Values>> {
  using fetched = TypeList<>;
  using fed = TypeList<E>;
};

template <class... Arguments>
using FetchedBy = decltype((TypeList<>{} + ... + typename RunArgument<Arguments>::fetched{}));
template <class... Arguments>
using FedBy = decltype((TypeList<>{} + ... + typename RunArgument<Arguments>::fed{}));

template <run_argument... Arguments>
using RunVerdict = FeedsVerdict<FetchedBy<Arguments...>, FedBy<Arguments...>>;

template <operands Fetches, node_like... Inputs>
using CallableVerdict = FeedsVerdict<FetchedTypes<Fetches>, TypeList<FedType<Inputs>...>>;

/// Pointers to those of `arguments` that are feeds, or to those that are not.
template <bool Feeds, class... Arguments>
auto pick(const Arguments&... arguments) {
  return hana::filter(hana::make_tuple(&arguments...),
                      []<class X>(const X*) { return hana::bool_c < is_feed<X> == Feeds > ; });
}

}  // namespace detail

/// Runs graphs, and holds what lasts between runs: the values of variables, `first_n` counts and plans.
/// One thread at a time may use a Session.
class Session {
 public:
  Session() = default;
  Session(Session&&) noexcept = default;
  Session& operator=(Session&&) noexcept = default;
  ~Session() = default;

  /// Takes fetches (nodes, or tuples of them) and then any `tf::feed`s. Gives an Array for one fetch, and otherwise a
  /// tuple. Only what the fetches need is compiled and run.
  template <detail::run_argument... Arguments>
    requires(detail::FetchedBy<Arguments...>::size != 0 && !detail::refusal<detail::RunVerdict<Arguments...>>)
  auto run(const Arguments&... arguments) {
    const auto fetches = detail::hana::unpack(detail::pick<false>(arguments...),
                                              [](const auto*... fetch) { return std::tie(*fetch...); });
    const auto nodes = detail::fetched_nodes(fetches);
    detail::Plan& plan = *detail::hana::unpack(detail::pick<true>(arguments...), [&](const auto*... feed) {
      const std::array<detail::NodePtr, sizeof...(feed)> fed{feed->node...};
      detail::Plan& cached =
          plan_for({nodes, fed, &detail::recipes<detail::FetchedBy<Arguments...>, detail::FedBy<Arguments...>>});
      [[maybe_unused]] void** cell = cached.feeds.data();
      ((*cell++ = const_cast<void*>(static_cast<const void*>(feed->values.data()))), ...);
      return &cached;
    });
    using All = detail::Results<std::remove_const_t<decltype(fetches)>>;
    if constexpr (std::tuple_size_v<All> == 1) {
      return detail::run_into<std::tuple_element_t<0, All>>(plan);
    } else {
      return detail::run_into<All>(plan);
    }
  }
  template <class... Arguments>
  auto run(const Arguments&...) -> typename detail::RunVerdict<Arguments...>::message;

  /// Plans `fetches` once, as a function of `inputs`: placeholders, or any other nodes.
  template <detail::operands Fetches, detail::node_like... Inputs>
    requires(!detail::refusal<detail::CallableVerdict<Fetches, Inputs...>>)
  auto make_callable(const Fetches& fetches, const Inputs&... inputs) {
    const auto nodes = detail::fetched_nodes(fetches);
    return Callable<detail::Results<Fetches>(detail::ArrayOf<detail::SpecOf<Inputs>>...)>(
        {state(),
         {nodes.begin(), nodes.end()},
         {detail::checked(detail::fed_node(inputs).node_)...},
         &detail::recipes<detail::FetchedTypes<Fetches>, detail::TypeList<detail::FedType<Inputs>...>>});
  }
  template <class Fetches, class... Inputs>
  auto make_callable(const Fetches&, const Inputs&...) -> typename detail::CallableVerdict<Fetches, Inputs...>::message;

  /// From now on the text of every Print and print in this Session, and in its callables, goes to `callback` instead of
  /// to its stream: one call for each, with no log prefix. An empty callback restores the streams.
  void redirect_prints(std::function<void(std::string_view)> callback) { state()->on_print = std::move(callback); }

  /// For the library.
  friend detail::State& state_of(Session& session) { return *session.state(); }

 private:
  /// Made on first use, so a Session that was moved from is a new one.
  [[gnu::cold, gnu::noinline]] const std::shared_ptr<detail::State>& state() {
    if (!state_) state_.reset(new detail::State);
    return state_;
  }

  [[gnu::cold, gnu::noinline]] detail::Plan& plan_for(const detail::Request& request) {
    detail::Digest key{request.fetches.size(), request.feeds.size()};
    for (const detail::NodePtr& fetch : request.fetches) key = key.then(fetch->serial);
    for (const detail::NodePtr& fed : request.feeds)
      key = key.then(fed->type->digest).then(fed->op->feed_name.empty() ? fed->serial : 0);
    if (detail::Payload* const cached = state()->plans.find(key)) return static_cast<detail::Plan&>(*cached);

    auto* const plan = new detail::Plan;
    std::unique_ptr<detail::Payload> owned(plan);
    detail::make_plan(*plan, *state_, request);
    state_->plans.keep(key, request.fetches, std::move(owned), plan->records.bytes() + plan->arena_bytes);
    return *plan;
  }

  std::shared_ptr<detail::State> state_;
};

}  // namespace typeflow

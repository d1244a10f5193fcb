#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/core/allocation.hpp>
#include <typeflow/lowering/recipes.hpp>
#include <typeflow/ops/control/argument_order.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/ops/effects/variable_list.hpp>
#include <typeflow/plan/node_cache.hpp>
#include <typeflow/plan/planner.hpp>
#include <typeflow/plan/threads.hpp>
#include <typeflow/session/callable.hpp>
#include <typeflow/session/feed.hpp>
#include <typeflow/session/feed_check.hpp>
#include <typeflow/session/fetch.hpp>
#include <typeflow/session/row_counts.hpp>

namespace typeflow {
namespace detail {

/// Stands for an argument that was not given.
struct NoArgument {};

template <class X>
concept run_argument = is_feed<X> || operands<X> || std::same_as<X, NoArgument>;

template <class X>
struct RunArgument {
  using results = TypeList<Results<X>>;
  using fetched = FetchedTypes<X>;
  using fed = TypeList<>;
};
template <class E, class Values>
struct RunArgument<Feed<E, Values>> {
  using results = TypeList<>;
  using fetched = TypeList<>;
  using fed = TypeList<E>;
};
template <>
struct RunArgument<NoArgument> {
  using results = TypeList<>;
  using fetched = TypeList<>;
  using fed = TypeList<>;
};

template <class... Arguments>
using FetchedBy = decltype((TypeList<>{} + ... + typename RunArgument<Arguments>::fetched{}));
template <class... Arguments>
using FedBy = decltype((TypeList<>{} + ... + typename RunArgument<Arguments>::fed{}));

template <run_argument... Arguments>
using RunVerdict = FeedsVerdict<FetchedBy<Arguments...>, FedBy<Arguments...>>;

/// Arguments that can be run, and of which several may have been built in the call.
template <class... Arguments>
concept needs_ordering = temporaries_among<Arguments...> > 1 && !refusal<RunVerdict<std::remove_cvref_t<Arguments>...>>;

template <operands Fetches, node_like... Inputs>
using CallableVerdict = FeedsVerdict<FetchedTypes<Fetches>, TypeList<OwnNodeOf<Inputs>...>>;

template <class R>
R one_or_tuple(TypeList<R>);
template <class... Rs>
std::tuple<Rs...> one_or_tuple(TypeList<Rs...>);

template <class... Arguments>
using RunResult = decltype(detail::one_or_tuple((TypeList<>{} + ... + typename RunArgument<Arguments>::results{})));

[[gnu::noinline]] inline void hold(NodePtr& place, const NodePtr& node) { place = checked(node); }

/// The arguments of one run, sorted into fetches and feeds. Every `run` compiles this, so little of it is inline.
template <std::size_t Fetches, std::size_t Feeds>
class SortedArguments {
 public:
  SortedArguments() = default;
  SortedArguments(const SortedArguments&) = delete;
  SortedArguments& operator=(const SortedArguments&) = delete;
  [[gnu::noinline]] ~SortedArguments() = default;

  template <class X>
  void add(const X& argument) {
    if constexpr (is_feed<X>) {
      values_[feed_count_] = argument.values.data();
      hold(nodes_[Fetches + feed_count_++], argument.node);
    } else if constexpr (tuple<X>) {
      for_each_leaf(argument, [this](const auto& fetch) { this->add(fetch); });
    } else if constexpr (expression<X>) {
      hold(nodes_[fetch_count_++], argument.node_);
    } else if constexpr (!std::same_as<X, NoArgument>) {
      add(fetched_node(argument));
    }
  }

  Request request(const Recipes& recipes) const { return {{nodes_, Fetches}, {nodes_ + Fetches, Feeds}, &recipes}; }

  void feed(Plan& plan) const {
    for (std::size_t i = 0; i != Feeds; ++i) plan.feeds[i].point_at(values_[i]);
  }

  /// A callback may replace the Session, whose state must last through the run.
  std::shared_ptr<State> state;

 private:
  NodePtr nodes_[Fetches + Feeds];
  const void* values_[Feeds + 1]{};
  std::size_t fetch_count_ = 0;
  std::size_t feed_count_ = 0;
};

/// As `run_into`, where some of the feeds among `arguments` have an `upto` axis.
template <class R>
R run_on_live_rows(Plan& plan, const auto&... arguments) {
  RowCounts& counts = RowCounts::of(plan);
  std::size_t index = 0;
  const auto note = [&]<class X>([[maybe_unused]] const X& argument) {
    if constexpr (is_feed<X>) {
      using Values = decltype(argument.values);
      if constexpr (upto_array<Values>) counts.feed<typename Values::shape>(index, argument.values.size());
      ++index;
    }
  };
  (note(arguments), ...);
  counts.settle();
  R results = run_into<R>(plan);
  counts.size_results(results);
  return results;
}

template <class Callback>
struct CallbackSink : PrintSink {
  explicit CallbackSink(Callback given) : callback(std::move(given)) {}
  void take(std::string_view text) override { callback(text); }
  Callback callback;
};

}  // namespace detail

struct SessionOptions {
  /// How many threads share each large product, convolution or elementwise loop. More than one needs OpenMP. The
  /// results are the same for any number.
  int threads = 1;
  /// Otherwise a run takes numbers below the smallest normal one (1e-38 for float) for zero, which is much faster.
  bool keep_subnormals = false;
};

/// Runs graphs, and holds what lasts between runs: the values of variables, `first_n` counts and plans.
/// One thread at a time may use a Session.
class Session {
 public:
  Session() = default;
  [[gnu::always_inline]] explicit Session(SessionOptions options) {
    if (options.threads < 1)
      detail::fail({"a Session needs at least 1 thread, not ", detail::Decimal(options.threads)});
    if (options.threads > 1) detail::use_threads(*state(), options.threads);
    if (options.keep_subnormals) state()->keeps_subnormals = true;
  }
  Session(Session&&) noexcept = default;
  Session& operator=(Session&&) noexcept = default;
  [[gnu::noinline]] ~Session() = default;

  /// Takes fetches (nodes, or tuples of them) and then any `tf::feed`s. Gives an Array for one fetch, and otherwise a
  /// tuple. Only what the fetches need is compiled and run.
  template <detail::run_argument... Arguments>
    requires(detail::FetchedBy<Arguments...>::size != 0 && !detail::refusal<detail::RunVerdict<Arguments...>>)
  TYPEFLOW_PER_TARGET auto run(const Arguments&... arguments) {
    using Fetched = detail::FetchedBy<Arguments...>;
    using Fed = detail::FedBy<Arguments...>;
    detail::SortedArguments<Fetched::size, Fed::size> sorted;
    (sorted.add(arguments), ...);
    detail::Request request = sorted.request(detail::recipes_to_run<Fetched, Fed>());
    if constexpr (detail::any_upto(Fed{})) request.count_rows = &detail::RowCounts::add_to;
    detail::Plan& plan = plan_for(request, sorted.state);
    sorted.feed(plan);
    if constexpr (detail::any_upto(Fed{})) {
      return detail::run_on_live_rows<detail::RunResult<Arguments...>>(plan, arguments...);
    } else {
      return detail::run_into<detail::RunResult<Arguments...>>(plan);
    }
  }
  template <class... Arguments>
  auto run(const Arguments&...) -> decltype(message_of(detail::RunVerdict<Arguments...>{}));

  /// Nodes that are built among the arguments run from left to right.
  template <TYPEFLOW_ORDERED_TYPES(detail::NoArgument)>
    requires detail::needs_ordering<TYPEFLOW_ORDERED(X)>
  TYPEFLOW_PER_TARGET auto run(TYPEFLOW_ORDERED_PARAMETERS) {
    order.left_to_right(TYPEFLOW_ORDERED(x));
    return [this](const auto&... arguments) { return this->run(arguments...); }(TYPEFLOW_ORDERED(x));
  }
  template <class... Arguments>
    requires detail::too_many_to_order<Arguments...>
  auto run(Arguments&&...) -> over_16_arguments_have_no_order_so_pass_one_std_tuple_in_braces<>;

  /// Plans `fetches` once, as a function of `inputs`: placeholders, or any other nodes.
  template <detail::operands Fetches, detail::node_like... Inputs>
    requires(!detail::refusal<detail::CallableVerdict<Fetches, Inputs...>>)
  TYPEFLOW_PER_TARGET auto make_callable(const Fetches& fetches, const Inputs&... inputs) {
    const auto nodes = detail::fetched_nodes(fetches);
    return Callable<detail::Results<Fetches>(detail::ArrayOf<detail::SpecOf<Inputs>>...)>(
        {state(),
         {nodes.begin(), nodes.end()},
         {detail::checked(detail::own_node(inputs).node_)...},
         &detail::recipes_to_run<detail::FetchedTypes<Fetches>, detail::TypeList<detail::OwnNodeOf<Inputs>...>>()});
  }
  template <class Fetches, class... Inputs>
  auto make_callable(const Fetches&, const Inputs&...)
      -> decltype(message_of(detail::CallableVerdict<Fetches, Inputs...>{}));

  /// A new Session, for another thread, that reads the variables in `weights` from this one's memory and cannot assign
  /// them. Its other variables, `first_n` counts, random numbers and plans are its own. It may outlive this Session.
  template <detail::holds_variables Weights>
  [[nodiscard]] Session share(const Weights& weights) {
    Session other;
    other.state()->branch_from(state());
    for (const detail::KeyedVariable& variable : detail::keyed_variables(weights))
      other.state_->borrow(*variable.memory);
    return other;
  }

  /// From now on the text of every Print and print in this Session, and in its callables, goes to `callback` instead of
  /// to its stream: one call for each, with no log prefix.
  template <std::invocable<std::string_view> Callback>
  void redirect_prints(Callback callback) {
    if constexpr (requires { callback = nullptr; }) {
      if (!callback) return redirect_prints(nullptr);
    }
    state()->print_sink = detail::shared<detail::PrintSink>(new detail::CallbackSink<Callback>(std::move(callback)));
  }

  /// Restores the streams.
  void redirect_prints(std::nullptr_t) { state()->print_sink = nullptr; }

  /// For the library.
  friend detail::State& state_of(Session& session) { return *session.state(); }

 private:
  /// Made on first use, so a Session that was moved from is a new one.
  TYPEFLOW_PER_TARGET [[gnu::noinline]] const std::shared_ptr<detail::State>& state() {
    if (!state_) state_ = detail::shared(new detail::State);
    state_->serial_source.check();
    return state_;
  }

  [[gnu::noinline]] detail::Plan& plan_for(const detail::Request& request, std::shared_ptr<detail::State>& holder) {
    holder = state();
    detail::Digest key{request.fetches.size(), request.feeds.size()};
    for (const detail::NodePtr& fetch : request.fetches) key = key.then(fetch->identity);
    for (const detail::NodePtr& fed : request.feeds)
      key = key.then(fed->type->digest).then(fed->op->feed_name.empty() ? fed->identity : 0);
    auto* const cached = static_cast<detail::Plan*>(state_->plans.find(key));
    if (cached == nullptr) return add_plan(key, request);
    cached->check_idle();
    return *cached;
  }

  [[gnu::cold, gnu::noinline]] detail::Plan& add_plan(detail::Digest key, const detail::Request& request) {
    auto* const plan = new detail::Plan;
    std::unique_ptr<detail::Payload> owned(plan);
    detail::make_plan(*plan, *state_, request);
    state_->plans.keep(key, request.fetches, std::move(owned), plan->records.bytes() + plan->working_bytes());
    return *plan;
  }

  std::shared_ptr<detail::State> state_;
};

}  // namespace typeflow

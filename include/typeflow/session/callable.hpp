#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include <typeflow/building/inference.hpp>
#include <typeflow/plan/planner.hpp>
#include <typeflow/session/feed.hpp>
#include <typeflow/session/fetch.hpp>
#include <typeflow/session/row_counts.hpp>

namespace typeflow {
namespace detail {

template <std::size_t Index>
struct Input;
template <std::size_t Wanted, std::size_t Given>
struct callable_takes_first_number_of_inputs_not_second;

/// All that a callable needs to plan itself, and keeps alive.
struct Preparation {
  std::shared_ptr<State> state;
  std::vector<NodePtr> fetches;
  std::vector<NodePtr> inputs;
  const Recipes* recipes;
};

template <class... Inputs, class... Given>
constexpr auto call_verdict(TypeList<Inputs...>, TypeList<Given...>) {
  if constexpr (sizeof...(Inputs) != sizeof...(Given)) {
    return Refusal<callable_takes_first_number_of_inputs_not_second<sizeof...(Inputs), sizeof...(Given)>>{};
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return first_refusal(feed_verdict<Input<I>, SpecOf<Inputs>, Given>()..., Accepted{});
    }(std::index_sequence_for<Inputs...>{});
  }
}

/// Whether a tensor of type `In` at `data` lies inside `result`.
template <class In, class R>
bool lies_in(const void* data, const R& result) {
  if constexpr (array<R> || upto_array<R>) {
    if constexpr (std::same_as<typename In::dtype, typename R::dtype> && In::shape::size <= R::shape::size) {
      const auto distance = reinterpret_cast<std::uintptr_t>(data) - reinterpret_cast<std::uintptr_t>(result.data());
      return distance < SpecOf<R>::layout.bytes;
    }
  }
  return false;
}

}  // namespace detail

template <class Signature>
class Callable;

/// A prepared run, from `Session::make_callable`. Its type names only Arrays, so it can be a member:
/// `tf::Callable<tf::Array<float, 4>(tf::Array<float, 2>)>`. It shares its Session's variables, and may outlive it.
/// A copy has its own working memory and results.
template <class Result, class... Inputs>
  requires((detail::array<Inputs> || detail::upto_array<Inputs>) && ...)
class Callable<Result(Inputs...)> {
  template <class... Given>
  using Verdict = decltype(detail::call_verdict(detail::TypeList<Inputs...>{}, detail::TypeList<Given...>{}));

  static constexpr bool has_upto = detail::any_upto(detail::TypeList<Inputs...>{});

 public:
  explicit Callable(detail::Preparation preparation) : prepared_(std::make_unique<Prepared>(std::move(preparation))) {}
  Callable(const Callable& other) : Callable(other.prepared_->preparation) {}
  Callable(Callable&&) noexcept = default;
  Callable& operator=(Callable other) noexcept {
    prepared_ = std::move(other.prepared_);
    return *this;
  }
  ~Callable() = default;

  /// Reads the inputs in place and allocates nothing. The result is valid until the next call.
  template <class... Given>
    requires(!detail::refusal<Verdict<Given...>>)
  const Result& operator()(const Given&... values) const {
    Prepared& prepared = *prepared_;
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (prepared.template feed<I>(values), ...);
    }(std::index_sequence_for<Given...>{});
    if constexpr (has_upto) {
      detail::RowCounts& counts = detail::RowCounts::of(prepared.plan);
      counts.settle();
      counts.size_results(prepared.results);
    }
    prepared.plan.run();
    return prepared.results;
  }
  template <class... Given>
  auto operator()(const Given&...) const -> typename Verdict<Given...>::message;

 private:
  struct Prepared {
    explicit Prepared(detail::Preparation from) : preparation(std::move(from)) {
      detail::Request request{preparation.fetches, preparation.inputs, preparation.recipes};
      if constexpr (has_upto) request.count_rows = &detail::RowCounts::add_to;
      detail::make_plan(plan, *preparation.state, request);
      detail::point_outputs_at(plan, results);
    }

    /// Input `I` is read where it is, unless it is not flat memory or the run would overwrite it. Fewer rows than the
    /// bound are copied too, so that every step may take its operands to have the bound's size.
    template <std::size_t I, class Given>
    [[gnu::always_inline]] void feed(const Given& value) {
      auto& copy = std::get<I>(copies);
      using In = std::remove_reference_t<decltype(copy)>;
      detail::Port& port = plan.feeds[I];
      if constexpr (detail::number<Given>) {
        copy[0] = detail::convert_number<typename In::dtype>(value);
      } else {
        if constexpr (In::shape::has_upto) {
          detail::RowCounts::of(plan).feed<typename In::shape>(I, std::size(value));
          if (std::size(value) != In::shape::size) {
            std::copy_n(std::begin(value), std::size(value), copy.data());
            return port.point_at(copy.data());
          }
        } else if (std::size(value) != In::size()) {
          detail::fail_feed_length(*preparation.inputs[I], std::size(value));
        }
        if constexpr (std::contiguous_iterator<decltype(std::begin(value))>) {
          const void* const data = std::to_address(std::begin(value));
          if (data == port.address) [[likely]]
            return;
          bool is_a_result = false;
          detail::for_each_leaf(results, [&](const auto& result) { is_a_result |= detail::lies_in<In>(data, result); });
          if (!is_a_result) return port.point_at(data);
        }
        copy_elements(value, copy.data());
      }
      port.point_at(copy.data());
    }

    template <class T>
    [[gnu::noinline]] static void copy_elements(const auto& range, T* next) {
      for (const T element : range) *next++ = element;
    }

    detail::Preparation preparation;
    detail::Plan plan;
    alignas(detail::buffer_alignment) Result results = detail::blank_results<Result>();
    std::tuple<Inputs...> copies = detail::blank_results<std::tuple<Inputs...>>();
  };

  std::unique_ptr<Prepared> prepared_;
};

}  // namespace typeflow

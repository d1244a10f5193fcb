#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <tuple>
#include <utility>

#include <typeflow/building/inference.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/plan/planner.hpp>
#include <typeflow/plan/precomputation.hpp>
#include <typeflow/session/feed.hpp>
#include <typeflow/session/fetch.hpp>
#include <typeflow/session/result_slots.hpp>
#include <typeflow/session/row_counts.hpp>

namespace typeflow {

template <std::size_t Wanted, std::size_t Given>
struct callable_takes_first_number_of_inputs_not_second;

namespace detail {

template <std::size_t Index>
struct Input;

/// All that a callable needs to plan itself, and keeps alive.
struct Preparation {
  std::shared_ptr<State> state;
  Vector<NodePtr> fetches;
  Vector<NodePtr> inputs;
  const Recipes* recipes;

  /// Touches all of the plan's memory too, so that the first call has no page to wait for.
  [[gnu::noinline]] void make(Plan& plan, decltype(Request::count_rows) count_rows) const {
    make_plan(plan, *state, {fetches, inputs, recipes, count_rows, &Precomputation::hoist});
    plan.arena.zeroed(plan.arena_bytes);
  }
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

/// What a call is given for an input of type `In`: a number, flat memory, or another container.
template <class In>
struct CallArgument {
  using T = typename In::dtype;

  template <class Given>
    requires(!refusal<decltype(feed_verdict<Input<0>, SpecOf<In>, Given>())>)
  [[gnu::always_inline]] CallArgument(const Given& value) {
    if constexpr (number<Given>) {
      scalar = convert_number<T>(value);
    } else if constexpr (std::contiguous_iterator<decltype(std::begin(value))>) {
      kind = Kind::flat;
      size = std::size(value);
      source = std::to_address(std::begin(value));
    } else {
      kind = Kind::container;
      size = std::size(value);
      source = std::addressof(value);
      copy_container = [](const void* container, T* next) {
        for (const T element : *static_cast<const Given*>(container)) *next++ = element;
      };
    }
  }

  enum class Kind : std::uint8_t { scalar, flat, container };

  Kind kind = Kind::scalar;
  T scalar{};
  std::size_t size = 1;
  const void* source = nullptr;
  void (*copy_container)(const void* container, T* target) = nullptr;
};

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
  explicit Callable(detail::Preparation preparation)
      : prepared_(detail::shared<detail::Payload>(new Prepared(std::move(preparation)))) {}
  Callable(const Callable& other) : Callable(other.prepared().preparation) {}
  Callable(Callable&&) noexcept = default;
  Callable& operator=(Callable other) noexcept {
    prepared_.swap(other.prepared_);
    return *this;
  }
  ~Callable() {
    if (prepared_) prepared().first_slot.keep_alive_while_taken(prepared_);
  }

  /// Reads the inputs in place and allocates nothing. The result is valid until the end of the expression, whatever
  /// other calls that holds, and after it until the next call.
  [[gnu::always_inline]] const Result& operator()(
      const detail::CallArgument<Inputs>&... values,
      detail::SlotLease&& lease = detail::SlotLease(__builtin_FUNCTION())) const {
    Prepared& call = prepared();
    Slot& slot = call.free_slot();
    lease.take(slot);
    call.feed(std::index_sequence_for<Inputs...>{}, values...);
    if constexpr (has_upto) {
      detail::RowCounts& counts = detail::RowCounts::of(call.plan);
      counts.settle();
      counts.size_results(slot.results);
    }
    call.plan.run();
    return slot.results;
  }
  template <class... Given>
  auto operator()(const Given&...) const -> decltype(message_of(Verdict<Given...>{}));

  /// The memory that it needs beside its inputs, its results and the Session's variables.
  std::size_t working_bytes() const { return prepared().plan.working_bytes(); }

 private:
  struct Slot : detail::ResultSlot {
    static detail::ResultSlot* make() { return new Slot; }

    alignas(detail::buffer_alignment) Result results{};
  };

  struct Prepared : detail::Payload {
    /// An expression with more calls than this allocates more slots, the first time it runs.
    static constexpr int slots_at_first = 3;

    explicit Prepared(detail::Preparation from) : preparation(std::move(from)) {
      if constexpr (has_upto) {
        preparation.make(plan, &detail::RowCounts::add_to);
      } else {
        preparation.make(plan, nullptr);
      }
      first_slot.add_slots(slots_at_first - 1, &Slot::make);
      choose_slot();
    }

    /// The plan stays pointed at `current` for as long as that is the first free slot.
    [[gnu::always_inline]] Slot& free_slot() {
      if (!current->was_wrapped && first_slot.is_first_free(*current)) [[likely]]
        return *current;
      return choose_slot();
    }

    [[gnu::noinline]] Slot& choose_slot() {
      plan.check_idle();
      auto* const slot = static_cast<Slot*>(&first_slot.choose_after(*current, &Slot::make));
      detail::point_outputs_at(plan, slot->results);
      // An input that was safe to read in place may lie in this slot, so each is looked at anew.
      for (detail::Port& port : plan.feeds) port.address = nullptr;
      return *(current = slot);
    }

    template <std::size_t... Index>
    [[gnu::always_inline]] void feed(std::index_sequence<Index...>, const detail::CallArgument<Inputs>&... values) {
      (feed(Index, values, std::get<Index>(copies)), ...);
    }

    /// An input is read where it is, unless it is not flat memory or the run would overwrite it. Fewer rows than the
    /// bound are copied too, so that every step may take its operands to have the bound's size.
    template <class In>
    [[gnu::always_inline]] void feed(std::size_t index, const detail::CallArgument<In>& value, In& copy) {
      using Kind = typename detail::CallArgument<In>::Kind;
      detail::Port& port = plan.feeds[index];
      if constexpr (In::shape::has_upto) {
        detail::RowCounts::of(plan).feed<typename In::shape>(index, value.size);
      } else if (value.size != In::size()) {
        detail::fail_feed_length(*preparation.inputs[index], value.size);
      }
      if (value.kind == Kind::flat && value.size == In::shape::size) {
        if (value.source != port.address) [[unlikely]]
          read_from(value.source, port, copy);
        return;
      }
      if (value.kind == Kind::flat && value.size != 0)
        std::memcpy(copy.data(), value.source, value.size * sizeof copy[0]);
      if (value.kind == Kind::scalar) copy[0] = value.scalar;
      if (value.kind == Kind::container) value.copy_container(value.source, copy.data());
      port.point_at(copy.data());
    }

    template <class In>
    [[gnu::noinline]] void read_from(const void* data, detail::Port& port, In& copy) {
      bool is_a_result = false;
      detail::for_each_leaf(current->results,
                            [&](const auto& part) { is_a_result |= detail::lies_in<In>(data, part); });
      port.point_at(is_a_result ? std::memcpy(copy.data(), data, detail::SpecOf<In>::layout.bytes) : data);
    }

    Slot first_slot;
    Slot* current = &first_slot;
    detail::Preparation preparation;
    detail::Plan plan;
    std::tuple<Inputs...> copies{};
  };

  Prepared& prepared() const {
    if (!prepared_) detail::fail({"a Callable that was moved from was used; assign a callable to it first"});
    return static_cast<Prepared&>(*prepared_);
  }

  /// Shared only with the calls that are under way when this dies.
  std::shared_ptr<detail::Payload> prepared_;
};

}  // namespace typeflow

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/building/build.hpp>
#include <typeflow/building/inference.hpp>
#include <typeflow/building/view.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/graph/context.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/plan/planner.hpp>
#include <typeflow/session/feed_check.hpp>
#include <typeflow/session/fetch.hpp>
#include <typeflow/session/questions.hpp>

namespace typeflow {

template <class...>
struct a_function_cannot_use_a_Variable_so_use_Session_make_callable;

namespace detail {

/// What the body is traced on. The index keeps arguments of one spec apart as types.
template <std::size_t Index, class S>
struct Argument : Operation {
  static constexpr auto traits = Traits{.name = "argument", .tracing = Tracing::starts};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr S infer() { return {}; }
  static void plan(Draft& draft, Task& task) {
    if (!task.operands.empty()) return plan_alias(draft, task);
    fail_at(task.node->origin, {"it has escaped from its tf::function; return the value instead"});
  }

  /// One that needs no feed.
  static auto bound_to(const ArrayOf<S>& value) {
    const auto constant = to_node(value);
    constant.node_->recipes = &recipes<TypeList<NodeOf<Constant<S>>>>;
    auto argument = build<Argument>(Site{});
    argument.node_->inputs.push_back(constant.node_);
    return argument;
  }
};

/// The same, when the function is called on nodes.
struct PassedArgument : Alias {
  static constexpr auto traits = Traits{.name = "argument", .tracing = Tracing::starts};
  static constexpr auto infer(auto value) { return value; }
};

/// A result of such a call, which runs the call's effects.
struct CallResult : After {
  static constexpr auto traits =
      Traits{.name = "control_dependencies", .first_control_operand = 1, .tracing = Tracing::ends};
};

/// Calls `body`, gathering the effects that it builds. Each result runs them all, and so does a function around it.
auto trace(auto&& body) {
  Vector<NodePtr> effects;
  Context context;
  Vector<NodePtr>* const callers_effects = context.effects;
  context.effects = &effects;
  return build_after<CallResult>(Site{}, body, [&] {
    auto all = build<Group>(Site{});
    for (std::size_t i = 0; callers_effects != nullptr && i < effects.size(); ++i)
      callers_effects->push_back(effects[i]);
    all.node_->inputs = std::move(effects);
    return all;
  });
}

/// One traced signature of a function.
struct Trace : Allocated {
  const void* signature = nullptr;
  Vector<NodePtr> results;
  Plan plan;
  std::unique_ptr<Trace> older;
};

template <class Body, class Indices, class... Specs>
struct Signature;

template <class Body, std::size_t... I, class... Specs>
struct Signature<Body, std::index_sequence<I...>, Specs...> {
  using Returned = std::remove_cvref_t<std::invoke_result_t<Body&, const NodeOf<Argument<I, Specs>>&...>>;
  using Values = std::conditional_t<std::is_void_v<Returned>, NodeOf<Group>, Returned>;
  using verdict = decltype(first_refusal(
      Require<!holds_role<Values>(Role::variable), a_function_cannot_use_a_Variable_so_use_Session_make_callable<>>{},
      FeedsVerdict<FetchedTypes<Values>, TypeList<>>{}));

  static constexpr char identity = 0;

  static void prepare(Trace& made, State& state, Body& body) {
    Context outermost;
    outermost.scope = nullptr;
    outermost.effects = nullptr;
    const std::tuple arguments{build<Argument<I, Specs>>(Site{})...};
    const auto results = trace([&] { return body(std::get<I>(arguments)...); });
    const auto nodes = fetched_nodes(results);
    made.results.assign(nodes.begin(), nodes.end());
    const std::array<NodePtr, sizeof...(I)> fed{std::get<I>(arguments).node_...};
    make_plan(made.plan, state,
              {made.results, fed, &recipes_to_run<FetchedTypes<std::remove_const_t<decltype(results)>>>()});
  }

  /// Hands the body's effects to the function that is being traced.
  static void build_effects(Body& body, const ArrayOf<Specs>&... values) {
    const std::tuple arguments{Argument<I, Specs>::bound_to(values)...};
    static_cast<void>(body(std::get<I>(arguments)...));
  }
};

template <class Body, class... Xs>
using SignatureFor = Signature<Body, std::index_sequence_for<Xs...>, SpecAlone<Xs>...>;

struct Silence : PrintSink {
  void take(std::string_view /*text*/) override {}
};

template <class X>
concept eager_operand = array<X> || number<X>;

/// What `tf::function` returns. A copy traces anew, so copies can be called on different threads.
template <class Body>
class Function {
 public:
  explicit Function(Body body) : body_(std::move(body)) { state_.holds_variables = false; }
  Function(const Function& other) : Function(other.body_) {}
  Function& operator=(const Function&) = delete;
  ~Function() = default;

  /// On Arrays and numbers: runs now, and gives Arrays.
  template <eager_operand... Xs>
    requires(!refusal<typename SignatureFor<Body, Xs...>::verdict>)
  auto operator()(const Xs&... arguments) const {
    return call<SignatureFor<Body, Xs...>>(as_tensor<typename SpecAlone<Xs>::dtype>(arguments)...);
  }
  template <eager_operand... Xs>
  auto operator()(const Xs&...) const -> decltype(message_of(typename SignatureFor<Body, Xs...>::verdict{}));

  /// On nodes: becomes part of their graph.
  template <operand... Xs>
    requires(node_like<Xs> || ...)
  auto operator()(const Xs&... arguments) const {
    const std::tuple passed{build<PassedArgument>(Site{}, to_node(arguments))...};
    if constexpr ((DefinitionOf<NodeFor<Xs>>::is_traced || ...)) {
      return std::apply(body_, passed);
    } else {
      return trace([&] { return std::apply(body_, passed); });
    }
  }

 protected:
  /// For the debugger.
  State& state() const { return state_; }

 private:
  template <class Called>
  auto call(const auto&... arguments) const {
    Trace* found = traces_.get();
    while (found != nullptr && found->signature != &Called::identity) found = found->older.get();
    if (found == nullptr) {
      auto made = std::make_unique<Trace>();
      made->signature = &Called::identity;
      Called::prepare(*made, state_, body_);
      made->older = std::move(traces_);
      traces_ = std::move(made);
      found = traces_.get();
    }
    found->plan.check_idle();
    // Inside another function the result is needed now, but the prints belong to each call of that function.
    state_.print_sink.reset();
    if (is_tracing()) [[unlikely]] {
      Called::build_effects(body_, arguments...);
      state_.print_sink = shared<PrintSink>(new Silence);
    }
    [[maybe_unused]] Port* port = found->plan.feeds.data();
    (port++->point_at(arguments.data()), ...);
    if constexpr (std::is_void_v<typename Called::Returned>) {
      found->plan.run();
    } else {
      return run_into<Results<typename Called::Returned>>(found->plan);
    }
  }

  mutable Body body_;
  mutable State state_;
  mutable std::unique_ptr<Trace> traces_;
};

}  // namespace detail

/// Traces `body` once for each signature of dtypes and shapes, and runs it fused, with no Session. The effects that it
/// builds on its arguments run on every call, even if they are dropped.
template <class Body>
TYPEFLOW_PER_TARGET auto function(Body body) {
  return detail::Function<Body>(std::move(body));
}

}  // namespace typeflow

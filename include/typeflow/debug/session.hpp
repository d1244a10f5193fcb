#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <typeflow/debug/probing.hpp>
#include <typeflow/debug/scoped_value.hpp>
#include <typeflow/debug/unfused.hpp>
#include <typeflow/session/function.hpp>
#include <typeflow/session/session.hpp>

namespace typeflow {
namespace detail::debugger {

/// It lives in the session's State, so callables, and whatever takes a `tf::Session&`, are debugged too.
struct Debugger : Inspector {
  explicit Debugger(std::shared_ptr<Listeners> shared) : listeners(std::move(shared)) {}

  std::shared_ptr<Listeners> listeners;

  void before_demand(Demand& demand) override { UnfusedRecipes::teach(demand); }
  void before_schedule(Draft& draft) override { Probing::add_to(draft, *listeners); }
};

/// A `tf::function` whose calls tell the listeners of a debug::Session.
template <class Body>
class DebuggedFunction : public Function<Body> {
 public:
  DebuggedFunction(const Function<Body>& function, const std::shared_ptr<Listeners>& listeners)
      : Function<Body>(function), listeners_(listeners) {
    this->state().inspector = std::make_unique<Debugger>(listeners);
    this->state().keeps_subnormals = listeners->options.keep_subnormals;
  }
  DebuggedFunction(const DebuggedFunction& other) : DebuggedFunction(other, other.listeners_) {}
  DebuggedFunction& operator=(const DebuggedFunction&) = delete;
  ~DebuggedFunction() = default;

 private:
  std::shared_ptr<Listeners> listeners_;
};

}  // namespace detail::debugger

namespace debug {

/// A Session that runs each operation by itself, and looks at each value. Its calls may allocate.
class Session : public typeflow::Session {
 public:
  Session() : Session(SessionOptions{}) {}
  explicit Session(SessionOptions options) : typeflow::Session({.keep_subnormals = options.keep_subnormals}) {
    listeners().options = std::move(options);
  }

  /// Calls `callback` with each value whose name matches `pattern`, as soon as it is computed. `*` stands for any run
  /// of characters, and `?` for one. The gradient with respect to "hidden" is "gradients/hidden".
  void watch(std::string pattern, std::function<void(const Value&)> callback) {
    if (!callback) detail::fail({"watch \"", pattern, "\": the callback is empty"});
    listeners().watches.push_back({std::move(pattern), std::move(callback)});
  }

  /// The patterns that no value has matched yet: a misspelt name, or a node that no run has needed.
  std::vector<std::string> unmatched_watches() {
    std::vector<std::string> patterns;
    for (const detail::debugger::Watch& watch : listeners().watches) {
      if (!watch.has_seen) patterns.push_back(watch.pattern);
    }
    return patterns;
  }

  /// Calls `callback` before each node runs, with its operation, name and line.
  void before_each_node(std::function<void(std::string_view)> callback) {
    listeners().before_each_node = callback ? std::make_shared<decltype(callback)>(std::move(callback)) : nullptr;
  }

  /// As `run`, but gives every named value of the run, in the order they were computed.
  template <detail::run_argument... Arguments>
  std::vector<Value> record(const Arguments&... arguments) {
    std::vector<Value> values;
    const detail::debugger::ScopedValue recording(listeners().recording, &values);
    run(arguments...);
    return values;
  }

  /// A copy of a `tf::function` whose calls this Session watches and checks, as it does its own runs.
  template <class Body>
  [[nodiscard]] auto debugged(const detail::Function<Body>& function) {
    return detail::debugger::DebuggedFunction<Body>(function, shared_listeners());
  }

 private:
  detail::debugger::Listeners& listeners() { return *shared_listeners(); }

  const std::shared_ptr<detail::debugger::Listeners>& shared_listeners() {
    auto& inspector = state_of(*this).inspector;
    if (!inspector)
      inspector = std::make_unique<detail::debugger::Debugger>(std::make_shared<detail::debugger::Listeners>());
    return static_cast<detail::debugger::Debugger&>(*inspector).listeners;
  }
};

}  // namespace debug
}  // namespace typeflow

#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include <typeflow/building/build.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/graph/make_node.hpp>
#include <typeflow/plan/demand.hpp>
#include <typeflow/plan/draft.hpp>

// The nodes of a loop, in the order they are built, which is the order of their steps:
//
//   initial values | entry | variables, condition | body, next values | end | results
//
// A variable is a fresh leaf. It asks for its own initial and next value, so one that nothing needs is pruned with
// them.
namespace typeflow::detail {

/// Marks where a loop starts.
struct LoopEntry : Operation {
  static constexpr auto traits = Traits{.name = "while_loop", .role = Role::loop_entry};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr NoValue infer() { return {}; }
  static constexpr auto plan = &plan_nothing;
};

/// The inputs of a loop's end node: its entry, its condition, and then its variables, initial values and next values.
class LoopParts {
 public:
  struct Attributes : Payload {
    ScopePtr body;
  };

  explicit LoopParts(const Node& end) : end_(end) {}

  /// The loop whose variables are in `scope`.
  static LoopParts of(const Scope& scope) { return LoopParts(*scope.loop_end.lock()); }

  const Node& end() const { return end_; }
  const ScopePtr& body() const { return end_.as<Attributes>().body; }
  const Scope* head() const { return body()->parent.get(); }
  const NodePtr& entry() const { return end_.inputs[0]; }
  const NodePtr& condition() const { return end_.inputs[1]; }
  std::size_t size() const { return (end_.inputs.size() - 2) / 3; }
  const NodePtr& variable(std::size_t i) const { return end_.inputs[2 + i]; }
  const NodePtr& initial(std::size_t i) const { return end_.inputs[2 + size() + i]; }
  const NodePtr& next(std::size_t i) const { return end_.inputs[2 + 2 * size() + i]; }

  std::size_t index_of(const Node& leaf) const {
    std::size_t i = 0;
    while (variable(i).get() != &leaf) ++i;
    return i;
  }

 private:
  const Node& end_;
};

inline Task& entry_of(Draft& draft, const Scope& loop) { return *draft.task_of(*LoopParts::of(loop).entry()); }

/// A scope does not own its loop's end. So a node that has an input inside a loop, and lies outside it, does.
struct KeptLoops : Payload {
  Vector<NodePtr> ends;

  void keep(const Scope* inner, const Scope* outer) {
    for (; !encloses(inner, outer); inner = inner->parent.get()) {
      if (inner->repeats) ends.push_back(inner->loop_end.lock());
    }
  }
};

/// Its value is its own buffer, which starts as the initial value and is overwritten at the end of each iteration.
struct LoopVariableSteps {
  [[gnu::cold]] static void demand(Demand& demand, Task& task) {
    const LoopParts loop = LoopParts::of(*task.scope());
    demand.require(*loop.initial(loop.index_of(*task.node)));
    demand.require(*loop.next(loop.index_of(*task.node)));
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    const LoopParts loop = LoopParts::of(*task.scope());
    Task& entry = *draft.task_of(*loop.entry());
    task.value = draft.temporary(task.layout().bytes, entry.scope());
    draft.emit_copy(entry, draft.task_of(*loop.initial(loop.index_of(*task.node)))->value, task.value);
  }
};

template <class S, bool Traced>
struct LoopVariable : Operation, LoopVariableSteps {
  static constexpr auto traits = Traits{.name = "loop variable",
                                        .role = Role::loop_variable,
                                        .tracing = Traced ? Tracing::starts : Tracing::as_operands,
                                        .chooses_inputs = true};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr S infer() { return {}; }
};

/// An operand that is always `Flag`.
template <bool Flag>
Value constant_flag(Draft& draft) {
  static bool flag = Flag;
  static void* const cell = &flag;
  return draft.external(&cell, sizeof flag);
}

struct LoopEnd : Operation {
  /// In a `tf::function`, the dropped effects in its body need it.
  static constexpr auto traits =
      Traits{.name = "while_loop", .role = Role::loop_end, .is_effect = true, .chooses_inputs = true};
  static constexpr NoValue infer(auto... /*parts*/) { return {}; }

  [[gnu::cold]] static void demand(Demand& demand, Task& task) {
    demand.require(*LoopParts(*task.node).entry());
    demand.require(*LoopParts(*task.node).condition());
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    const LoopParts loop(*task.node);
    update_variables(draft, task, loop);

    DraftStep& jump = draft.emit(task, nullptr, {constant_flag<false>(draft)});
    jump.kind = DraftStep::Kind::test;
    jump.step.when = true;
    jump.scope = loop.body().get();
    jump.target = &draft.emit(*draft.task_of(*loop.entry()), nullptr);
    jump.target->loop_end = &jump;
  }

 private:
  /// All at once: a next value that lies in a variable's buffer is set aside before any variable is written.
  [[gnu::cold]] static void update_variables(Draft& draft, Task& task, const LoopParts& loop) {
    const Span<Value> sources = draft.records.zeroed<Value>(loop.size());
    for (std::size_t i = 0; i < loop.size(); ++i) {
      const Task* const variable = draft.task_of(*loop.variable(i));
      if (variable == nullptr) continue;
      const Value next = draft.task_of(*loop.next(i))->value;
      if (next.buffer == variable->value.buffer) continue;
      sources[i] = next;
      for (std::size_t k = 0; k < i; ++k) {
        const Task* const earlier = draft.task_of(*loop.variable(k));
        if (earlier == nullptr || earlier->value.buffer != next.buffer) continue;
        sources[i] = draft.temporary(next.bytes, loop.body().get());
        draft.emit_copy(task, next, sources[i]).scope = loop.body().get();
      }
    }
    for (std::size_t i = 0; i < loop.size(); ++i) {
      if (sources[i].buffer == nullptr) continue;
      draft.emit_copy(task, sources[i], draft.task_of(*loop.variable(i))->value).scope = loop.body().get();
    }
  }
};

/// What a node of a loop holds when the loop has ended. A second operand, the loop's end, brings in the loop's type.
struct LoopResult : Operation {
  static constexpr auto traits = Traits{.name = "while_loop", .role = Role::loop_result};
  static constexpr auto infer(auto value, auto... /*end*/) { return value; }
  static constexpr auto plan = &plan_alias;
};

/// A node of type `type`, in `outer`, that takes `value` out of its loop.
[[gnu::noinline]] inline NodePtr leave_loop(const NodeType& type, const NodePtr& value, const NodePtr& end,
                                            const ScopePtr& outer) {
  NodePtr result = make_node(type, value->origin.site, {});
  result->scope = outer;
  result->inputs.push_back(value);
  if (end) result->inputs.push_back(end);
  return result;
}

/// Puts a loop together, part by part, in the current scope.
class LoopBuilder {
 public:
  [[gnu::noinline]] LoopBuilder(const NodeType& entry, Site site, std::size_t iterations)
      : entry_(make_node(entry, site, {})), head_(open_scope(nullptr, true)) {
    head_->repeats = true;
    head_->iterations = iterations;
  }

  /// The scope of the variables and the condition, and that of the body.
  const ScopePtr& head() const { return head_; }
  const ScopePtr& body() const { return body_; }

  [[gnu::noinline]] NodePtr add_variable(const NodeType& type, const NodePtr& initial) {
    check_visible(*checked(initial), entry_->scope.get());
    initials_.push_back(initial);
    variables_.push_back(make_node(type, entry_->origin.site, {}));
    variables_.back()->scope = head_;
    return variables_.back();
  }

  [[gnu::noinline]] void set_condition(const NodePtr& condition) {
    Context context;
    context.scope = head_;
    body_ = open_scope(checked(condition), true);
  }

  /// One for each variable, in order.
  void add_next(const NodePtr& value) { nexts_.push_back(value); }

  [[gnu::noinline]] NodePtr finish(const NodeType& type) const {
    NodePtr end = make_node(type, entry_->origin.site, {});
    end->scope = entry_->scope;
    add_input(*end, entry_, body_.get());
    add_input(*end, body_->guard, body_.get());
    for (const auto* nodes : {&variables_, &initials_, &nexts_}) {
      for (const NodePtr& node : *nodes) add_input(*end, node, body_.get());
    }
    attach<LoopParts::Attributes>(*end).body = body_;
    head_->loop_end = end;
    return end;
  }

 private:
  NodePtr entry_;
  ScopePtr head_;
  ScopePtr body_;
  Vector<NodePtr> variables_;
  Vector<NodePtr> initials_;
  Vector<NodePtr> nexts_;
};

}  // namespace typeflow::detail

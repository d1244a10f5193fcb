#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

#include <typeflow/building/build.hpp>
#include <typeflow/building/operand.hpp>
#include <typeflow/building/tensor.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/core/string.hpp>
#include <typeflow/graph/node_registry.hpp>
#include <typeflow/graph/paths.hpp>
#include <typeflow/ops/random/initial_values.hpp>
#include <typeflow/plan/borrowing.hpp>
#include <typeflow/plan/demand.hpp>
#include <typeflow/plan/draft.hpp>
#include <typeflow/plan/precomputation.hpp>
#include <typeflow/plan/variables.hpp>
#include <typeflow/system/bare_metal.hpp>

namespace typeflow {

template <class...>
struct this_would_be_w_itself_so_add_options_for_a_new_Variable;  // Write tf::Variable(w, {}).
template <class...>
struct a_Variable_changes_only_by_running_tf_assign;

struct VariableOptions {
  bool trainable = true;
  detail::String name = "Variable";
};

namespace detail_global {

[[gnu::visibility("default")]] inline TYPEFLOW_THREAD_LOCAL detail::Vector<detail::NodePtr>* copied_variables = nullptr;

}  // namespace detail_global

namespace detail {

/// While it lives, it gathers the variables that this thread copies. That shows what a class with private members
/// holds.
struct CopiedVariables {
  CopiedVariables() { copied_variables = &memories; }
  CopiedVariables(const CopiedVariables&) = delete;
  CopiedVariables& operator=(const CopiedVariables&) = delete;
  ~CopiedVariables() { copied_variables = outer; }

  [[gnu::noinline]] static void note(const NodePtr& memory) {
    if (copied_variables != nullptr && memory) copied_variables->push_back(memory);
  }

  Vector<NodePtr> memories;
  Vector<NodePtr>* outer = copied_variables;
};

[[noreturn]] inline void refuse_in_function(const Origin& variable) {
  fail_at(variable, {"a tf::function has no Session to keep a variable in; use Session::make_callable"});
}

/// The attributes of a variable's own node, which stands for its memory in a Session.
struct VariableRecord : Payload {
  NodePtr initial_value;
  /// Every `tf::Variable` for this memory owns that node, so it tells whether one is left.
  std::weak_ptr<Node> final_read;
  bool trainable = true;
  /// False for the state of a stream, which is no part of the model that holds it.
  bool is_parameter = true;

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    if (!draft.state.holds_variables) {
      refuse_in_function(task.node->origin);
    }
    if (draft.state.is_bound(*task.node)) {
      task.value = draft.external(draft.state.of(*task.node).value.cell(), task.layout().bytes);
      return;
    }
    task.value = InitializationChecks::of(draft).add(draft, *task.node);
    task.value.buffer->variable->belongs_to_stream = !task.node->as<VariableRecord>().is_parameter;
    draft.precompute = &Precomputation::hoist;
    draft.settle_variables = [](Draft& scheduled, DraftStep* first) {
      InitializationChecks::of(scheduled).settle(scheduled.plan, first);
      settle_borrowing(first);
    };
  }

  /// False if it is fed, or bound to weights. It then has a value, which no step changes.
  static bool is_in_session(const Task& variable) { return variable.value.buffer->variable != nullptr; }

  /// Has `task` fail here unless `variable` is initialized.
  [[gnu::cold]] static void emit_check(Draft& draft, Task& task, const Task& variable) {
    if (is_in_session(variable)) InitializationChecks::emit_check(draft, task, *variable.value.buffer->variable);
  }

  /// Records that `write`, the last step of `task`, gives `variable` a whole new value.
  [[gnu::cold]] static void finish_write(Draft& draft, Task& task, const Task& variable, DraftStep& write) {
    if (variable.feed != nullptr)
      fail_at(variable.node->origin, {"it is both fed and assigned in one run; do one or the other"});
    draft.state.check_writable(*variable.node);
    Buffer& memory = *variable.value.buffer;
    write.overwrites = &memory;
    memory.last_written = task.node->serial;
    memory.variable->is_assigned = true;
    InitializationChecks::emit_mark(draft, task, *memory.variable);
  }
};

template <class S>
struct VariableMemory : Operation {
  static constexpr auto traits = Traits{.name = "Variable", .role = Role::variable};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &VariableRecord::plan;
};

/// A variable's value at one point of a run. On behalf of another variable's initializer, a variable that has no value
/// yet gives its initial value, as in TensorFlow.
struct Read : Operation {
  static constexpr auto traits = Traits{.name = "read", .role = Role::read, .is_effect = true, .chooses_inputs = true};
  static constexpr auto infer(auto variable) { return variable; }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*variable*/) { return grad; }

  [[gnu::cold]] static void demand(Demand& demand, Task& task) {
    demand.require_operands(task);
    if (task.initializes) demand.require(initial_value(task));
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    const Task& variable = *task.operands[0];
    if (!VariableRecord::is_in_session(variable)) return plan_alias(draft, task);
    if (!task.initializes) {
      VariableRecord::emit_check(draft, task, variable);
      task.value = borrow(draft, task, variable.value);
      return;
    }
    task.value = draft.temporary(task);
    Step& step = draft
                     .emit(task, &copy_current_or_initial,
                           {variable.value, draft.task_of(initial_value(task))->value, task.value})
                     .step;
    step.arguments.context = &variable.value.buffer->variable->state->initialized;
    step.arguments.bytes = task.value.bytes;
  }

 private:
  static Node& initial_value(const Task& task) { return *task.node->inputs[0]->as<VariableRecord>().initial_value; }

  static void copy_current_or_initial(const Arguments& arguments) {
    const bool initialized = *static_cast<const bool*>(arguments.context);
    std::memcpy(arguments.get<void>(2), arguments.get<const void>(initialized ? 0 : 1), arguments.bytes);
  }
};

/// Added to a serial number, puts a node after all others.
inline constexpr std::uint64_t after_the_run = std::uint64_t{1} << 63U;

/// The leaf that `tensor` holds, if it is one, with the Tensor's recipes. That saves a fifth of a variable's nodes. It
/// changes a node that was already built, which only a program with one thread may do.
inline const NodePtr& without_tensor(const NodePtr& tensor) {
  const NodePtr& held = checked(tensor)->inputs[0];
  if (!held->inputs.empty() || held->recipes != nullptr) return tensor;
  held->recipes = tensor->recipes;
  return held;
}

[[gnu::noinline]] inline void define_variable(const NodePtr& node, const NodePtr& final_read,
                                              const NodePtr& initial_value, const VariableOptions& options) {
  node->origin.name = options.name;
  Context context;
  context.enter<VariablePlace>(context.place, options.name);
  node->origin.built_in = node->origin.named_in = context.place;
  if (is_tracing()) refuse_in_function(node->origin);
  if (node->scope)
    fail_at(node->origin, {"a variable cannot be made inside a branch or a loop; make it before, and use it there"});
  auto& record = attach<VariableRecord>(*node);
  record.initial_value = is_bare_metal ? without_tensor(initial_value) : initial_value;
  record.final_read = final_read;
  record.trainable = options.trainable;
  all_variables().add(node);
}

/// Lets a model hold `state` without listing it.
template <variable V>
V leave_out_of_models(V state) {
  own_node(state).node_->template as<VariableRecord>().is_parameter = false;
  return state;
}

}  // namespace detail

/// A tensor that keeps its value from run to run. Each Session has its own value. Copies are the same variable.
/// It is read where it is used as an operand, and that read keeps its value whatever is assigned later.
template <dtype T, std::size_t... Extents>
class Variable : detail::VariableBase {
  static_assert(!Shape<Extents...>::has_upto,
                "a Variable keeps its shape from run to run, so it cannot have tf::upto rows");

  using Spec = detail::Spec<T, Shape<Extents...>>;
  using Memory = detail::NodeOf<detail::VariableMemory<Spec>>;

 public:
  using dtype = T;
  using shape = Shape<Extents...>;

  /// Starts as `tf.get_variable` does: Glorot-uniform if it holds floats, and otherwise zero.
  [[gnu::cold]] Variable(detail::Site site = detail::Site::current())
      : Variable(detail::default_initial_value<T, Extents...>(), {}, site) {}

  /// `initial_value` is computed each time the variable's initializer runs, and only then.
  template <detail::operand_of<Spec> X>
  [[gnu::cold]] explicit Variable(const X& initial_value, const VariableOptions& options = {},
                                  detail::Site site = detail::Site::current())
      : Variable(Tensor<T, Extents...>(initial_value).node_, options, site) {}

  Variable(const Variable& other) : memory_(other.memory_), final_read_(other.final_read_) {
    detail::CopiedVariables::note(memory_.node_);
  }
  Variable(Variable&&) noexcept = default;
  Variable& operator=(const Variable&) = default;
  Variable& operator=(Variable&&) noexcept = default;
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): it only refuses.
  a_Variable_changes_only_by_running_tf_assign<> operator=(const detail::Handle&);

  auto read_value(detail::Site site = detail::Site::current()) const {
    return detail::build<detail::Read>(site, memory_);
  }

  auto operator[](detail::RowIndex<shape> row) const { return subscript(*this, row); }
  auto operator[](const detail::row_indices<shape> auto& rows) const { return subscript(*this, rows); }
  template <detail::no_row_index<shape> Index>
  brackets_need_a_first_axis_and_an_integer_index<shape, Index> operator[](const Index&) const;

  const detail::String& name() const { return detail::checked(memory_.node_)->origin.name; }
  bool trainable() const { return detail::checked(memory_.node_)->template as<detail::VariableRecord>().trainable; }

  /// For the library: the node that assignments and feeds name, and the read that a fetch stands for.
  friend const Memory& memory_of(const Variable& variable) { return variable.memory_; }
  friend const auto& final_read_of(const Variable& variable) { return variable.final_read_; }

 private:
  [[gnu::cold]] Variable(const detail::NodePtr& initial_value, const VariableOptions& options, detail::Site site)
      : memory_(detail::build<detail::VariableMemory<Spec>>(site)),
        final_read_(detail::build<detail::Read>(site, memory_)) {
    memory_.node_->recipes = &detail::recipes<detail::TypeList<Memory>>;
    final_read_.node_->serial += detail::after_the_run;
    detail::define_variable(memory_.node_, final_read_.node_, initial_value, options);
  }

  Memory memory_;
  detail::NodeOf<detail::Read, Memory> final_read_;
};

template <class T, std::size_t... Extents>
Variable(const detail::Typed<T, Shape<Extents...>>&, VariableOptions = {}) -> Variable<T, Extents...>;
template <class T, std::size_t... Extents>
Variable(const Array<T, Extents...>&, VariableOptions = {}) -> Variable<T, Extents...>;
template <class T, std::size_t... Extents>
Variable(const Variable<T, Extents...>&, VariableOptions) -> Variable<T, Extents...>;
template <detail::number N>
Variable(N, VariableOptions = {}) -> Variable<detail::NaturalDtype<N>>;

// `tf::Variable(w)` reads as a new variable, yet C++ would take it for a copy, which is `w` itself. A guide cannot
// refuse, so it leads to a Variable of an impossible shape, whose constructor does.
template <class T, std::size_t... Extents>
explicit Variable(const Variable<T, Extents...>&) -> Variable<T, SIZE_MAX, Extents...>;

template <dtype T, std::size_t... Extents>
class Variable<T, SIZE_MAX, Extents...> : public Variable<T, Extents...> {
 public:
  // g++ would print the template's arguments ahead of the text, and clang would report the argument in this file.
#ifdef __clang__
  __attribute__((unavailable("this would be w itself; write tf::Variable(w, {}) for a new one"))) explicit Variable(
      const Variable<T, Extents...>&);
#else
  explicit Variable(const Variable<T, Extents...>&, this_would_be_w_itself_so_add_options_for_a_new_Variable<> = {});
#endif
};

}  // namespace typeflow

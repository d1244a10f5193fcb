#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include <typeflow/core/span.hpp>
#include <typeflow/graph/node.hpp>
#include <typeflow/kernels/arguments.hpp>
#include <typeflow/plan/index.hpp>
#include <typeflow/plan/packing.hpp>
#include <typeflow/plan/plan.hpp>
#include <typeflow/plan/pool.hpp>
#include <typeflow/plan/recipe.hpp>
#include <typeflow/plan/state.hpp>

// A plan in the making. Operations add buffers and steps to it; the passes in this folder order and place them.
namespace typeflow::detail {

struct DraftStep;
struct Task;
struct VariableUse;

/// Memory for one tensor. It has no address until the arena is laid out, unless it lies outside the arena.
struct Buffer {
  std::size_t bytes = 0;
  /// It lies `block.offset` bytes past the address that `cell` will hold when the plan is linked.
  void* const* cell = nullptr;
  Block block{};
  /// Set if it is a variable's memory.
  VariableUse* variable = nullptr;
  /// Set if the caller provides it, or once it has a place in the arena.
  Port* port = nullptr;
  /// The scope in which it is written.
  const Scope* scope = nullptr;
  /// Set once it turns out to be the same memory as another buffer.
  Buffer* merged_into = nullptr;
  /// The variable that it borrows, and for a variable, the buffers that borrow it at the step being looked at.
  Buffer* lender = nullptr;
  Buffer* borrowers = nullptr;
  /// For a variable: the serial number of the last node so far that writes it.
  std::uint64_t last_written = 0;
  /// For plan/precomputation.hpp: it is the same from run to run, unless one of these variables changes.
  std::uint64_t sources = 0;
  bool is_steady = false;
  DraftStep* first_use = nullptr;
  DraftStep* last_use = nullptr;
  /// Its neighbour in whichever list a pass has put it in.
  Buffer* next = nullptr;

  bool is_placed() const { return cell != nullptr; }

  /// Shortens the chain as it follows it, or a long run of steps that work in place would take quadratic time.
  [[gnu::noinline]] Buffer& resolved() {
    Buffer* buffer = this;
    for (; buffer->merged_into != nullptr; buffer = buffer->merged_into) {
      if (Buffer* const further = buffer->merged_into->merged_into) buffer->merged_into = further;
    }
    return *buffer;
  }
};

/// A node's result: a part of a buffer, usually all of it.
struct Value {
  Buffer* buffer;
  std::size_t offset;
  std::size_t bytes;
  /// For a tensor with an `upto` axis: the layout of its live rows, which is set before each run.
  const Layout* live = nullptr;
};

struct DraftStep {
  enum class Kind { call, test, label };

  /// A label does nothing, but can be jumped to, and keeps its operands alive.
  Kind kind = Kind::label;
  Step step{};
  Span<Value> operands;
  const Scope* scope = nullptr;
  /// Where a test jumps to.
  DraftStep* target = nullptr;
  /// On the label that starts a loop: the test that jumps back to it, and the label of the loop around it.
  DraftStep* loop_end = nullptr;
  DraftStep* outer_loop = nullptr;
  /// The variable that it writes, element by element.
  Buffer* overwrites = nullptr;
  /// Set if it is a task's kernel, whose operands are the task's, then its value, and then scratch memory.
  const Task* kernel_of = nullptr;
  /// It may write that value over one of the task's operands.
  bool may_work_in_place = false;
  /// It fails unless a variable has a value.
  bool is_check = false;
  /// The buffers that nothing uses after it.
  Buffer* dying = nullptr;
  std::size_t position = 0;
  DraftStep* next = nullptr;
};

/// A node that the run needs.
struct Task {
  Node* node = nullptr;
  const Recipe* recipe = nullptr;
  /// The leaves of its region, then the inputs that its type does not name.
  Span<Task*> operands{};
  Value value{};
  /// The feed that stands in for its value, if any.
  const Value* feed = nullptr;
  /// False for a fed node, unless a control dependency wants its effect.
  bool runs = false;
  /// It was first reached on behalf of a variable's initial value.
  bool initializes = false;
  /// Steps run in the order of their tasks' serial numbers, whichever task's plan added them.
  DraftStep* first_step = nullptr;
  DraftStep* last_step = nullptr;
  Task* next_pending = nullptr;

  /// What its value and its steps are given, if `upto` rows have to do with it.
  const Layout* live = nullptr;
  const std::size_t* rows = nullptr;

  /// What its value's layout is while the plan runs.
  const Layout& live_layout() const { return live == nullptr ? layout() : *live; }
  const Layout& layout() const { return *node->type->layout; }
  const Scope* scope() const { return node->scope.get(); }
};

class Draft {
 public:
  Draft(Plan& made, State& session) : plan(made), state(session) {}

  Task* task_of(const Node& node) const { return tasks.find({0, node.serial}); }

  /// A buffer in the arena.
  [[gnu::noinline]] Value temporary(std::size_t bytes, const Scope* scope) {
    auto& buffer = records.make<Buffer>();
    ++buffer_count;
    buffer.bytes = bytes;
    buffer.scope = scope;
    return {&buffer, 0, bytes};
  }
  Value temporary(const Task& task) { return temporary(task.layout().bytes, task.scope()); }

  /// Memory outside the arena, whose address is in `cell`.
  [[gnu::noinline]] Value external(void* const* cell, std::size_t bytes) {
    const Value value = temporary(bytes, nullptr);
    value.buffer->cell = cell;
    return value;
  }

  Value external(Port& port, std::size_t bytes) {
    const Value value = external(&port.address, bytes);
    value.buffer->port = &port;
    return value;
  }

  /// A step that belongs to no task yet. It calls `kernel`, or is a label if that is null.
  [[gnu::noinline, gnu::cold]] DraftStep& make_step(Kernel kernel, std::initializer_list<Value> operands) {
    auto& step = records.make<DraftStep>();
    step.kind = kernel == nullptr ? DraftStep::Kind::label : DraftStep::Kind::call;
    step.step.kernel = kernel;
    step.operands = records.zeroed<Value>(operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) step.operands[i] = operands.begin()[i];
    return step;
  }

  /// Adds a step after those that `task` has, in its scope.
  [[gnu::noinline, gnu::cold]] DraftStep& emit(Task& task, Kernel kernel, std::initializer_list<Value> operands = {}) {
    DraftStep& step = make_step(kernel, operands);
    step.scope = task.scope();
    step.step.arguments.origin = &task.node->origin;
    step.step.arguments.rows = task.rows;
    (task.last_step == nullptr ? task.first_step : task.last_step->next) = &step;
    return *(task.last_step = &step);
  }

  /// As `emit`, but before the steps that `task` has.
  [[gnu::cold]] DraftStep& emit_first(Task& task, Kernel kernel, std::initializer_list<Value> operands = {}) {
    Task alone{.node = task.node, .rows = task.rows};
    DraftStep& step = emit(alone, kernel, operands);
    step.next = std::exchange(task.first_step, &step);
    if (task.last_step == nullptr) task.last_step = &step;
    return step;
  }

  /// Adds a step that takes the task's operands from number `first` on, and then `more`.
  [[gnu::noinline, gnu::cold]] DraftStep& emit_on_operands(Task& task, Kernel kernel, std::size_t first,
                                                           std::initializer_list<Value> more = {}) {
    DraftStep& step = emit(task, kernel);
    step.operands = records.zeroed<Value>(task.operands.size() - first + more.size());
    Value* next = step.operands.data();
    for (const Task* operand : task.operands.from(first)) *next++ = operand->value;
    for (const Value& value : more) *next++ = value;
    return step;
  }

  [[gnu::noinline]] DraftStep& emit_copy(Task& task, Value from, Value to) {
    DraftStep& step = emit(task, from.live == nullptr ? &copy_kernel : &copy_live_rows, {from, to});
    step.step.arguments.context = const_cast<Layout*>(from.live);
    step.step.arguments.bytes = to.bytes;
    return step;
  }

  /// Gets `from` into the whole buffer `to`, in `scope`. Where it can, it has `from` computed there in the first place.
  [[gnu::cold]] void move(Task& task, Value from, Value to, const Scope* scope) {
    if (to.bytes == 0) return;
    Buffer& source = *from.buffer;
    const bool is_free = !source.is_placed() && source.merged_into == nullptr && source.lender == nullptr;
    if (is_free && source.scope == scope && source.bytes == to.bytes) {
      source.merged_into = to.buffer;
    } else {
      emit_copy(task, from, to).scope = scope;
    }
  }

  Plan& plan;
  State& state;
  Pool records{Lifetime::brief};
  /// By serial number.
  Index<Task> tasks;
  std::size_t buffer_count = 0;
  /// How many steps at the front of the list are precomputed.
  std::size_t precomputed_count = 0;
  // Each of these passes is set by the first step that needs it, so that other programs do not compile it.
  DraftStep* (*precompute)(Draft&, DraftStep* first) = nullptr;
  void (*settle_variables)(Draft&, DraftStep* first) = nullptr;
  void (*compute_in_place)(DraftStep* first) = nullptr;
};

/// The plan of an operation with a kernel: one step, into a buffer of its own.
[[gnu::cold]] inline void plan_kernel(Draft& draft, Task& task) {
  task.value = draft.temporary(task);
  draft
      .emit_on_operands(task, task.recipe->kernel, 0,
                        {task.value, draft.temporary(task.recipe->scratch_bytes, task.scope())})
      .kernel_of = &task;
}

/// The plan of an operation whose value is its first operand's memory.
inline void plan_alias(Draft&, Task& task) { task.value = task.operands[0]->value; }

/// The plan of an operation that has no value, and only makes its operands run.
inline void plan_nothing(Draft&, Task&) {}

}  // namespace typeflow::detail

#pragma once

#include <cstddef>

#include <typeflow/core/span.hpp>
#include <typeflow/graph/make_node.hpp>
#include <typeflow/graph/node.hpp>
#include <typeflow/plan/arena.hpp>
#include <typeflow/plan/demand.hpp>
#include <typeflow/plan/draft.hpp>
#include <typeflow/plan/lifetimes.hpp>
#include <typeflow/plan/plan.hpp>
#include <typeflow/plan/recipe.hpp>
#include <typeflow/plan/schedule.hpp>
#include <typeflow/plan/state.hpp>

namespace typeflow::detail {

/// What a plan is made from. The plan points into the fetches' graphs, and must not run once one of them has died.
struct Request {
  Span<const NodePtr> fetches;
  Span<const NodePtr> feeds;
  const Recipes* recipes;
  /// A pass for feeds with an `upto` axis, which a program without them does not compile.
  void (*count_rows)(Draft&, const Demand&, const Request&) = nullptr;
  /// The pass of plan/precomputation.hpp, for a plan that should have it even if it uses no variable.
  DraftStep* (*precompute)(Draft&, DraftStep* first) = nullptr;
};

[[noreturn, gnu::cold]] inline void fail_uncounted(const Node& node) {
  fail_at(node.origin, {"no feed says how many of its upto rows are live; feed the input that it goes with, and make "
                        "zeros for that with tf::zeros_like"});
}

/// Writes the scheduled steps, less the labels, into the plan.
[[gnu::cold]] inline void link_steps(Plan& plan, DraftStep* first, std::size_t precomputed_count) {
  std::size_t count = 0;
  std::size_t operand_count = 0;
  for (DraftStep* draft = first; draft != nullptr; draft = draft->next) {
    draft->position = count;
    if (draft->kind == DraftStep::Kind::label) continue;
    ++count;
    operand_count += draft->operands.size();
  }
  const Span<Step> steps = plan.records.zeroed<Step>(count);
  void** slot = plan.records.zeroed<void*>(operand_count).data();
  Port::Use* use = plan.records.zeroed<Port::Use>(operand_count).data();
  for (const DraftStep* draft = first; draft != nullptr; draft = draft->next) {
    if (draft->kind == DraftStep::Kind::label) continue;
    Step& step = steps[draft->position] = draft->step;
    if (draft->target != nullptr) step.target = steps.data() + draft->target->position;
    step.arguments.addresses = slot;
    for (const Value& operand : draft->operands) {
      const Buffer& buffer = operand.buffer->resolved();
      const std::size_t offset = buffer.block.offset + operand.offset;
      if (buffer.port == nullptr) {
        *slot++ = static_cast<std::byte*>(*buffer.cell) + offset;
      } else {
        *use = {slot++, offset, buffer.port->uses};
        buffer.port->uses = use++;
      }
    }
  }
  plan.precomputed_steps = {steps.data(), precomputed_count};
  plan.steps = steps.from(precomputed_count);
}

/// Finds what `request` needs, and has each needed node add its steps.
[[gnu::cold]] inline void draft_steps(Draft& draft, const Request& request) {
  Plan& plan = draft.plan;
  plan.feeds = plan.records.zeroed<Port>(request.feeds.size());
  plan.outputs = plan.records.zeroed<Port>(request.fetches.size());

  const Span<FedNode> feeds = draft.records.zeroed<FedNode>(request.feeds.size());
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    if (request.feeds[i]->op->feed_name.empty()) check_visible(*request.feeds[i], nullptr);
    feeds[i] = {request.feeds[i].get(), draft.external(plan.feeds[i], request.feeds[i]->type->layout->bytes)};
  }

  Demand demand(draft, feeds);
  auto* const inspector = static_cast<Inspector*>(draft.state.inspector.get());
  if (inspector != nullptr) inspector->before_demand(demand);
  demand.learn(*request.recipes);
  for (const NodePtr& fetch : request.fetches) {
    check_visible(*fetch, nullptr);
    demand.require(*fetch);
  }
  demand.complete();
  if (request.count_rows != nullptr) request.count_rows(draft, demand, request);
  if (inspector != nullptr) inspector->before_steps(draft);

  const Value nothing = draft.temporary(0, nullptr);
  draft.tasks.for_each([&](Task& task) {
    if (task.runs) task.recipe->plan(draft, task);
    if (task.value.buffer == nullptr) task.value = nothing;
    if (task.feed != nullptr) task.value = *task.feed;
    task.value.live = task.live;
    if (request.count_rows == nullptr && (task.layout().has_upto || task.node->rows_like)) fail_uncounted(*task.node);
  });
  for (std::size_t i = 0; i < request.fetches.size(); ++i) {
    Task& task = *draft.task_of(*request.fetches[i]);
    draft.move(task, task.value, draft.external(plan.outputs[i], task.layout().bytes), nullptr);
  }
  if (draft.state.spread_over_threads != nullptr) draft.state.spread_over_threads(draft);
  if (inspector != nullptr) inspector->before_schedule(draft);
}

/// None of this is a template: types chose the kernels, and identity now chooses what runs.
inline void run_passes(Plan& plan, State& state, const Request& request) {
  Draft draft(plan, state);
  draft.precompute = request.precompute;
  plan.float_mode = FloatModeSwitch(state.keeps_subnormals);
  draft_steps(draft, request);
  DraftStep* first = Schedule::of(draft);
  if (draft.precompute != nullptr) first = draft.precompute(draft, first);
  find_lifetimes(first);
  if (draft.settle_variables != nullptr) draft.settle_variables(draft, first);
  if (draft.compute_in_place != nullptr) draft.compute_in_place(first);
  lay_out_arena(draft, first);
  link_steps(plan, first, draft.precomputed_count);
}

/// Fills an empty plan. The passes are marked cold, which makes them quicker to compile. This is not, or g++ would take
/// the user's code after it for cold too.
[[gnu::noinline]] inline void make_plan(Plan& plan, State& state, const Request& request) {
  run_passes(plan, state, request);
  // The draft is gone by now, so the arena can have its memory.
  plan.arena = AlignedBytes(plan.arena_bytes);
  plan.arena_port.point_at(plan.arena.data());
}

}  // namespace typeflow::detail

#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <typeflow/debug/arithmetic.hpp>
#include <typeflow/debug/explain.hpp>
#include <typeflow/debug/profile_tables.hpp>
#include <typeflow/debug/scoped_value.hpp>

namespace typeflow {
namespace debug {

struct ProfileOptions {
  /// How often to run the fetches, effects and all. The first run is slowed by cold caches.
  std::size_t runs = 1;
  /// The table counts every call. The trace keeps only this many.
  std::size_t most_events = 1'000'000;
};

}  // namespace debug

namespace detail::debugger {

/// Has each step of a plan called through a clock. The plan is otherwise the one that a `tf::Session` makes.
class Timing : public Inspector {
 public:
  static debug::Profile of(State& state, const Request& request, debug::ProfileOptions options, const auto& run) {
    auto owned = std::make_unique<Timing>();
    Timing& timing = *owned;
    timing.most_events_ = options.most_events;
    Plan plan;
    std::unique_ptr<Payload> inspector = std::move(owned);
    const ScopedValue inspected(state.inspector, std::move(inspector));
    make_plan(plan, state, request);
    // Otherwise the first kernel to touch each page would be charged for it.
    plan.arena.zeroed(plan.arena_bytes);
    timing.profile_.runs = options.runs;
    timing.origin_ = Clock::now();
    for (std::size_t i = 0; i < options.runs; ++i) run(plan);
    return std::move(timing.profile_);
  }

  void before_schedule(Draft& draft) override {
    Nodes nodes;
    draft.tasks.for_each([&](const Task& task) { nodes.push_back(task.node); });
    const Locations locations(std::move(nodes));
    Results results;
    for (const Node* node : locations.nodes()) {
      for (std::string& layer : layers_giving(*node)) {
        // A cell that is one kernel also has the result of its twin, which does not run.
        const Node*& result = results[std::move(layer)];
        if (result == nullptr || (draft.task_of(*result) == nullptr && draft.task_of(*node) != nullptr)) result = node;
      }
    }
    draft.tasks.for_each([&](const Task& task) {
      bool is_listed = false;
      for (DraftStep* step = task.first_step; step != nullptr; step = step->next) {
        if (step->kind != DraftStep::Kind::call || step->step.idle_after != nullptr) continue;
        const bool is_first = !std::exchange(is_listed, true);
        const Unit unit = Unit::of(task);
        if (is_first) profile_.kernels.push_back(row_for(unit, locations, results));
        Step& timed = step->step;
        timed.arguments.context =
            &steps_.emplace_back(TimedStep{this, profile_.kernels.size() - 1, timed.kernel, timed.arguments.context,
                                           is_first ? Work::of(unit) : Work{}});
        timed.kernel = &call;
      }
    });
  }

 private:
  using Clock = std::chrono::steady_clock;
  /// The result of each layer, by its path.
  using Results = std::map<std::string, const Node*>;

  /// The arithmetic of one call. With an `upto` axis, that is for the most rows that the call may have.
  struct Work {
    double arithmetic = 0;
    std::size_t most_rows = 0;

    static Work of(const Unit& unit) {
      Work work{arithmetic_of(*unit.node)};
      for (const Node* node : unit.fused) work.arithmetic += arithmetic_of(*node);
      Nodes tensors = unit.inputs;
      tensors.insert(tensors.begin(), unit.node);
      const auto bounded =
          std::find_if(tensors.begin(), tensors.end(), [](const Node* node) { return layout_of(*node).has_upto; });
      if (bounded != tensors.end()) work.most_rows = layout_of(**bounded).extents[0];
      return work;
    }

    double done_with(const Arguments& arguments) const {
      if (most_rows == 0 || arguments.rows == nullptr) return arithmetic;
      return arithmetic * static_cast<double>(*arguments.rows) / static_cast<double>(most_rows);
    }
  };

  static debug::Profile::Kernel row_for(const Unit& unit, const Locations& locations, const Results& results) {
    const Node& main = main_node(*unit.node, unit.fused);
    std::string operation(main.origin.op);
    if (multiply_adds(main) != 0 && !main.op->is_effect) {
      append(operation, {" ", shape_text(*main.inputs[0]), " ", shape_text(*main.inputs[1])});
    } else if (has_value(main)) {
      const bool shrinks = !main.inputs.empty() && layout_of(*main.inputs[0]).size > layout_of(main).size;
      append(operation, {" ", shape_text(shrinks ? *main.inputs[0] : main)});
    }
    const Location& location = locations.of(main);
    std::string layer(bare(location.scope));
    const Node& result = results.contains(layer) ? *results.at(layer) : *unit.node;
    return {.description = unit_text(unit),
            .title = title_of(subject_of(*unit.node).origin),
            .layer = std::move(layer),
            .pass = location.pass,
            .operation = std::move(operation),
            .shape = has_value(result) ? shape_text(result) : "",
            .node = main.identity};
  }

  struct TimedStep {
    Timing* timing;
    std::size_t row;
    Kernel kernel;
    void* context;
    Work work;
    std::size_t calls = 0;
  };

  static void call(const Arguments& arguments) {
    TimedStep& step = *static_cast<TimedStep*>(arguments.context);
    Arguments own = arguments;
    own.context = step.context;
    const Clock::time_point start = Clock::now();
    step.kernel(own);
    const Clock::duration duration = Clock::now() - start;

    debug::Profile& profile = step.timing->profile_;
    debug::Profile::Kernel& row = profile.kernels[step.row];
    row.calls = std::max(row.calls, ++step.calls);  // A node may have several steps.
    row.time += duration;
    row.arithmetic += step.work.done_with(arguments);
    if (profile.events.size() < step.timing->most_events_)
      profile.events.push_back({step.row, start - step.timing->origin_, duration});
  }

  debug::Profile profile_;
  std::deque<TimedStep> steps_;
  std::size_t most_events_ = 0;
  Clock::time_point origin_;
};

}  // namespace detail::debugger

namespace debug {

/// Runs as `session.run(arguments...)` does, fused even in a debug::Session, and times each kernel.
template <detail::run_argument... Arguments>
  requires(detail::FetchedBy<Arguments...>::size != 0)
Profile profile(typeflow::Session& session, ProfileOptions options, const Arguments&... arguments) {
  using Fetched = detail::FetchedBy<Arguments...>;
  using Fed = detail::FedBy<Arguments...>;
  detail::SortedArguments<Fetched::size, Fed::size> sorted;
  (sorted.add(arguments), ...);
  detail::Request request = sorted.request(detail::recipes<Fetched, Fed>);
  if constexpr (detail::any_upto(Fed{})) request.count_rows = &detail::RowCounts::add_to;
  return detail::debugger::Timing::of(state_of(session), request, options, [&](detail::Plan& plan) {
    sorted.feed(plan);
    if constexpr (detail::any_upto(Fed{})) {
      detail::run_on_live_rows<detail::RunResult<Arguments...>>(plan, arguments...);
    } else {
      detail::run_into<detail::RunResult<Arguments...>>(plan);
    }
  });
}

template <detail::run_argument... Arguments>
Profile profile(typeflow::Session& session, const Arguments&... arguments) {
  return profile(session, {}, arguments...);
}

}  // namespace debug
}  // namespace typeflow

#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <deque>
#include <memory>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include <typeflow/debug/explain.hpp>
#include <typeflow/debug/quoting.hpp>
#include <typeflow/debug/scoped_value.hpp>

namespace typeflow {
namespace debug {

struct ProfileOptions {
  /// How often to run the fetches, effects and all. The first run is slowed by cold caches.
  std::size_t runs = 1;
  /// The table counts every call. The trace keeps only this many.
  std::size_t most_events = 1'000'000;
};

/// Where the time of some runs went. Reading the clock adds some tens of nanoseconds to each call.
struct Profile {
  struct Kernel {
    /// Its operation, name and line, and what is fused into it.
    std::string description;
    /// The first two of those.
    std::string title;
    std::size_t calls = 0;
    std::chrono::nanoseconds time{};
  };

  struct Event {
    /// A place in `kernels`.
    std::size_t kernel;
    std::chrono::nanoseconds start;
    std::chrono::nanoseconds duration;
  };

  /// In the order of the plan. One in a branch that was never taken has no calls.
  std::vector<Kernel> kernels;
  std::vector<Event> events;

  /// A row for each kernel that ran, the slowest first.
  std::string table() const {
    std::vector<const Kernel*> rows;
    std::chrono::nanoseconds total{};
    for (const Kernel& kernel : kernels) {
      if (kernel.calls != 0) rows.push_back(&kernel);
      total += kernel.time;
    }
    std::sort(rows.begin(), rows.end(), [](const Kernel* a, const Kernel* b) { return a->time > b->time; });

    std::string text;
    const auto add_row = [&](detail::Pieces cells, std::string_view kernel) {
      for (const std::string_view cell : cells)
        text.append(cell.size() < 11 ? 11 - cell.size() : 0, ' ').append(cell) += ' ';
      detail::append(text, {" ", kernel, "\n"});
    };
    add_row({"percent", "total us", "calls", "us a call"}, "kernel");
    for (const Kernel* row : rows) {
      const double time = microseconds(row->time);
      add_row({fixed(total.count() == 0 ? 0 : 100 * time / microseconds(total), 1), fixed(time, 1),
               detail::Decimal(row->calls), fixed(time / static_cast<double>(row->calls), 2)},
              row->description);
    }
    add_row({"", fixed(microseconds(total), 1), "", ""}, "in all");
    return text;
  }

  /// JSON in the Trace Event format, which Perfetto and chrome://tracing open.
  std::string chrome_trace() const {
    std::vector<std::string> openings;
    openings.reserve(kernels.size());
    for (const Kernel& kernel : kernels) {
      openings.push_back(
          detail::join({R"({"name":)", detail::debugger::json_string(kernel.title), R"(,"args":{"kernel":)",
                        detail::debugger::json_string(kernel.description), R"(},"ph":"X","pid":1,"tid":1,"ts":)"}));
    }
    std::string text = R"({"displayTimeUnit":"ns","traceEvents":[)";
    for (const Event& event : events) {
      detail::append(
          text, {&event == events.data() ? "\n" : ",\n", openings[event.kernel], fixed(microseconds(event.start), 3),
                 R"(,"dur":)", fixed(microseconds(event.duration), 3), "}"});
    }
    return text + "\n]}\n";
  }

  friend std::ostream& operator<<(std::ostream& stream, const Profile& profile) { return stream << profile.table(); }

 private:
  static double microseconds(std::chrono::nanoseconds time) { return static_cast<double>(time.count()) / 1000; }
  static detail::Decimal fixed(double number, int digits) {
    return detail::Decimal(number, std::chars_format::fixed, digits);
  }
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
    timing.origin_ = Clock::now();
    for (std::size_t i = 0; i < options.runs; ++i) run(plan);
    return std::move(timing.profile_);
  }

  void before_schedule(Draft& draft) override {
    draft.tasks.for_each([&](const Task& task) {
      bool is_listed = false;
      for (DraftStep* step = task.first_step; step != nullptr; step = step->next) {
        if (step->kind != DraftStep::Kind::call || step->step.idle_after != nullptr) continue;
        if (!std::exchange(is_listed, true))
          profile_.kernels.push_back({unit_text(Unit::of(task)), title_of(subject_of(*task.node).origin)});
        Step& timed = step->step;
        timed.arguments.context =
            &steps_.emplace_back(TimedStep{this, profile_.kernels.size() - 1, timed.kernel, timed.arguments.context});
        timed.kernel = &call;
      }
    });
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct TimedStep {
    Timing* timing;
    std::size_t row;
    Kernel kernel;
    void* context;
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
  auto results = detail::blank_results<detail::RunResult<Arguments...>>();
  return detail::debugger::Timing::of(state_of(session), sorted.request(detail::recipes<Fetched, Fed>), options,
                                      [&](detail::Plan& plan) {
                                        sorted.feed(plan);
                                        detail::point_outputs_at(plan, results);
                                        plan.run();
                                      });
}

template <detail::run_argument... Arguments>
Profile profile(typeflow::Session& session, const Arguments&... arguments) {
  return profile(session, {}, arguments...);
}

}  // namespace debug
}  // namespace typeflow

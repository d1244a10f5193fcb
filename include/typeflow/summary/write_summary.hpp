#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <typeflow/building/build.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/ops/effects/print_condition.hpp>
#include <typeflow/summary/event_file.hpp>
#include <typeflow/summary/kinds.hpp>

// The operation that writes a summary. Like a print it is an effect, so it runs in build order if a fetch needs it.
namespace typeflow {

template <class Given>
struct the_step_of_a_summary_must_be_one_integer_not;

namespace detail::board {

template <class Kind, operand X, operand Step>
using SummaryVerdict = decltype(first_refusal(
    Kind::check(SpecAlone<X>{}),
    Require<number_for<typename SpecAlone<Step>::dtype, std::int64_t> && SpecAlone<Step>::shape::rank == 0,
            the_step_of_a_summary_must_be_one_integer_not<SpecAlone<Step>>>{}));

template <class Kind, class X, class Step>
concept can_summarize = !refusal<SummaryVerdict<Kind, X, Step>>;

/// Where one summary goes, and when.
struct Destination {
  std::shared_ptr<EventFile> file;
  std::int64_t every_n = 1;
  PrintCondition condition;

  template <class Kind>
  void write(const Kind& kind, const Origin& origin, const std::string& tag, Elements data, Elements step) const {
    if (every_n != 1 && file->count_offer(Kind::name, tag) % every_n != 0) return;
    std::string summary;
    SummaryBuilder builder(summary);
    kind.encode(builder, tag, data, origin);
    // `step[0]` is a double, which would round a step such as a time in nanoseconds.
    const bool is_wide = step.layout->dtype == Dtype::int64;
    const auto count = is_wide ? *static_cast<const std::int64_t*>(step.data) : static_cast<std::int64_t>(step[0]);
    if (!summary.empty()) file->write(Event::summary, summary, count, origin);
  }
};

/// Its operands are the data, the step, and then its condition if it has one. For `HasNoNode`, see `PrintV2`.
template <class Kind, bool HasNoNode>
struct WriteSummary : Operation {
  static constexpr auto traits = Traits{.name = Kind::name,
                                        .is_effect = true,
                                        .is_action = true,
                                        .tracing = HasNoNode ? Tracing::unknown : Tracing::as_operands,
                                        .rows = RowRule::passed_on};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr NoValue infer(auto /*data*/, auto /*step*/) { return {}; }

  struct Attributes : Payload {
    Kind kind{};
    Destination destination;
  };

  struct Planned {
    const Node* node;
    std::string tag;
    const Layout* data;
    const Layout* step;
  };

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    draft.emit_on_operands(task, &run, 0).step.arguments.context = &draft.plan.records.make<Planned>(
        task.node, full_name(task.node->origin), &task.operands[0]->live_layout(), &task.operands[1]->layout());
  }

  static void run(const Arguments& arguments) {
    const Planned& planned = *static_cast<const Planned*>(arguments.context);
    const Attributes& own = planned.node->template as<Attributes>();
    if (!own.destination.condition.holds(arguments, 2)) return;
    own.destination.write(own.kind, planned.node->origin, planned.tag, {planned.data, arguments.get<const void>(0)},
                          {planned.step, arguments.get<const void>(1)});
  }
};

template <class Kind, class X, class Step>
auto build_summary(const Kind& kind, const Destination& destination, const Origin& call, const X& data,
                   const Step& step) {
  using Op = WriteSummary<Kind, !node_like<X> && !node_like<Step>>;
  auto summary = build<Op>(call.site, to_node(data), to_node(step));
  summary.node_->origin.name = call.name;
  destination.condition.add_to(*summary.node_);
  auto& attributes = attach<typename Op::Attributes>(*summary.node_);
  attributes.kind = kind;
  attributes.destination = destination;
  return summary;
}

/// A node if `data` or `step` is one. Otherwise it writes now or, inside a `tf::function`, on every call.
template <class Kind, class X, class Step>
auto summarize(const Kind& kind, const Destination& destination, std::string_view tag, const X& data, const Step& step,
               Site site) {
  Origin call{Kind::name, std::string(tag), site};
  if (Context::current() != nullptr) call.named_in = Context::current()->place;
  if (tag.empty()) fail_at(call, {"its tag is empty"});
  if (destination.every_n < 1) fail_at(call, {"every_n is ", Decimal(destination.every_n), ", and must be 1 or more"});

  if constexpr (node_like<X> || node_like<Step>) {
    return build_summary(kind, destination, call, data, step);
  } else if (is_tracing()) {
    build_summary(kind, destination, call, data, step);
  } else if (destination.condition.holds_now(call)) {
    const auto& numbers = as_tensor<typename SpecAlone<X>::dtype>(data);
    const auto& count = as_tensor<typename SpecAlone<Step>::dtype>(step);
    destination.write(kind, call, full_name(call), {&SpecAlone<X>::layout, numbers.data()},
                      {&SpecAlone<Step>::layout, count.data()});
  }
}

}  // namespace detail::board
}  // namespace typeflow

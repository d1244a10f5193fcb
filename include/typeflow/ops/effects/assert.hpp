#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/inference.hpp>
#include <typeflow/core/non_finite.hpp>
#include <typeflow/core/string.hpp>
#include <typeflow/ops/effects/print_through.hpp>

namespace typeflow {

struct AssertOptions {
  /// How many leading elements of each item to show. Negative is all.
  std::int64_t summarize = 3;
  detail::String name{};
};

namespace detail {

/// Its operands are the condition, and the items to show if that is false.
template <class ConditionDtype>
struct Assert : Operation {
  static constexpr auto traits =
      Traits{.name = "Assert", .is_effect = true, .is_action = true, .rows = RowRule::passed_on};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr auto infer(auto... /*operands*/) { return first_refusal(Bools<ConditionDtype>{}, NoValue{}); }

  struct Attributes : Payload {
    std::int64_t summarize = 0;
  };

  struct Planned {
    const Node* node;
    Span<PrintItem> operands;
  };

  static void plan(Draft& draft, Task& task) {
    auto& planned =
        draft.plan.records.make<Planned>(task.node, draft.plan.records.zeroed<PrintItem>(task.operands.size()));
    for (std::size_t i = 0; i < task.operands.size(); ++i) planned.operands[i] = print_item(*task.operands[i]);
    draft.emit_on_operands(task, &run, 0).step.arguments.context = &planned;
  }

  static void run(const Arguments& arguments) {
    const Planned& planned = *static_cast<const Planned*>(arguments.context);
    const Node& node = *planned.node;
    check(node.origin, node.as<Attributes>().summarize, planned.operands.size(), [&](std::size_t i) {
      PrintItem item = planned.operands[i];
      item.data = arguments.get<const void>(i);
      return item;
    });
  }

  /// `operand(i)` gives each of the `count` operands as a PrintItem.
  static void check(const Origin& origin, std::int64_t summarize, std::size_t count, const auto& operand) {
    const PrintItem condition = operand(0);
    const bool* const flags = static_cast<const bool*>(condition.data);
    std::size_t first_false = 0;
    while (first_false != condition.layout->size && flags[first_false]) ++first_false;
    if (first_false == condition.layout->size) return;

    Words text = join({"assertion failed"});
    if (condition.layout->rank != 0) append(text, {" at ", index_text(*condition.layout, first_false)});
    for (std::size_t i = 1; i < count; ++i) {
      append(text, {i == 1 ? ": " : " "});
      if (const PrintItem item = operand(i); item.layout == nullptr) {
        append(text, {"[", item.text, "]"});
      } else {
        LeadingText::write(text, *item.layout, item.data, summarize);
      }
    }
    fail_at(origin, {text});
  }
};

template <class Condition, class... Items>
auto make_assert(Site site, const AssertOptions& options, const Condition& condition, const Items&... items) {
  using Op = Assert<typename Condition::dtype>;
  if constexpr ((node_like<Condition> || ... || node_like<Items>)) {
    auto node = build<Op>(site, item_node(condition), item_node(items)...);
    attach<typename Op::Attributes>(*node.node_).summarize = options.summarize;
    node.node_->origin.name = options.name;
    return node;
  } else {
    const PrintItem operands[] = {print_item(condition), print_item(items)...};
    Op::check({Op::traits.name, options.name, site}, options.summarize, 1 + sizeof...(items),
              [&](std::size_t i) { return operands[i]; });
  }
}

template <operand Condition>
using AssertOn = Assert<typename SpecAlone<Condition>::dtype>;

}  // namespace detail

/// A node with no value that fails the run, showing `data`, unless every element of `condition` is true. With no node
/// among them, it checks now.
template <detail::operand Condition, class... Items>
  requires detail::accepts<detail::AssertOn<Condition>, Condition> &&
           (detail::printable<std::remove_cvref_t<Items>> && ...)
auto Assert(const Condition& condition, const std::tuple<Items...>& data, const AssertOptions& options = {},
            detail::Site site = detail::Site::current()) {
  return std::apply(
      [&](const auto&... items) {
        return detail::make_assert(site, options, detail::as_tensor<bool>(condition),
                                   detail::BracketedFormat::item(items)...);
      },
      data);
}
template <class Condition, class... Items>
auto Assert(const Condition&, const std::tuple<Items...>&, const AssertOptions& = {})
    -> decltype(detail::mistake<detail::AssertOn<Condition>, Condition>());

}  // namespace typeflow

#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <tuple>

#include <typeflow/building/build.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/building/view.hpp>
#include <typeflow/ops/control/loop.hpp>

// How a `scan` reads one row of a tensor in each iteration, and writes one. Each is the other's derivative, so the
// backward pass too takes one row an iteration.
namespace typeflow::detail {

template <std::size_t Count>
struct StackRows;

/// A tensor that a loop is about to read. It is a node of its own so that its gradient is complete before it is used.
struct ScanElements : Alias {
  static constexpr auto traits = Traits{.name = "scan"};
  static constexpr auto infer(auto elements) { return elements; }
};

/// (N, S), () -> (S)
struct TakeRow : Computed {
  static constexpr auto traits = Traits{.name = "scan", .rows = RowRule::counted};

  template <class T, std::size_t Count, std::size_t... Extents>
  static constexpr Spec<T, Shape<Extents...>> infer(Spec<T, Shape<Count, Extents...>>, auto /*index*/) {
    return {};
  }

  template <class Region>
  static constexpr KernelInfo kernel{[](const Arguments& arguments) {
    constexpr std::size_t bytes = Region::spec::layout.bytes;
    const auto row = static_cast<std::size_t>(*arguments.get<const std::int32_t>(1));
    std::memcpy(arguments.get<void>(2), arguments.get<const std::byte>(0) + row * bytes, bytes);
  }};

  template <class Elements>
  static auto pullback(const auto& grad, const auto& /*out*/, const Elements& elements, const auto& index) {
    auto rows = with_rows_like(build<StackRows<Elements::shape::first_extent>>(Site{}, grad, index), elements);
    using Result = NodeOf<LoopResult, decltype(rows)>;
    const ScopePtr& outside = rows.node_->scope->parent->parent;
    return std::tuple{handle_to<Result>(leave_loop(DefinitionOf<Result>::type, rows.node_, nullptr, outside)),
                      NoGradient{}};
  }
};

/// The attributes of a StackRows that gives this iteration's row among zeros, and keeps no others.
struct OneRowOnly : Payload {
  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    constexpr Kernel clear = [](const Arguments& arguments) {
      std::memset(arguments.get<void>(0), 0, arguments.bytes);
    };
    task.value = draft.temporary(task);
    draft.emit(task, clear, {task.value}).step.arguments.bytes = task.value.bytes;
    draft.emit_on_operands(task, task.recipe->kernel, 0, {task.value});
  }
};

/// (S), () -> (N, S), complete once the loop has written every row. It is built directly in the loop's body.
template <std::size_t Count>
struct StackRows : Computed {
  static constexpr auto traits = Traits{.name = "scan"};

  template <class T, std::size_t... Extents>
  static constexpr Spec<T, Shape<Count, Extents...>> infer(Spec<T, Shape<Extents...>>, auto /*index*/) {
    return {};
  }

  template <class Region>
  static constexpr KernelInfo kernel{[](const Arguments& arguments) {
    constexpr std::size_t bytes = Count == 0 ? 0 : Region::spec::layout.bytes / bound_of(Count);
    const auto row = static_cast<std::size_t>(*arguments.get<const std::int32_t>(1));
    std::memcpy(arguments.get<std::byte>(2) + row * bytes, arguments.get<const void>(0), bytes);
  }};

  /// A label before the loop keeps the buffer alive from one iteration to the next.
  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    if (task.node->attributes) return OneRowOnly::plan(draft, task);
    Task& entry = *draft.task_of(*LoopParts::of(*task.scope()->parent).entry());
    task.value = draft.temporary(task.layout().bytes, entry.scope());
    draft.emit_first(entry, nullptr, {task.value});
    draft.emit_on_operands(task, task.recipe->kernel, 0, {task.value});
  }

  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*row*/, const auto& index) {
    return std::tuple{build<TakeRow>(Site{}, grad, index), NoGradient{}};
  }
};

}  // namespace typeflow::detail

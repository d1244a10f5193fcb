#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include <typeflow/building/build.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/core/string.hpp>
#include <typeflow/ops/effects/print_condition.hpp>
#include <typeflow/plan/draft.hpp>
#include <typeflow/text/element.hpp>

// What `Print` and `print` share: their items, and the step that writes them.
namespace typeflow::detail {

template <class X>
concept text = std::is_convertible_v<const X&, std::string_view>;

template <class X>
concept printable = text<X> || (operand<X> && dtype<typename SpecAlone<X>::dtype>);

/// Text, or a tensor if it has a layout.
struct PrintItem {
  std::string_view text;
  const Layout* layout;
  const void* data;
  /// With an `upto` axis, `layout` is that of the live rows and changes from run to run. This one stays.
  const Layout* whole = nullptr;
};

inline PrintItem print_item(const String& text) { return {text, nullptr, nullptr}; }
template <array X>
PrintItem print_item(const X& tensor) {
  return {{}, &SpecOf<X>::layout, tensor.data()};
}

struct TextValue : Payload {
  String text;
};

/// A print's operand, which has no data until the plan runs.
inline PrintItem print_item(const Task& operand) {
  if (operand.layout().dtype == Dtype::none) return print_item(operand.node->as<TextValue>().text);
  return {{}, &operand.live_layout(), nullptr, &operand.layout()};
}

/// Text as a node with no value, so that every item of a print is an operand.
struct Text : Operation {
  static constexpr auto traits = Traits{.name = "text", .role = Role::scaffolding};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr NoValue infer() { return {}; }
  static constexpr auto plan = &plan_nothing;
};

[[gnu::noinline]] inline NodeOf<Text> item_node(const String& text) {
  auto node = build<Text>(Site{});
  attach<TextValue>(*node.node_).text = text;
  return node;
}
template <tensor_like X>
decltype(auto) item_node(const X& tensor) {
  return as_node<typename X::dtype>(tensor);
}

/// A line that is due, before it is made into text. All that it points to but the items' data lives as long as `node`.
struct PrintJob {
  Node* node;
  Span<const PrintItem> items;
  /// The line shows this many entries at both ends of every axis, or else this many leading elements.
  std::int64_t summarize;
  bool shows_edges;
  /// Composes the line in `line`, and writes it to `sink` or, if that is null, to the node's stream.
  void (*finish)(const PrintJob&, String& line, PrintSink* sink);

  /// The same, unless `sink` takes the job as it is.
  void deliver(String& line, PrintSink* sink) const {
    if (sink == nullptr || !sink->defers(*this)) finish(*this, line, sink);
  }
};

/// The step of a node whose attributes, of type `Format`, compose and write a line.
template <class Format>
class Printer {
 public:
  /// The node's operands from `first_item` on are the items, and then its condition if it has one.
  [[gnu::cold]] static void plan(Draft& draft, Task& task, std::size_t first_item) {
    auto& printer = draft.plan.records.make<Printer>();
    printer.format_ = &task.node->as<Format>();
    printer.plan_ = &draft.plan;
    printer.state_ = &draft.state;
    printer.occasions_ = &draft.state.of(*task.node).count;
    printer.items_ = draft.plan.records.zeroed<PrintItem>(task.node->type->arity - first_item);
    printer.job_ = {task.node,
                    {printer.items_.data(), printer.items_.size()},
                    printer.format_->options.summarize,
                    Format::shows_edges,
                    &finish};

    // With room for the longest line, a print to a callback never allocates.
    std::size_t longest = printer.format_->fixed_length(printer.items_.size());
    for (std::size_t i = 0; i < printer.items_.size(); ++i) {
      const PrintItem& item = printer.items_[i] = print_item(*task.operands[first_item + i]);
      longest += item.text.size();
      if (const Layout* const layout = item.layout)
        longest += (printer.format_->shown(*layout) + 1) * (longest_element_text + 4 * (layout->rank + 1));
    }
    printer.line_.reserve(longest);
    draft.emit_on_operands(task, &run, first_item).step.arguments.context = &printer;
  }

 private:
  [[gnu::noinline]] static void run(const Arguments& arguments) {
    Printer& printer = *static_cast<Printer*>(arguments.context);
    const auto& options = printer.format_->options;
    if (!options.condition.holds(arguments, printer.items_.size())) return;
    const std::uint64_t occasion = (*printer.occasions_)++;
    const auto every_n = static_cast<std::uint64_t>(options.every_n);
    if (occasion % every_n != 0 || printer.format_->is_silent_after(occasion / every_n)) return;

    for (std::size_t i = 0; i < printer.items_.size(); ++i) printer.items_[i].data = arguments.get<const void>(i);
    const Interruption interruption(*printer.plan_);
    const std::shared_ptr<PrintSink> sink = printer.state_->print_sink;  // A callback may replace itself.
    printer.job_.deliver(printer.line_, sink.get());
  }

  static void finish(const PrintJob& job, String& line, PrintSink* sink) {
    const Format& format = job.node->as<Format>();
    line.clear();
    format.compose(line, job.items);
    if (sink != nullptr) return sink->take(line);
    format.write(line, job.node->origin);
  }

  const Format* format_ = nullptr;
  Plan* plan_ = nullptr;
  const State* state_ = nullptr;
  std::uint64_t* occasions_ = nullptr;
  Span<PrintItem> items_;
  PrintJob job_{};
  String line_;
};

/// Gives a node that was just built its options.
template <class Format>
[[gnu::noinline]] void attach_format(Node& node, const decltype(Format::options)& options) {
  node.origin.name = options.name;
  if (options.every_n < 1) fail_at(node.origin, {"every_n is ", Decimal(options.every_n), ", and must be 1 or more"});
  options.condition.add_to(node);
  attach<Format>(node).options = options;
}

/// Eager mode.
template <class Format>
void print_now(const Format& format, const Origin& origin, std::initializer_list<PrintItem> items) {
  if (!format.options.condition.holds_now(origin) || format.is_silent_after(0)) return;
  String line;
  format.compose(line, {items.begin(), items.size()});
  format.write(line, origin);
}

}  // namespace typeflow::detail

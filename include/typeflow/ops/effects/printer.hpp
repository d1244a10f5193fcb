#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <typeflow/building/build.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/core/span.hpp>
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
};

inline PrintItem print_item(const std::string& text) { return {text, nullptr, nullptr}; }
template <array X>
PrintItem print_item(const X& tensor) {
  return {{}, &SpecOf<X>::layout, tensor.data()};
}

struct TextValue : Payload {
  std::string text;
};

/// Text as a node with no value, so that every item of a print is an operand.
struct Text : Operation {
  static constexpr std::string_view name = "text";
  static constexpr NoValue infer() { return {}; }
  static constexpr auto plan = &plan_nothing;
};

[[gnu::noinline]] inline NodeOf<Text> item_node(const std::string& text) {
  auto node = build<Text>(Site{});
  attach<TextValue>(*node.node_).text = text;
  return node;
}
template <tensor_like X>
decltype(auto) item_node(const X& tensor) {
  return as_node<typename X::dtype>(tensor);
}

/// The step of a node whose attributes, of type `Format`, compose and write a line.
template <class Format>
class Printer {
 public:
  /// The node's operands from `first_item` on are the items.
  [[gnu::cold]] static void plan(Draft& draft, Task& task, std::size_t first_item) {
    auto& printer = draft.plan.records.make<Printer>();
    printer.format_ = &task.node->as<Format>();
    printer.state_ = &draft.state;
    printer.printed_ = &draft.state.of(*task.node).count;
    printer.items_ = draft.plan.records.zeroed<PrintItem>(task.operands.size() - first_item);

    // With room for the longest line, a print to a callback never allocates.
    std::size_t longest = printer.format_->fixed_length(printer.items_.size());
    for (std::size_t i = 0; i < printer.items_.size(); ++i) {
      const Task& operand = *task.operands[first_item + i];
      if (const Layout& layout = operand.layout(); layout.dtype == Dtype::none) {
        printer.items_[i] = print_item(operand.node->as<TextValue>().text);
        longest += printer.items_[i].text.size();
      } else {
        printer.items_[i].layout = &layout;
        longest += (printer.format_->shown(layout) + 1) * (longest_element_text + 4 * (layout.rank + 1));
      }
    }
    printer.line_.reserve(longest);
    draft.emit_on_operands(task, &run, first_item).step.arguments.context = &printer;
  }

 private:
  [[gnu::noinline]] static void run(const Arguments& arguments) {
    Printer& printer = *static_cast<Printer*>(arguments.context);
    if (printer.format_->is_silent_after(*printer.printed_)) return;
    ++*printer.printed_;
    for (std::size_t i = 0; i < printer.items_.size(); ++i) printer.items_[i].data = arguments.get<const void>(i);
    printer.line_.clear();
    printer.format_->compose(printer.line_, printer.items_);
    if (printer.state_->print_sink != nullptr) {
      printer.state_->print_sink->take(printer.line_);
    } else {
      printer.format_->write(printer.line_, *arguments.origin);
    }
  }

  const Format* format_ = nullptr;
  const State* state_ = nullptr;
  std::uint64_t* printed_ = nullptr;
  Span<PrintItem> items_;
  std::string line_;
};

/// Eager mode.
template <class Format>
void print_now(const Format& format, const Origin& origin, std::initializer_list<PrintItem> items) {
  if (format.is_silent_after(0)) return;
  std::string line;
  format.compose(line, {items.begin(), items.size()});
  format.write(line, origin);
}

}  // namespace typeflow::detail

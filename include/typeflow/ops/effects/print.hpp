#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <typeflow/building/build.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/core/string.hpp>
#include <typeflow/ops/effects/printer.hpp>
#include <typeflow/text/element.hpp>
#include <typeflow/text/output_stream.hpp>
#include <typeflow/text/tensor_text.hpp>

namespace typeflow {

/// The options of `tf::print`, which TensorFlow runs as the operation PrintV2.
struct PrintV2Options {
  /// "stderr", "stdout", "log(info)", "log(warning)", "log(error)", "file://PATH", or a `std::ostream`.
  detail::OutputStream output_stream = "stderr";
  detail::String name{};
  /// How many entries to show at each end of every axis. Negative is all.
  std::int64_t summarize = 3;
  detail::String sep = " ";
  detail::String end = "\n";
  /// It prints on the first of every so many runs in which `condition` holds.
  std::int64_t every_n = 1;
  /// A scalar bool node, such as `loss > 10.f`.
  detail::PrintCondition condition{};
  /// Filled in by the compiler, since no argument can follow the items.
  detail::Site site = detail::Site::current();
};

namespace detail {

/// The items joined by `sep`, then `end`.
struct JoinedFormat : Payload {
  static constexpr bool shows_edges = true;
  PrintV2Options options;

  static bool is_silent_after(std::uint64_t /*printed*/) { return false; }
  std::size_t shown(const Layout& layout) const { return EdgesText::shown(layout, options.summarize); }
  std::size_t fixed_length(std::size_t items) const { return items * options.sep.size() + options.end.size(); }

  [[gnu::noinline]] void compose(String& line, Span<const PrintItem> items) const {
    for (const PrintItem& item : items) {
      append(line, {&item == items.data() ? "" : std::string_view(options.sep), item.text});
      if (item.layout != nullptr) EdgesText::write(line, *item.layout, item.data, options.summarize);
    }
    append(line, {options.end});
  }

  void write(std::string_view line, const Origin& origin) const { options.output_stream.write(line, origin); }

  /// Only tensors are formatted as tensors. Text stays as it is, and a plain number looks as it does in Python.
  template <class X>
  static decltype(auto) item(const X& x) {
    if constexpr (text<X>) {
      return String(x);
    } else if constexpr (number<X>) {
      return host_number_text(x);
    } else {
      return x;
    }
  }
};

/// `HasNoNode` marks a print of text alone. No type can tell whether that is inside a `tf::function`, so it may be
/// dropped.
template <bool HasNoNode>
struct PrintV2 : Operation {
  static constexpr auto traits = Traits{.name = "print",
                                        .is_effect = true,
                                        .is_action = true,
                                        .tracing = HasNoNode ? Tracing::unknown : Tracing::as_operands,
                                        .rows = RowRule::passed_on};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr NoValue infer(auto... /*items*/) { return {}; }
  static void plan(Draft& draft, Task& task) { Printer<JoinedFormat>::plan(draft, task, 0); }
};

template <class... Items>
auto build_print_v2(const PrintV2Options& options, const Items&... items) {
  auto node = build<PrintV2<!(node_like<Items> || ...)>>(options.site, item_node(JoinedFormat::item(items))...);
  attach_format<JoinedFormat>(*node.node_, options);
  return node;
}

/// Text that comes first among the items, and picks up the caller's line on its way in.
struct LeadingLabel {
  template <text X>
  LeadingLabel(const X& label, Site where = Site::current()) : text(label), site(where) {}
  std::string_view text;
  Site site;
};

template <class... Items>
inline constexpr bool starts_with_text = false;
template <text First, class... Rest>
inline constexpr bool starts_with_text<First, Rest...> = true;

}  // namespace detail

/// A node with no value that writes its items when it runs. With an Array and no node among them, it prints now.
template <detail::printable... Items>
auto print(const PrintV2Options& options, const Items&... items) {
  if constexpr ((detail::node_like<Items> || ...) || !(detail::array<Items> || ...)) {
    return detail::build_print_v2(options, items...);
  } else if (detail::is_tracing()) {
    detail::build_print_v2(options, items...);
  } else {
    detail::JoinedFormat format;
    format.options = options;
    detail::print_now(format, {"print", options.name, options.site}, {detail::print_item(format.item(items))...});
  }
}

template <detail::printable... Items>
auto print(detail::LeadingLabel label, const Items&... items) {
  return print({.site = label.site}, label.text, items...);
}

template <detail::printable... Items>
  requires(!detail::starts_with_text<Items...>)
auto print(const Items&... items) {
  return print({.site = {}}, items...);
}

}  // namespace typeflow

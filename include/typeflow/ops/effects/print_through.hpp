#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>

#include <typeflow/building/build.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/building/view.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/core/string.hpp>
#include <typeflow/ops/effects/printer.hpp>
#include <typeflow/text/element.hpp>
#include <typeflow/text/output_stream.hpp>
#include <typeflow/text/tensor_text.hpp>

namespace typeflow {

/// The options of `tf::Print`.
struct PrintOptions {
  /// Written as it is, before the items.
  detail::String message{};
  /// How often to print in one Session. Negative is always.
  std::int64_t first_n = -1;
  /// How many leading elements of each item to show. Negative is all.
  std::int64_t summarize = 3;
  detail::String name{};
  /// It prints on the first of every so many runs in which `condition` holds.
  std::int64_t every_n = 1;
  /// A scalar bool node, such as `loss > 10.f`.
  detail::PrintCondition condition{};
};

namespace detail {

/// `message[item][item]`, to stderr.
struct BracketedFormat : Payload {
  static constexpr bool shows_edges = false;
  PrintOptions options;

  bool is_silent_after(std::uint64_t printed) const { return printed >= static_cast<std::uint64_t>(options.first_n); }
  std::size_t shown(const Layout& layout) const { return LeadingText::shown(layout, options.summarize); }
  std::size_t fixed_length(std::size_t items) const { return options.message.size() + items * sizeof("[...]") + 1; }

  [[gnu::noinline]] void compose(String& line, Span<const PrintItem> items) const {
    append(line, {options.message});
    for (const PrintItem& item : items) {
      if (item.layout == nullptr) {
        append(line, {"[", options.summarize == 0 ? "..." : item.text, "]"});
      } else {
        LeadingText::write(line, *item.layout, item.data, options.summarize);
      }
    }
    append(line, {"\n"});
  }

  static void write(std::string_view line, const Origin&) { write_to_stderr(line); }

  /// TensorFlow makes a tensor of every item, so text is escaped and a plain number is a scalar.
  template <class X>
  static decltype(auto) item(const X& x) {
    if constexpr (text<X>) {
      return escaped(x);
    } else {
      return as_tensor<typename SpecAlone<X>::dtype>(x);
    }
  }
};

struct Print : Alias {
  static constexpr auto traits =
      Traits{.name = "Print", .is_effect = true, .is_action = true, .rows = RowRule::passed_on};
  static constexpr auto infer(auto input, auto... /*items*/) { return input; }

  static void plan(Draft& draft, Task& task) {
    Printer<BracketedFormat>::plan(draft, task, 1);
    plan_alias(draft, task);
  }
};

template <class X, class... Items>
auto build_print(Site site, const PrintOptions& options, const X& input, const Items&... data) {
  auto node =
      build<Print>(site, as_node<typename SpecAlone<X>::dtype>(input), item_node(BracketedFormat::item(data))...);
  attach_format<BracketedFormat>(*node.node_, options);
  return node;
}

}  // namespace detail

/// Passes `input` through, and writes `data` to stderr when it runs. With no node among them, it prints now.
template <detail::operand X, class... Items>
  requires detail::printable<X> && (detail::printable<std::remove_cvref_t<Items>> && ...)
auto Print(const X& input, const std::tuple<Items...>& data, const PrintOptions& options = {},
           detail::Site site = detail::Site::current()) {
  return std::apply(
      [&](const auto&... items) {
        if constexpr ((detail::node_like<X> || ... || detail::node_like<std::remove_cvref_t<Items>>)) {
          return detail::build_print(site, options, input, items...);
        } else {
          if (detail::is_tracing()) {
            detail::keep_in_trace(detail::build_print(site, options, 0, items...));
          } else {
            detail::BracketedFormat format;
            format.options = options;
            detail::print_now(format, {"Print", options.name, site}, {detail::print_item(format.item(items))...});
          }
          return detail::as_tensor<typename detail::SpecAlone<X>::dtype>(input);
        }
      },
      data);
}

}  // namespace typeflow

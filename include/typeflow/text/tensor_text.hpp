#pragma once

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>

#include <typeflow/core/array.hpp>
#include <typeflow/core/error.hpp>
#include <typeflow/core/spec.hpp>
#include <typeflow/core/upto.hpp>
#include <typeflow/text/element.hpp>

// TensorFlow's two ways to write a tensor. In both, a negative `summarize` keeps every element.
namespace typeflow::detail {

/// `tf.Print`'s form, which keeps the first `summarize` elements: `[[1 2 3][4...]...]`.
class LeadingText {
 public:
  static void write(Appender text, const Layout& layout, const void* data, std::int64_t summarize) {
    LeadingText writer{text, layout, data, shown(layout, summarize)};
    append(text, {"["});
    if (writer.kept_ != 0) writer.write_axis(0);
    append(text, {writer.kept_ < layout.size ? "...]" : "]"});
  }

  /// A bound on the number of entries written.
  static std::size_t shown(const Layout& layout, std::int64_t summarize) {
    const auto limit = static_cast<std::size_t>(summarize);  // A negative number becomes a huge one.
    return limit < layout.size ? limit : layout.size;
  }

 private:
  LeadingText(Appender text, const Layout& layout, const void* data, std::size_t kept)
      : text_(text), layout_(layout), data_(data), kept_(kept) {}

  [[gnu::noinline]] void write_axis(std::size_t axis) {
    const bool innermost = axis + 1 >= layout_.rank;
    const std::size_t extent = layout_.rank == 0 ? 1 : layout_.extents[axis];
    std::size_t entry = 0;
    for (; entry < extent && next_ < kept_; ++entry) {
      if (innermost) {
        if (entry != 0) append(text_, {" "});
        append_element(text_, layout_.dtype, data_, next_++);
      } else {
        append(text_, {"["});
        write_axis(axis + 1);
        append(text_, {"]"});
      }
    }
    if (innermost && axis != 0 && entry < extent) append(text_, {"..."});
  }

  Appender text_;
  const Layout& layout_;
  const void* data_;
  std::size_t kept_;
  std::size_t next_ = 0;
};

/// `tf.print`'s form, which keeps `summarize` entries at both ends of every axis: `[1 2 3 ... 5 6 7]`.
class EdgesText {
 public:
  static void write(Appender text, const Layout& layout, const void* data, std::int64_t summarize) {
    const EdgesText writer{text, layout, data, layout.size == 0 ? 0 : edge(layout, summarize)};
    if (layout.rank == 0 && summarize == 0) {
      append(text, {"..."});
    } else {
      writer.write_block(0, 0, layout.size);
    }
  }

  /// A bound on the number of entries written, each `...` among them.
  static std::size_t shown(const Layout& layout, std::int64_t summarize) {
    const std::size_t most = 2 * edge(layout, summarize) + 1;
    std::size_t entries = 1;
    for (std::size_t axis = 0; axis < layout.rank; ++axis)
      entries *= most < layout.extents[axis] ? most : layout.extents[axis];
    return entries;
  }

 private:
  EdgesText(Appender text, const Layout& layout, const void* data, std::size_t kept)
      : text_(text), layout_(layout), data_(data), edge_(kept) {}

  static std::size_t edge(const Layout& layout, std::int64_t summarize) {
    return LeadingText::shown(layout, summarize);
  }

  [[gnu::noinline]] void write_block(std::size_t axis, std::size_t first, std::size_t size) const {
    if (axis == layout_.rank) return append_element(text_, layout_.dtype, data_, first);
    const std::size_t extent = layout_.extents[axis];
    append(text_, {"["});
    for (std::size_t entry = 0; entry < extent; ++entry) {
      const bool elided = entry == edge_ && extent > 2 * edge_;
      if (entry != 0 || elided) write_separator(axis);
      if (elided) {
        append(text_, {"..."});
        entry = extent - edge_ - 1;
      } else {
        write_block(axis + 1, first + entry * (size / extent), size / extent);
      }
    }
    append(text_, {"]"});
  }

  void write_separator(std::size_t axis) const {
    const std::size_t newlines = layout_.rank - axis - 1;
    for (std::size_t i = 0; i < newlines; ++i) append(text_, {"\n"});
    for (std::size_t i = 0; i <= (newlines == 0 ? 0 : axis); ++i) append(text_, {" "});
  }

  Appender text_;
  const Layout& layout_;
  const void* data_;
  std::size_t edge_;
};

}  // namespace typeflow::detail

namespace typeflow {

/// Writes every element, in `tf::print`'s form.
template <class T, std::size_t... Extents>
std::ostream& operator<<(std::ostream& stream, const Array<T, Extents...>& array) {
  std::string text;
  const detail::Layout& layout = detail::Spec<T, Shape<Extents...>>::layout;
  if constexpr (Shape<Extents...>::has_upto) {
    detail::EdgesText::write(text, detail::LiveLayout(layout, array.rows()), array.data(), -1);
  } else {
    detail::EdgesText::write(text, layout, array.data(), -1);
  }
  return stream << text;
}

}  // namespace typeflow

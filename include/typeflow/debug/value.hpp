#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/upto.hpp>
#include <typeflow/debug/nodes.hpp>
#include <typeflow/debug/statistics.hpp>
#include <typeflow/text/tensor_text.hpp>

namespace typeflow::debug {

/// What a named node held at one point of a run. It owns its elements, so it can be kept.
class Value {
 public:
  /// For the library.
  Value(std::string name, const detail::Node& node, detail::debugger::Elements seen,
        std::vector<std::int64_t> iteration)
      : name_(std::move(name)),
        node_(node.shared_from_this()),
        layout_(std::make_shared<detail::LiveLayout>(*seen.layout)),
        bytes_(std::make_shared<detail::AlignedBytes>(seen.data, layout().bytes)),
        statistics_(detail::debugger::Statistics::of(elements_of(*this))),
        iteration_(std::move(iteration)) {}

  /// With its scopes, as in "encoder/hidden".
  const std::string& name() const { return name_; }
  /// The operation that made it, and its line.
  std::string_view op() const { return node_->origin.op; }
  std::string_view file() const { return node_->origin.site.file_name(); }
  std::uint32_t line() const { return node_->origin.site.line(); }
  /// Of each loop around it, outermost first, counted from zero. A gradient has that of the forward loop.
  const std::vector<std::int64_t>& iteration() const { return iteration_; }

  /// Such as "float32".
  std::string_view dtype() const { return detail::name_of(layout().dtype); }
  std::vector<std::size_t> shape() const { return {layout().extents, layout().extents + layout().rank}; }
  std::size_t size() const { return layout().size; }

  /// Of the finite elements, and zero if there are none.
  double min() const { return statistics_.min; }
  double max() const { return statistics_.max; }
  double mean() const { return statistics_.mean; }

  std::size_t inf_count() const { return statistics_.infs; }
  std::size_t nan_count() const { return statistics_.nans; }
  std::size_t bad_count() const { return inf_count() + nan_count(); }

  /// An element of any dtype, by its place in row-major order.
  double operator[](std::size_t index) const {
    if (index >= size()) refuse({"has no element ", detail::Decimal(index)});
    return elements_of(*this)[index];
  }

  /// The elements, row-major, for as long as this Value or a copy of it lives.
  template <typeflow::dtype T>
  std::span<const T> elements() const {
    if (detail::dtype_code<T> != layout().dtype) refuse({"cannot be read as ", detail::name_of(detail::dtype_code<T>)});
    return {static_cast<const T*>(bytes_->data()), size()};
  }

  /// A line with the name, shape and statistics, and then the elements as `tf::print` shows them.
  friend std::ostream& operator<<(std::ostream& stream, const Value& value) {
    std::string text = value.name_;
    for (const std::int64_t& index : value.iteration_)
      detail::append(text, {&index == value.iteration_.data() ? ", iteration " : ",", detail::Decimal(index)});
    detail::append(text, {": ", detail::describe(value.layout()), " "});
    if (value.layout().rank != 0) detail::append(text, {value.statistics_.text(), "\n"});
    detail::EdgesText::write(text, value.layout(), value.bytes_->data(), 3);
    return stream << text << '\n';
  }

  /// For the library.
  friend const detail::Node& node_of(const Value& value) { return *value.node_; }
  friend detail::debugger::Elements elements_of(const Value& value) { return {&value.layout(), value.bytes_->data()}; }

 private:
  const detail::Layout& layout() const { return *layout_; }

  [[noreturn]] void refuse(detail::Pieces cause) const {
    detail::fail({"the value \"", name_, "\" is ", detail::describe(layout()), ", and ", detail::join(cause)});
  }

  std::string name_;
  std::shared_ptr<const detail::Node> node_;
  std::shared_ptr<const detail::LiveLayout> layout_;
  std::shared_ptr<const detail::AlignedBytes> bytes_;
  detail::debugger::Statistics statistics_;
  std::vector<std::int64_t> iteration_;
};

}  // namespace typeflow::debug

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <typeflow/io/stored_tensor.hpp>

namespace typeflow::detail {

inline constexpr std::string_view metadata_key = "__metadata__";

/// In the metadata. A release that changes what a checkpoint's keys or values mean raises the version.
inline constexpr std::string_view format_version_key = "typeflow_format";
inline constexpr std::string_view format_version = "1";
/// In the metadata too, if a random node has drawn: see draw_counts.hpp.
inline constexpr std::string_view draw_counts_key = "typeflow_draws";

using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;

struct SafetensorsContents {
  StoredTensors tensors;
  std::map<std::string, std::string, std::less<>> metadata;
};

/// Reads `{"NAME": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}, "__metadata__": {...}}` from the events
/// of nlohmann's parser. A parsed document would hide a repeated key, and spend gigabytes on a header of brackets.
/// Each event gives whether to go on.
class SafetensorsHeader {
 public:
  /// The offsets of the tensors are as written: counted from the end of the header, and unchecked.
  static SafetensorsContents parse(const InputFile& file, std::string_view text) {
    SafetensorsHeader header(file);
    // nlohmann would take it for the end of the text, and overlook the rest.
    if (text.find('\0') != std::string_view::npos) header.refuse({"it has a zero byte"});
    nlohmann::json::sax_parse(text, &header);
    return {std::move(header.tensors_), std::move(header.metadata_)};
  }

  bool start_object(std::size_t /*size*/) {
    if (depth_ == in_header) {
      tensor_ = {};
      fields_.clear();
      offsets_.clear();
    } else if (depth_ != 0) {
      refuse_unless_ignored();
    }
    return descend();
  }

  bool end_object() {
    if (--depth_ == in_header && name_ != metadata_key) add_tensor();
    return file_.ok();
  }

  bool start_array(std::size_t /*size*/) {
    if (!is_at(in_entry, "shape") && !is_at(in_entry, "data_offsets")) refuse_unless_ignored();
    return descend();
  }

  bool end_array() {
    --depth_;
    return file_.ok();
  }

  bool key(const std::string& text) {
    if (depth_ == in_header) {
      name_ = text;
      if (name_ == metadata_key ? std::exchange(has_metadata_, true) : tensors_.contains(name_))
        refuse({in_quotes(name_), " is listed twice"});
    } else if (depth_ == in_entry) {
      field_ = text;
      if (!is_ignored() && !fields_.insert(field_).second) refuse({in_quotes(name_), " has its ", field_, " twice"});
    }
    return file_.ok();
  }

  bool string(const std::string& text) {
    const bool is_metadata = name_ == metadata_key && depth_ == in_entry;
    if (is_metadata) metadata_[field_] = text;
    if (is_metadata && field_ == format_version_key && text != format_version) {
      file_.refuse({"it has typeflow's checkpoint format ", in_quotes(text), ", which needs a later release"});
    }
    if (is_metadata) return file_.ok();
    if (!is_at(in_entry, "dtype")) return refuse_unless_ignored();
    tensor_.type_name = text;
    return file_.ok();
  }

  bool number_unsigned(std::uint64_t number) {
    if (is_at(in_list, "shape") && std::in_range<std::size_t>(number) && tensor_.extents.size() < most_stored_axes) {
      tensor_.extents.push_back(static_cast<std::size_t>(number));
    } else if (is_at(in_list, "data_offsets") && offsets_.size() < 2) {
      offsets_.push_back(number);
    } else {
      refuse_unless_ignored();
    }
    return file_.ok();
  }

  bool null() const { return (name_ == metadata_key && depth_ == in_header) || refuse_unless_ignored(); }
  bool boolean(bool /*value*/) const { return refuse_unless_ignored(); }
  bool number_integer(std::int64_t /*negative*/) const { return refuse_unless_ignored(); }
  bool number_float(double /*number*/, const std::string& /*text*/) const { return refuse_unless_ignored(); }
  bool binary(const nlohmann::json::binary_t& /*bytes*/) const { return refuse_unless_ignored(); }

  bool parse_error(std::size_t position, const std::string& /*token*/, const nlohmann::json::exception& /*why*/) const {
    return refuse({"it is not JSON in UTF-8 at its byte ", Decimal(position)});
  }

 private:
  // How many objects and arrays are open.
  static constexpr int in_header = 1;
  static constexpr int in_entry = 2;
  static constexpr int in_list = 3;
  static constexpr int deepest = 16;

  explicit SafetensorsHeader(const InputFile& file) : file_(file) {}

  bool descend() {
    if (++depth_ > deepest) refuse({"it is nested more than ", Decimal(deepest), " deep"});
    return file_.ok();
  }

  bool is_at(int depth, std::string_view field) const { return depth_ == depth && field_ == field && !is_ignored(); }

  /// Whether this is metadata, or a field that the format does not define. Python's reader skips those too.
  bool is_ignored() const {
    return depth_ >= in_entry &&
           (name_ == metadata_key || (field_ != "dtype" && field_ != "shape" && field_ != "data_offsets"));
  }

  bool refuse_unless_ignored() const {
    if (name_ == metadata_key && depth_ == in_entry) refuse({"the metadata ", in_quotes(field_), " is not a string"});
    if (is_ignored()) return file_.ok();
    if (depth_ < in_entry) refuse({in_quotes(name_), " is not an object"});
    return refuse({"the ", field_, " of ", in_quotes(name_), " is not valid"});
  }

  void add_tensor() {
    if (fields_.size() != 3 || offsets_.size() != 2) {
      refuse({in_quotes(name_), " needs a dtype, a shape and two data_offsets"});
      return;
    }
    tensor_.name = name_;
    tensor_.encoding = find_encoding(&Encoding::safetensors_name, tensor_.type_name);
    tensor_.begin = offsets_[0];
    tensor_.end = offsets_[1];
    tensors_.emplace(name_, std::move(tensor_));
  }

  bool refuse(Pieces cause) const { return file_.refuse({"its header is damaged: ", join(cause)}); }

  const InputFile& file_;
  StoredTensors tensors_;
  decltype(SafetensorsContents::metadata) metadata_;
  bool has_metadata_ = false;
  int depth_ = 0;
  std::string name_;
  std::string field_;
  StoredTensor tensor_;
  std::set<std::string> fields_;
  std::vector<std::uint64_t> offsets_;
};

}  // namespace typeflow::detail

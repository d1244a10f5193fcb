#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/spec.hpp>
#include <typeflow/io/file_kind.hpp>
#include <typeflow/io/safetensors_header.hpp>
#include <typeflow/io/stored_tensor.hpp>

namespace typeflow::detail {

/// The format's own limit.
inline constexpr std::uint64_t longest_safetensors_header = 100'000'000;

/// A tensor whose dtype and shape are known only at run time.
struct LoadedTensor {
  Dtype dtype;
  StoredShape extents;
  std::size_t size;
  AlignedBytes elements;

  Layout layout() const { return {dtype, extents.size(), extents.data(), size, size * encoding_of(dtype).bytes}; }
};

/// A safetensors file whose header has been read and checked. Elements are read on demand.
class SafetensorsReader {
 public:
  explicit SafetensorsReader(const Source& source, OnError on_error = OnError::fail) : file_(source, on_error) {
    if (!starts_like_safetensors(first_bytes(file_))) refuse_foreign(file_, "a safetensors file");
    const std::uint64_t length = file_.number(0, sizeof length);
    if (length > longest_safetensors_header) {
      file_.refuse({"its header of ", std::to_string(length), " bytes is over the limit of ",
                    Decimal(longest_safetensors_header)});
    }
    contents_ = SafetensorsHeader::parse(file_, file_.text(sizeof length, static_cast<std::size_t>(length)));
    if (file_.ok()) locate_tensors(sizeof length + length);
  }

  const InputFile& file() const { return file_; }

  /// By name.
  const StoredTensors& tensors() const { return contents_.tensors; }

  /// Empty if the file has no such entry.
  std::string_view metadata(std::string_view key) const {
    const auto found = contents_.metadata.find(key);
    return found == contents_.metadata.end() ? std::string_view() : found->second;
  }

  /// Null if there is none. PyTorch's `save_model` stores tied weights once, and writes `"alias": "name"` as metadata.
  const StoredTensor* find(std::string_view name) const {
    auto found = contents_.tensors.find(name);
    if (found == contents_.tensors.end() && !metadata(name).empty()) found = contents_.tensors.find(metadata(name));
    return found == contents_.tensors.end() ? nullptr : &found->second;
  }

  const StoredTensor& at(std::string_view name) const {
    if (const StoredTensor* const found = find(name)) return *found;
    constexpr std::size_t most_shown = 20;
    std::string others;
    std::size_t shown = 0;
    for (const auto& [other, tensor] : contents_.tensors) {
      append(others, {shown == 0 ? "; it has " : ", ", shown == most_shown ? "..." : in_quotes(other)});
      if (shown++ == most_shown) break;
    }
    file_.fail({"it has no tensor ", in_quotes(name), others});
  }

  /// In the narrowest dtype that holds it.
  LoadedTensor load(const StoredTensor& tensor) const {
    if (tensor.encoding == nullptr)
      file_.fail({tensor.subject(), " is ", escaped(tensor.type_name), ", an element type that cannot be loaded"});
    const Dtype dtype = tensor.encoding->dtype;
    LoadedTensor loaded{dtype, tensor.extents, tensor.size(), AlignedBytes(tensor.size() * encoding_of(dtype).bytes)};
    read_elements(file_, tensor, dtype, loaded.elements.data());
    return loaded;
  }

 private:
  /// The tensors must cover the rest of the file exactly: no gap, no overlap and nothing after them.
  void locate_tensors(std::uint64_t start) {
    std::vector<StoredTensor*> in_order;
    for (auto& [name, tensor] : contents_.tensors) in_order.push_back(&tensor);
    std::ranges::sort(in_order, {}, [](const StoredTensor* tensor) { return std::pair(tensor->begin, tensor->end); });

    std::uint64_t covered = 0;
    for (StoredTensor* tensor : in_order) {
      check_length(*tensor);
      if (tensor->begin != covered) {
        file_.refuse({"its header is damaged: ", tensor->subject(),
                      tensor->begin < covered ? " overlaps another tensor" : " starts after a gap"});
      }
      covered = tensor->end;
      tensor->begin += start;
      tensor->end += start;
    }
    file_.require(start, covered);
    if (start + covered != file_.size())
      file_.refuse({"it has ", Decimal(file_.size() - start - covered), " bytes after its last tensor"});
  }

  void check_length(const StoredTensor& tensor) const {
    const std::size_t size = checked_size(file_, tensor);
    if (tensor.begin <= tensor.end &&
        (tensor.encoding == nullptr || tensor.end - tensor.begin == size * tensor.encoding->bytes)) {
      return;
    }
    file_.refuse({"its header is damaged: the data_offsets of ", tensor.subject(), " do not fit ",
                  escaped(tensor.dtype_name()), " ", list_text(tensor.extents)});
  }

  InputFile file_;
  SafetensorsContents contents_;
};

}  // namespace typeflow::detail

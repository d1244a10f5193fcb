#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <typeflow/core/array.hpp>
#include <typeflow/core/spec.hpp>
#include <typeflow/io/replace_file.hpp>
#include <typeflow/io/safetensors_reader.hpp>

namespace typeflow::detail {

/// A tensor to write. It borrows its extents and its elements.
struct NamedTensor {
  NamedTensor(std::string key, const Layout& its_layout, const void* elements)
      : name(std::move(key)), layout(its_layout), data(elements) {}
  template <class T, std::size_t... Extents>
  NamedTensor(std::string key, const Array<T, Extents...>& array)
      : NamedTensor(std::move(key), Spec<T, Shape<Extents...>>::layout, array.data()) {}

  std::string name;
  Layout layout;
  const void* data;
};

/// `name` as a JSON string.
inline std::string safetensors_key(const std::filesystem::path& path, const std::string& name) {
  // nlohmann's only check of UTF-8 throws, but its two repairs agree exactly when there is nothing to repair.
  using Repair = nlohmann::json::error_handler_t;
  const nlohmann::json value = name;
  std::string key = value.dump(-1, ' ', false, Repair::replace);
  if (key != value.dump(-1, ' ', false, Repair::ignore)) refuse_to_write(path, {"the name ", key, " is not UTF-8"});
  if (name == metadata_key) refuse_to_write(path, {"the format keeps the name ", key, " for itself"});
  return key;
}

/// Writes, atomically, the same bytes as Python's safetensors.
inline void write_safetensors(const std::filesystem::path& path, std::vector<NamedTensor> tensors,
                              std::string_view draw_counts = {}) {
  std::ranges::sort(tensors, {}, [](const NamedTensor& tensor) {
    return std::pair(&encoding_of(tensor.layout.dtype), std::string_view(tensor.name));
  });

  std::string header = join({"{\"", metadata_key, "\":{\"", format_version_key, "\":\"", format_version, "\""});
  if (!draw_counts.empty()) append(header, {",\"", draw_counts_key, "\":\"", draw_counts, "\""});
  header += '}';
  std::vector<std::string_view> parts(2);  // The first two are the header's length and the header.
  std::set<std::string_view> names;
  std::size_t offset = 0;
  for (const auto& [name, layout, data] : tensors) {
    if (!names.insert(name).second) refuse_to_write(path, {"two tensors are named ", in_quotes(name)});
    append(header, {",", safetensors_key(path, name), R"(:{"dtype":")", encoding_of(layout.dtype).safetensors_name,
                    R"(","shape":)", list_text({layout.extents, layout.extents + layout.rank}), R"(,"data_offsets":)",
                    list_text({offset, offset + layout.bytes}), "}"});
    parts.emplace_back(static_cast<const char*>(data), layout.bytes);
    offset += layout.bytes;
  }
  header += '}';
  header.resize(round_up(header.size(), 8), ' ');

  const std::uint64_t length = header.size();
  if (length > longest_safetensors_header)
    refuse_to_write(path, {"its header would be over the limit of ", Decimal(longest_safetensors_header), " bytes"});
  parts[0] = {reinterpret_cast<const char*>(&length), sizeof length};
  parts[1] = header;
  replace_file(path, parts);
}

}  // namespace typeflow::detail

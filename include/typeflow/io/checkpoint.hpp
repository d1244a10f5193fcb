#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include <typeflow/core/array.hpp>
#include <typeflow/io/safetensors_reader.hpp>
#include <typeflow/io/safetensors_writer.hpp>
#include <typeflow/text/tensor_text.hpp>

// Safetensors files, without a model or a Session.
namespace typeflow::train {

struct VariableInfo {
  std::string name;
  /// Such as "float32" or "bfloat16". A type that cannot be loaded has the file's own name for it.
  std::string dtype;
  std::vector<std::size_t> shape;

  bool operator==(const VariableInfo&) const = default;

  /// `dense.kernel: float32 [2,3]`
  friend std::ostream& operator<<(std::ostream& stream, const VariableInfo& info) {
    return stream << detail::join({info.name, ": ", info.dtype, " ", detail::list_text(info.shape)});
  }
};

/// Sorted by name. Only the header is read.
inline std::vector<VariableInfo> list_variables(const detail::Source& source) {
  const detail::SafetensorsReader reader(source);
  std::vector<VariableInfo> listed;
  listed.reserve(reader.tensors().size());
  for (const auto& [name, tensor] : reader.tensors())
    listed.push_back({name, std::string(tensor.dtype_name()), tensor.extents});
  return listed;
}

/// Reads one tensor of exactly this shape, and converts it as `load_npy` does.
template <dtype T, std::size_t... Extents>
Array<T, Extents...> load_variable(const detail::Source& source, std::string_view name) {
  const detail::SafetensorsReader reader(source);
  return detail::read_array<Array<T, Extents...>>(reader.file(), reader.at(name));
}

/// Writes one tensor, whatever its dtype and shape, as `tf::print` would. A negative `summarize` keeps every element.
inline void print_variable(const std::filesystem::path& path, std::string_view name, std::ostream& stream = std::cout,
                           std::int64_t summarize = 3) {
  const detail::SafetensorsReader reader(path);
  const detail::LoadedTensor tensor = reader.load(reader.at(name));
  std::string text;
  detail::EdgesText::write(text, tensor.layout(), tensor.elements.data(), summarize);
  stream << text << '\n';
}

/// Writes Arrays as a checkpoint, atomically: `save_variables(path, {{"x", x}, {"y", y}})`.
inline void save_variables(const std::filesystem::path& path, std::initializer_list<detail::NamedTensor> arrays) {
  detail::write_safetensors(path, arrays);
}

}  // namespace typeflow::train

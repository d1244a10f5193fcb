#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include <typeflow/core/array.hpp>
#include <typeflow/io/npy_header.hpp>
#include <typeflow/io/replace_file.hpp>

namespace typeflow {

/// Writes what `numpy.save` would, atomically. No extension is added to `path`.
template <class T, std::size_t... Extents>
void save_npy(const std::filesystem::path& path, const Array<T, Extents...>& array) {
  constexpr const detail::Layout& layout = detail::Spec<T, Shape<Extents...>>::layout;
  const std::string header = detail::npy_header(layout);
  const std::string_view parts[] = {header, {reinterpret_cast<const char*>(array.data()), layout.bytes}};
  detail::replace_file(path, {parts, 2});
}

/// Reads an array of exactly this shape, from a path or from a file's bytes. Any float converts to a float, and any
/// integer to an integer that holds it.
template <dtype T, std::size_t... Extents>
Array<T, Extents...> load_npy(const detail::Source& source) {
  const detail::InputFile file(source);
  const detail::NpyHeader header = detail::read_npy_header(file);
  return detail::read_array<Array<T, Extents...>>(file, header.tensor, header.perm);
}

/// The same without exceptions. On an error, `array` keeps its values.
template <class T, std::size_t... Extents>
[[nodiscard]] std::optional<Error> try_load_npy(const detail::Source& source, Array<T, Extents...>& array) {
  const detail::InputFile file(source, detail::OnError::keep);
  const detail::NpyHeader header = detail::read_npy_header(file);
  const auto loaded = detail::read_array<Array<T, Extents...>>(file, header.tensor, header.perm);
  if (file.ok()) array = loaded;
  return file.error();
}

}  // namespace typeflow

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <typeflow/io/input_file.hpp>

namespace typeflow::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Enough of a file to tell its format by.
inline std::string first_bytes(const InputFile& file) {
  return file.text(0, static_cast<std::size_t>(std::min<std::uint64_t>(file.size(), 32)));
}

/// The format has no magic number: eight bytes of length come before a JSON object.
inline bool starts_like_safetensors(std::string_view start) { return start.size() > 8 && start[8] == '{'; }

/// Refuses a file that is not `expected`, and says what it is if users are known to have such files at hand.
inline bool refuse_foreign(const InputFile& file, std::string_view expected) {
  struct Signature {
    std::string_view start;
    std::string_view kind;
  };
  constexpr Signature signatures[] = {
      {npy_magic, "a .npy file; use tf::load_npy"},
      {"PK\x03\x04", "a zip archive, such as a .npz, .pt or .keras file; save it from Python as safetensors or .npy"},
      {"\x89HDF", "an HDF5 file, such as Keras's .h5; save it from Python as safetensors or .npy"},
      {"\x80", "a Python pickle, it seems; save it from Python as safetensors or .npy"},
      {"\x1f\x8b", "compressed with gzip; unpack it first"},
      {"GGUF", "a GGUF file"},
      {"version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"},
      {"<", "HTML or XML, it seems, such as a failed download leaves"},
  };

  const std::string start = first_bytes(file);
  if (start.empty()) return file.refuse({"it is empty"});
  if (starts_like_safetensors(start))
    return file.refuse({"it is not ", expected, " but a safetensors file; use tf::train::load_variable"});
  if (start.size() <= 8) return file.refuse({"it is truncated, or not ", expected, ": it is too short for a header"});
  for (const Signature& signature : signatures) {
    if (start.starts_with(signature.start)) return file.refuse({"it is not ", expected, " but ", signature.kind});
  }
  return file.refuse({"it is not ", expected});
}

}  // namespace typeflow::detail

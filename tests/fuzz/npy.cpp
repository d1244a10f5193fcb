// Any bytes either load as a .npy file, in each dtype of their kind, or draw a tf::Error. Run it with tools/fuzz.
#include <cstddef>
#include <cstdint>
#include <typeflow/io/npy.hpp>

#include "input.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using namespace typeflow::detail;
  const InputFile file(fuzz::path_of(data, size));
  const auto [tensor, perm] = read_npy_header(file);
  for (const Encoding& wanted : encodings) {
    if (wanted.kind != tensor.encoding->kind) continue;
    const AlignedBytes elements(tensor.size() * encoding_of(wanted.dtype).bytes);
    read_elements(file, tensor, wanted.dtype, elements.data(), perm);
  }
  read_array<typeflow::Array<float, 2, 3>>(file, tensor, perm);
  return 0;
} catch (const typeflow::Error&) {
  return 0;
}

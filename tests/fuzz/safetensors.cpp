// Any bytes either list and print as a safetensors file, or draw a tf::Error. Run it with tools/fuzz.
#include <cstddef>
#include <cstdint>
#include <sstream>
#include <string>
#include <typeflow/io/checkpoint.hpp>

#include "input.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  const std::string path = fuzz::path_of(data, size);
  std::ostringstream text;
  for (const auto& info : typeflow::train::list_variables(path)) {
    text << info;
    typeflow::train::print_variable(path, info.name, text);
  }
  typeflow::train::load_variable<float, 2, 3>(path, "a");
  return 0;
} catch (const typeflow::Error&) {
  return 0;
}

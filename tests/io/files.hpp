#pragma once

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>
#include <typeflow/core/array.hpp>
#include <vector>

#include "support/temporary_file.hpp"

// The files that record_files.py wrote, and the arrays in them.
namespace files {

inline const typeflow::Array<float, 2, 3> matrix{1, -2, 0.5, 4, 0.25, -6};
inline const typeflow::Array<bool, 3> flags{true, false, true};
inline const typeflow::Array<std::int64_t> scalar{-(std::int64_t{1} << 40U)};
inline const typeflow::Array<std::uint8_t, 0, 3> empty;

inline typeflow::Array<int, 2, 3, 4> cube() {
  typeflow::Array<int, 2, 3, 4> counted;
  for (int i = 0; i != 24; ++i) counted[i] = i;
  return counted;
}

inline std::string path(const std::string& name) { return TYPEFLOW_TESTS_DIR "/io/data/" + name; }

inline std::string bytes(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(path(name), std::ios::binary).rdbuf();
  return text.str();
}

/// Every beginning of `whole`, and every way to replace one of its bytes by one that means something to a parser.
inline std::vector<std::string> damaged(const std::string& whole) {
  std::vector<std::string> all;
  for (std::size_t place = 0; place != whole.size(); ++place) {
    all.push_back(whole.substr(0, place));
    for (const char wrong : std::string("\0\x7f\xff\"'[]{}(),:09 ", 16)) all.emplace_back(whole)[place] = wrong;
  }
  return all;
}

/// A temporary file that holds these bytes.
struct Holding : support::TemporaryFile {
  explicit Holding(const std::string& content) { std::ofstream(this->path(), std::ios::binary) << content; }
};

}  // namespace files

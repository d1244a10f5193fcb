#pragma once

#include <cstdio>
#include <string>
#include <utility>

namespace support {

/// A path at which nothing exists yet, in the scratch folder where the program runs.
class TemporaryFile {
 public:
  explicit TemporaryFile(std::string path = "file") : path_(std::move(path)) { std::remove(path_.c_str()); }

  const std::string& path() const { return path_; }

  std::string text() const {
    std::string bytes;
    if (std::FILE* const file = std::fopen(path_.c_str(), "rb")) {
      for (int byte = 0; (byte = std::fgetc(file)) != EOF;) bytes += static_cast<char>(byte);
      std::fclose(file);
    }
    return bytes;
  }

 private:
  std::string path_;
};

}  // namespace support

#pragma once

#include <sys/stat.h>

#include <cstdint>

#include <typeflow/system/target.hpp>

namespace typeflow::detail {

struct FileStatus {
  /// From any system's `struct stat`.
  explicit FileStatus(const auto& status)
      : is_regular((status.st_mode & S_IFMT) == S_IFREG),
        is_directory((status.st_mode & S_IFMT) == S_IFDIR),
        size(static_cast<std::uint64_t>(status.st_size)) {}

  const char* why_irregular() const { return is_directory ? "it is a directory" : "it is not a regular file"; }

  bool is_regular;
  bool is_directory;
  std::uint64_t size;
};

}  // namespace typeflow::detail

#pragma once

#include <cerrno>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string_view>

#include <typeflow/core/decimal.hpp>
#include <typeflow/core/error.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/system/clock.hpp>
#include <typeflow/system/files.hpp>

namespace typeflow::detail {

[[noreturn]] inline void refuse_to_write(const std::filesystem::path& path, Pieces cause) {
  fail({"cannot write \"", files::text_of(path), "\": ", join(cause)});
}

/// Where a chain of symbolic links ends, whether or not a file is there.
inline std::filesystem::path follow_links(std::filesystem::path path) {
  constexpr int most_links = 40;
  for (int i = 0; i != most_links; ++i) {
    const std::filesystem::path next = files::link_target(path);
    if (next.empty()) break;
    path = path.parent_path() / next;
  }
  return path;
}

/// Opens a file that did not exist, and sets the file name of `path` to its name. Negative on failure.
inline int create_unique(std::filesystem::path& path, bool is_private) {
  for (auto number = wall_time().tv_nsec;; ++number) {
    path.replace_filename(join({".typeflow-", Decimal(number), ".tmp"}));
    const int descriptor = files::create(path, is_private);
    if (descriptor >= 0 || errno != EEXIST) return descriptor;
  }
}

inline bool write_durably(int descriptor, Span<const std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (!write_all(descriptor, part)) return false;
  }
  return files::flush(descriptor);
}

/// Makes `parts` the content of the file at `path`. Whenever the process or the machine stops, the file is either the
/// old one or the new one. An old file's owner, group and permissions, and symbolic links to it, are kept.
inline void replace_file(const std::filesystem::path& path, Span<const std::string_view> parts) {
  const std::optional<FileStatus> old = files::status_of(path);
  if (old && !old->is_regular) refuse_to_write(path, {old->why_irregular()});
  if (old ? !files::is_writable(path) : errno != ENOENT) refuse_to_write(path, {std::strerror(errno)});

  const std::filesystem::path target = follow_links(path);
  std::filesystem::path temporary = target;
  int cause = 0;
  {  // Windows renames no file that is open.
    const Descriptor file(create_unique(temporary, old.has_value()));
    if (file.get() < 0) refuse_to_write(path, {std::strerror(errno)});
    if (old) files::copy_access(target, temporary, file.get());
    if (!write_durably(file.get(), parts)) cause = errno;
  }
  if (cause == 0 && !files::rename(temporary, target)) cause = errno;
  if (cause != 0) {
    files::remove(temporary);
    refuse_to_write(path, {std::strerror(cause)});
  }
}

}  // namespace typeflow::detail

#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include <typeflow/core/decimal.hpp>
#include <typeflow/core/error.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/io/input_file.hpp>

namespace typeflow::detail {

[[noreturn]] inline void refuse_to_write(const std::filesystem::path& path, Pieces cause) {
  fail({"cannot write \"", path.native(), "\": ", join(cause)});
}

/// Where a chain of symbolic links ends, whether or not a file is there.
inline std::filesystem::path follow_links(std::filesystem::path path) {
  constexpr int most_links = 40;
  std::error_code not_a_link;
  for (int i = 0; i != most_links; ++i) {
    const std::filesystem::path next = std::filesystem::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

/// Opens a file that did not exist, and sets the file name of `path` to its name. Negative on failure.
inline int create_unique(std::filesystem::path& path, mode_t mode) {
  for (unsigned attempt = 0;; ++attempt) {
    path.replace_filename(join({".typeflow-", Decimal(::getpid()), "-", Decimal(attempt), ".tmp"}));
    const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor >= 0 || errno != EEXIST) return descriptor;
  }
}

/// Gives a new file the access that `old` has, as far as this process may. Some file systems have no such thing.
inline void copy_access([[maybe_unused]] const std::filesystem::path& path, const struct stat& old, int descriptor) {
  // Only root can give a file away, but anyone can give it to a group of their own.
  const bool has_group = ::fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                         ::fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  // Another group gets only what everyone had.
  ::fchmod(descriptor, has_group ? old.st_mode & 0777U : (old.st_mode & 0707U) | (old.st_mode & 07U) << 3U);
#ifdef __linux__
  constexpr const char* access_list = "system.posix_acl_access";
  std::string entries(65'536, '\0');  // The most that an attribute can hold.
  const auto length = ::getxattr(path.c_str(), access_list, entries.data(), entries.size());
  if (length <= 0) {
    ::fremovexattr(descriptor, access_list);  // It may have inherited one from its folder.
  } else if (has_group) {
    ::fsetxattr(descriptor, access_list, entries.data(), static_cast<std::size_t>(length), 0);
  }
#endif
}

inline bool write_durably(int descriptor, Span<const std::string_view> parts) {
  for (std::string_view part : parts) {
    while (!part.empty()) {
      const auto written = ::write(descriptor, part.data(), std::min(part.size(), largest_transfer));
      if (written < 0 && errno != EINTR) return false;
      if (written > 0) part.remove_prefix(static_cast<std::size_t>(written));
    }
  }
  return ::fsync(descriptor) == 0;
}

/// Makes `parts` the content of the file at `path`. Whenever the process or the machine stops, the file is either the
/// old one or the new one. An old file's owner, group and permissions, and symbolic links to it, are kept.
inline void replace_file(const std::filesystem::path& path, Span<const std::string_view> parts) {
  struct stat old{};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode))
    refuse_to_write(path, {S_ISDIR(old.st_mode) ? "it is a directory" : "it is not a regular file"});
  if (exists ? ::access(path.c_str(), W_OK) != 0 : errno != ENOENT) refuse_to_write(path, {std::strerror(errno)});

  const std::filesystem::path target = follow_links(path);
  std::filesystem::path temporary = target;
  const Descriptor file(create_unique(temporary, exists ? 0600 : 0666));
  if (file.get() < 0) refuse_to_write(path, {std::strerror(errno)});
  if (exists) copy_access(target, old, file.get());
  if (!write_durably(file.get(), parts) || std::rename(temporary.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    ::unlink(temporary.c_str());
    refuse_to_write(path, {std::strerror(cause)});
  }

  // The new name lasts through a power cut only once its folder is flushed, which not every file system can do.
  const Descriptor folder(::open(temporary.replace_filename(".").c_str(), O_RDONLY | O_CLOEXEC));
  if (folder.get() >= 0) ::fsync(folder.get());
}

}  // namespace typeflow::detail

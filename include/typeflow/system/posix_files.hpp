// files.hpp on Linux, macOS and WASI.
#pragma once

#include <typeflow/system/file_status.hpp>

#if !defined(_WIN32)

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#if defined(__linux__)
#include <sys/xattr.h>
#endif

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace typeflow::detail::files {

using Path = std::filesystem::path;

/// For messages.
inline std::string text_of(const Path& path) { return path.native(); }

inline std::optional<FileStatus> status_of(const Path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? std::optional(FileStatus(status)) : std::nullopt;
}

inline std::optional<FileStatus> status_of(int file) {
  struct stat status{};
  return ::fstat(file, &status) == 0 ? std::optional(FileStatus(status)) : std::nullopt;
}

inline bool is_writable(const Path& path) { return ::access(path.c_str(), W_OK) == 0; }

/// Empty unless `path` is a symbolic link.
inline Path link_target(const Path& path) {
  std::array<char, 4096> text{};
  const auto length = ::readlink(path.c_str(), text.data(), text.size());
  return std::string_view(text.data(), length < 0 ? 0 : static_cast<std::size_t>(length));
}

/// Without O_NONBLOCK, opening a named pipe would wait for a writer.
inline int open_to_read(const Path& path) { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK); }

/// Fails with EEXIST if there is such a file.
inline int create(const Path& path, bool is_private) {
  return ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_private ? 0600 : 0666);
}

inline void close(int file) { ::close(file); }

inline std::ptrdiff_t read_at(int file, std::uint64_t offset, char* destination, std::size_t count) {
  return ::pread(file, destination, count, static_cast<off_t>(offset));
}

inline std::ptrdiff_t write_some(int file, std::string_view bytes) { return ::write(file, bytes.data(), bytes.size()); }

/// Waits until the disk has what was written.
inline bool flush(int file) {
#if defined(F_FULLFSYNC)  // On macOS, fsync leaves it in the drive's cache.
  if (::fcntl(file, F_FULLFSYNC) == 0) return true;
#endif
  return ::fsync(file) == 0;
}

/// Gives a new file the access that `old` has, as far as this process may. Some file systems have no such thing, nor
/// has WASI.
inline void copy_access([[maybe_unused]] const Path& old, const Path& /*path*/, [[maybe_unused]] int file) {
#if !defined(__wasi__)
  struct stat was{};
  if (::stat(old.c_str(), &was) != 0) return;
  // Only root can give a file away, but anyone can give it to a group of their own.
  const bool has_group =
      ::fchown(file, was.st_uid, was.st_gid) == 0 || ::fchown(file, static_cast<uid_t>(-1), was.st_gid) == 0;
  // Another group gets only what everyone had.
  ::fchmod(file,
           static_cast<mode_t>(has_group ? was.st_mode & 0777U : (was.st_mode & 0707U) | (was.st_mode & 07U) << 3U));
#endif
#if defined(__linux__)
  constexpr const char* access_list = "system.posix_acl_access";
  std::string entries(65'536, '\0');  // The most that an attribute can hold.
  const auto length = ::getxattr(old.c_str(), access_list, entries.data(), entries.size());
  if (length <= 0) {
    ::fremovexattr(file, access_list);  // It may have inherited one from its folder.
  } else if (has_group) {
    ::fsetxattr(file, access_list, entries.data(), static_cast<std::size_t>(length), 0);
  }
#endif
}

/// Takes the place of any file at `to` in one step.
inline bool rename(const Path& from, const Path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) return false;
  // The new name lasts through a power cut only once its folder is flushed, which not every file system can do.
  if (const int folder = open_to_read(Path(to).replace_filename(".")); folder >= 0) {
    flush(folder);
    close(folder);
  }
  return true;
}

inline void remove(const Path& path) { ::unlink(path.c_str()); }

}  // namespace typeflow::detail::files

#endif

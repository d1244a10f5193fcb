// files.hpp on Windows, where a path is UTF-16. posix_files.hpp says what each function does.
#pragma once

#include <typeflow/system/file_status.hpp>

#if defined(_WIN32)

#include <fcntl.h>
#include <io.h>
#include <share.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

// As <windows.h> declares them. Including that would give its thousands of macros to the user.
extern "C" {
__declspec(dllimport) unsigned long __stdcall GetLastError();
__declspec(dllimport) int __stdcall MoveFileExW(const wchar_t*, const wchar_t*, unsigned long);
__declspec(dllimport) int __stdcall GetFileSecurityW(const wchar_t*, unsigned long, void*, unsigned long,
                                                     unsigned long*);
__declspec(dllimport) int __stdcall SetFileSecurityW(const wchar_t*, unsigned long, void*);
}
#if defined(_MSC_VER)
#pragma comment(lib, "advapi32")
#endif

namespace typeflow::detail::files {

using Path = std::filesystem::path;

inline std::string text_of(const Path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

inline std::optional<FileStatus> status_of(const Path& path) {
  struct _stat64 status{};
  return ::_wstat64(path.c_str(), &status) == 0 ? std::optional(FileStatus(status)) : std::nullopt;
}

inline std::optional<FileStatus> status_of(int file) {
  struct _stat64 status{};
  return ::_fstat64(file, &status) == 0 ? std::optional(FileStatus(status)) : std::nullopt;
}

inline bool is_writable(const Path& path) {
  constexpr int to_write = 2;
  return ::_waccess(path.c_str(), to_write) == 0;
}

inline Path link_target(const Path& path) {
  std::error_code not_a_link;
  return std::filesystem::read_symlink(path, not_a_link);
}

inline int open(const Path& path, int flags) {
  int file = -1;
  ::_wsopen_s(&file, path.c_str(), flags | _O_BINARY | _O_NOINHERIT, _SH_DENYNO, _S_IREAD | _S_IWRITE);
  return file;
}

inline int open_to_read(const Path& path) { return open(path, _O_RDONLY); }

inline int create(const Path& path, bool /*is_private*/) { return open(path, _O_WRONLY | _O_CREAT | _O_EXCL); }

inline void close(int file) { ::_close(file); }

inline std::ptrdiff_t read_at(int file, std::uint64_t offset, char* destination, std::size_t count) {
  if (::_lseeki64(file, static_cast<std::int64_t>(offset), SEEK_SET) < 0) return -1;
  return ::_read(file, destination, static_cast<unsigned>(count));
}

inline std::ptrdiff_t write_some(int file, std::string_view bytes) {
  return ::_write(file, bytes.data(), static_cast<unsigned>(bytes.size()));
}

inline bool flush(int file) { return ::_commit(file) == 0; }

inline void copy_access(const Path& old, const Path& path, int /*file*/) {
  constexpr unsigned long access_list = 4;  // DACL_SECURITY_INFORMATION
  unsigned long size = 0;
  ::GetFileSecurityW(old.c_str(), access_list, nullptr, 0, &size);
  std::vector<char> security(size);
  if (::GetFileSecurityW(old.c_str(), access_list, security.data(), size, &size) != 0)
    ::SetFileSecurityW(path.c_str(), access_list, security.data());
}

inline bool rename(const Path& from, const Path& to) {
  constexpr unsigned long replace_existing = 1, write_through = 8, sharing_violation = 32, access_denied = 5;
  if (::MoveFileExW(from.c_str(), to.c_str(), replace_existing | write_through) != 0) return true;
  const unsigned long cause = ::GetLastError();
  errno = cause == sharing_violation ? EBUSY : cause == access_denied ? EACCES : EIO;
  return false;
}

inline void remove(const Path& path) { ::_wunlink(path.c_str()); }

}  // namespace typeflow::detail::files

#endif

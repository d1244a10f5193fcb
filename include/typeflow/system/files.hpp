// The calls on files that differ between systems. Each that fails gives a negative number, false or nothing, and
// leaves the cause in `errno`.
#pragma once

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <string_view>
#include <system_error>

#include <typeflow/system/posix_files.hpp>
#include <typeflow/system/windows_files.hpp>

namespace typeflow::detail {

/// The most that one call of `read_at` or `write_some` is asked for. Some systems refuse more than 2 GiB.
inline constexpr std::size_t largest_transfer = std::size_t{1} << 30U;

/// False on failure, whose cause is in `errno`.
inline bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const std::ptrdiff_t written = files::write_some(descriptor, bytes.substr(0, largest_transfer));
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

/// Makes a folder and those above it, unless they exist.
inline std::error_code make_folders(const files::Path& folder) {
  std::error_code error;
#if defined(__wasi__)  // Its libc++ has paths, but no operations on them.
  files::Path made;
  for (const files::Path& part : folder) {
    const bool exists = ::mkdir((made /= part).c_str(), 0777) == 0 || errno == EEXIST;
    error = std::error_code(exists ? 0 : errno, std::generic_category());
  }
#else
  std::filesystem::create_directories(folder, error);
#endif
  return error;
}

/// Closes a file descriptor, unless it is negative.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) files::close(number_);
  }

  int get() const { return number_; }

 private:
  int number_;
};

}  // namespace typeflow::detail

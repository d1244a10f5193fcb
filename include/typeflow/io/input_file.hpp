#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <string>

#include <typeflow/core/error.hpp>

namespace typeflow::detail {

/// The most that one call of `read` or `write` is asked for. Some systems refuse more than 2 GiB.
inline constexpr std::size_t largest_transfer = std::size_t{1} << 30U;

/// Closes a file descriptor, unless it is negative.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int get() const { return number_; }

 private:
  int number_;
};

/// A regular file that is read piece by piece, so that a wrong one is refused at once whatever its size.
class InputFile {
 public:
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  explicit InputFile(const std::filesystem::path& path)
      : path_(path.string()), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    struct stat status{};
    if (descriptor_.get() < 0 || ::fstat(descriptor_.get(), &status) != 0) refuse({std::strerror(errno)});
    if (!S_ISREG(status.st_mode)) refuse({S_ISDIR(status.st_mode) ? "it is a directory" : "it is not a regular file"});
    size_ = static_cast<std::uint64_t>(status.st_size);
  }

  std::uint64_t size() const { return size_; }

  /// Refuses the file unless it has `count` bytes from `offset` on.
  void require(std::uint64_t offset, std::uint64_t count) const {
    const std::uint64_t left = size_ - std::min(offset, size_);
    if (count <= left) return;
    refuse({"it is truncated: ", std::to_string(count), " bytes should follow byte ", std::to_string(offset), ", but ",
            std::to_string(left), " do"});
  }

  void read(std::uint64_t offset, std::size_t count, void* destination) const {
    for (std::size_t done = 0; done != count;) {
      const auto got = ::pread(descriptor_.get(), static_cast<char*>(destination) + done,
                               std::min(count - done, largest_transfer), static_cast<off_t>(offset + done));
      if (got > 0) {
        done += static_cast<std::size_t>(got);
      } else if (got == 0 || errno != EINTR) {
        refuse({got == 0 ? "it was truncated while it was being read" : std::strerror(errno)});
      }
    }
  }

  std::string text(std::uint64_t offset, std::size_t count) const {
    require(offset, count);
    std::string bytes(count, '\0');
    read(offset, count, bytes.data());
    return bytes;
  }

  /// The little-endian number in the `count` bytes at `offset`.
  std::uint64_t number(std::uint64_t offset, std::size_t count) const {
    require(offset, count);
    std::uint64_t value = 0;
    read(offset, count, &value);
    return value;
  }

  [[noreturn]] void refuse(Pieces cause) const { fail({"cannot read \"", path_, "\": ", join(cause)}); }

 private:
  std::string path_;
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
};

}  // namespace typeflow::detail

#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <optional>
#include <span>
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

/// What to read: a file, or bytes that the caller keeps while they are read.
struct Source {
  template <std::convertible_to<std::filesystem::path> Path>
  Source(const Path& file) : path(file) {}
  template <std::convertible_to<std::span<const std::byte>> Bytes>
  Source(const Bytes& memory) : bytes(memory) {}

  std::filesystem::path path{};
  std::optional<std::span<const std::byte>> bytes{};
};

enum class OnError : std::uint8_t { fail, keep };

/// A regular file, or bytes, read piece by piece so that a wrong one is refused at once whatever its size.
///
/// A program without exceptions has it keep its first error, like a stream. From then on it reads as zeros, and its
/// readers must stop wherever they would rely on what was refused.
class InputFile {
 public:
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  explicit InputFile(const Source& source, OnError on_error = OnError::fail)
      : name_(source.bytes ? "the bytes given" : join({"\"", source.path.native(), "\""})),
        on_error_(on_error),
        bytes_(source.bytes),
        descriptor_(bytes_ ? -1 : ::open(source.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    struct stat status{};
    if (bytes_) {
      size_ = bytes_->size();
    } else if (descriptor_.get() < 0 || ::fstat(descriptor_.get(), &status) != 0) {
      refuse({std::strerror(errno)});
    } else if (!S_ISREG(status.st_mode)) {
      refuse({S_ISDIR(status.st_mode) ? "it is a directory" : "it is not a regular file"});
    } else {
      size_ = static_cast<std::uint64_t>(status.st_size);
    }
  }

  std::uint64_t size() const { return size_; }

  bool ok() const { return !error_; }
  const std::optional<Error>& error() const { return error_; }

  /// Refuses the file unless it has `count` bytes from `offset` on. Gives `ok()`.
  bool require(std::uint64_t offset, std::uint64_t count) const {
    const std::uint64_t left = size_ - std::min(offset, size_);
    if (count <= left) return ok();
    return refuse({"it is truncated: ", std::to_string(count), " bytes should follow byte ", std::to_string(offset),
                   ", but ", std::to_string(left), " do"});
  }

  void read(std::uint64_t offset, std::size_t count, void* destination) const {
    if (count == 0) return;
    if (require(offset, count) && bytes_) {
      std::memcpy(destination, bytes_->data() + offset, count);
    } else if (!ok() || !read_from_disk(offset, count, static_cast<char*>(destination))) {
      std::memset(destination, 0, count);
    }
  }

  std::string text(std::uint64_t offset, std::size_t count) const {
    if (!require(offset, count)) return {};
    std::string bytes(count, '\0');
    read(offset, count, bytes.data());
    return bytes;
  }

  /// The little-endian number in the `count` bytes at `offset`.
  std::uint64_t number(std::uint64_t offset, std::size_t count) const {
    std::uint64_t value = 0;
    read(offset, count, &value);
    return value;
  }

  /// Fails, or keeps the error and gives false.
  bool refuse(Pieces cause) const {
    if (on_error_ == OnError::fail) fail(cause);
    if (ok()) error_.emplace(message(cause));
    return false;
  }

  [[noreturn]] void fail(Pieces cause) const { detail::fail({message(cause)}); }

 private:
  std::string message(Pieces cause) const { return join({"cannot read ", name_, ": ", join(cause)}); }

  bool read_from_disk(std::uint64_t offset, std::size_t count, char* destination) const {
    for (std::size_t done = 0; done != count;) {
      const auto got = ::pread(descriptor_.get(), destination + done, std::min(count - done, largest_transfer),
                               static_cast<off_t>(offset + done));
      if (got > 0) {
        done += static_cast<std::size_t>(got);
      } else if (got == 0 || errno != EINTR) {
        return refuse({got == 0 ? "it was truncated while it was being read" : std::strerror(errno)});
      }
    }
    return true;
  }

  std::string name_;
  OnError on_error_;
  mutable std::optional<Error> error_;
  std::optional<std::span<const std::byte>> bytes_;
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
};

}  // namespace typeflow::detail

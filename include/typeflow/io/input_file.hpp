#pragma once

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
#include <typeflow/system/files.hpp>

namespace typeflow::detail {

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
  explicit InputFile(const Source& source, OnError on_error = OnError::fail)
      : name_(source.bytes ? "the bytes given" : join({"\"", files::text_of(source.path), "\""})),
        on_error_(on_error),
        bytes_(source.bytes),
        descriptor_(bytes_ ? -1 : files::open_to_read(source.path)) {
    if (bytes_) {
      size_ = bytes_->size();
    } else if (const auto status = descriptor_.get() < 0 ? std::nullopt : files::status_of(descriptor_.get());
               !status) {
      refuse({std::strerror(errno)});
    } else if (!status->is_regular) {
      refuse({status->why_irregular()});
    } else {
      size_ = status->size;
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
      const std::ptrdiff_t got = files::read_at(descriptor_.get(), offset + done, destination + done,
                                                std::min(count - done, largest_transfer));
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

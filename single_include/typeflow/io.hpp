// Generated from include/ by tools/amalgamate.py. Do not edit.
#pragma once

#include <typeflow/typeflow.hpp>
// ---- typeflow/io.hpp

// Arrays in NumPy's .npy files, and checkpoints in safetensors files. Only this header needs nlohmann/json.

// ---- typeflow/core/hide_macros.hpp
// Sets aside other libraries' macros that take names which we, Hana, xsimd or nlohmann/json use. Each public header
// starts with this one and ends with restore_macros.hpp, so neither has `#pragma once`.

// Of <windows.h>.
#pragma push_macro("min")
#undef min
#pragma push_macro("max")
#undef max
#pragma push_macro("near")
#undef near
#pragma push_macro("far")
#undef far
#pragma push_macro("small")
#undef small

// Of Xlib.
#pragma push_macro("Bool")
#undef Bool
#pragma push_macro("None")
#undef None
#pragma push_macro("NoValue")
#undef NoValue
#pragma push_macro("TileShape")
#undef TileShape

// Of Qt.
#pragma push_macro("emit")
#undef emit
#pragma push_macro("signals")
#undef signals
#pragma push_macro("slots")
#undef slots

// Of <complex.h>.
#pragma push_macro("I")
#undef I

// Of Arduino.
#pragma push_macro("abs")
#undef abs
#pragma push_macro("round")
#undef round
#pragma push_macro("bit")
#undef bit
#pragma push_macro("word")
#undef word
#pragma push_macro("F")
#undef F

// Of Apple's <AssertMacros.h> and Unreal Engine.
#pragma push_macro("check")
#undef check
#pragma push_macro("require")
#undef require
#pragma push_macro("verify")
#undef verify


// ---- typeflow/io/checkpoint.hpp

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

// ---- typeflow/io/safetensors_reader.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// ---- typeflow/io/file_kind.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// ---- typeflow/io/input_file.hpp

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

// ---- typeflow/system/files.hpp
#ifndef TYPEFLOW_SYSTEM_FILES_HPP
#define TYPEFLOW_SYSTEM_FILES_HPP
// The calls on files that differ between systems. Each that fails gives a negative number, false or nothing, and
// leaves the cause in `errno`.

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <string_view>
#include <system_error>

// ---- typeflow/system/posix_files.hpp
#ifndef TYPEFLOW_SYSTEM_POSIX_FILES_HPP
#define TYPEFLOW_SYSTEM_POSIX_FILES_HPP
// files.hpp on Linux, macOS and WASI.

// ---- typeflow/system/file_status.hpp
#ifndef TYPEFLOW_SYSTEM_FILE_STATUS_HPP
#define TYPEFLOW_SYSTEM_FILE_STATUS_HPP

#include <sys/stat.h>

#include <cstdint>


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
#endif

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
#endif
// ---- typeflow/system/windows_files.hpp
#ifndef TYPEFLOW_SYSTEM_WINDOWS_FILES_HPP
#define TYPEFLOW_SYSTEM_WINDOWS_FILES_HPP
// files.hpp on Windows, where a path is UTF-16. posix_files.hpp says what each function does.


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
#endif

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
#endif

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

namespace typeflow::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Enough of a file to tell its format by.
inline std::string first_bytes(const InputFile& file) {
  return file.text(0, static_cast<std::size_t>(std::min<std::uint64_t>(file.size(), 32)));
}

/// The format has no magic number: eight bytes of length come before a JSON object.
inline bool starts_like_safetensors(std::string_view start) { return start.size() > 8 && start[8] == '{'; }

/// Refuses a file that is not `expected`, and says what it is if users are known to have such files at hand.
inline bool refuse_foreign(const InputFile& file, std::string_view expected) {
  struct Signature {
    std::string_view start;
    std::string_view kind;
  };
  constexpr Signature signatures[] = {
      {npy_magic, "a .npy file; use tf::load_npy"},
      {"PK\x03\x04", "a zip archive, such as a .npz, .pt or .keras file; save it from Python as safetensors or .npy"},
      {"\x89HDF", "an HDF5 file, such as Keras's .h5; save it from Python as safetensors or .npy"},
      {"\x80", "a Python pickle, it seems; save it from Python as safetensors or .npy"},
      {"\x1f\x8b", "compressed with gzip; unpack it first"},
      {"GGUF", "a GGUF file"},
      {"version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"},
      {"<", "HTML or XML, it seems, such as a failed download leaves"},
  };

  const std::string start = first_bytes(file);
  if (start.empty()) return file.refuse({"it is empty"});
  if (starts_like_safetensors(start))
    return file.refuse({"it is not ", expected, " but a safetensors file; use tf::train::load_variable"});
  if (start.size() <= 8) return file.refuse({"it is truncated, or not ", expected, ": it is too short for a header"});
  for (const Signature& signature : signatures) {
    if (start.starts_with(signature.start)) return file.refuse({"it is not ", expected, " but ", signature.kind});
  }
  return file.refuse({"it is not ", expected});
}

}  // namespace typeflow::detail
// ---- typeflow/io/safetensors_header.hpp

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// ---- typeflow/io/stored_tensor.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

// ---- typeflow/io/encoding.hpp

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>


// The element types that files hold, which are more than tensors have, and how each becomes a dtype.
namespace typeflow::detail {

static_assert(std::endian::native == std::endian::little, "typeflow reads and writes files on little-endian machines");

struct BFloat16 {
  std::uint16_t bits;
};

struct Float16 {
  std::uint16_t bits;
};

/// A byte that NumPy takes for true unless it is zero. Only 0 and 1 may be read as a `bool`.
struct BoolByte {
  std::uint8_t bits;
};

/// The value of a stored element, exactly, in the widest type of its kind.
constexpr double widen(std::floating_point auto value) { return static_cast<double>(value); }
constexpr std::int64_t widen(std::signed_integral auto value) { return value; }
constexpr std::uint64_t widen(std::unsigned_integral auto value) { return value; }
constexpr bool widen(BoolByte value) { return value.bits != 0; }
constexpr double widen(BFloat16 value) {
  return static_cast<double>(std::bit_cast<float>(std::uint32_t{value.bits} << 16U));
}
constexpr double widen(Float16 value) {
  const unsigned exponent = value.bits >> 10U & 0x1fU;
  const unsigned fraction = value.bits & 0x3ffU;
  const std::uint64_t sign = std::uint64_t{value.bits} >> 15U << 63U;
  if (exponent == 0) return std::bit_cast<double>(sign | std::bit_cast<std::uint64_t>(fraction * 0x1p-24));
  const std::uint64_t wide_exponent = exponent == 0x1f ? 0x7ff : exponent + (1023 - 15);
  return std::bit_cast<double>(sign | wide_exponent << 52U | std::uint64_t{fraction} << 42U);
}

/// Whether `value` is within the range of `T`. A float may be rounded, but not to an infinity.
template <class T, class Wide>
bool is_in_range(Wide value) {
  if constexpr (std::same_as<T, float>) {
    // Compared as integers, since under -ffast-math a compiler takes every float for finite.
    constexpr auto first_to_overflow = std::bit_cast<std::uint64_t>(0x1.ffffffp127);
    constexpr std::uint64_t infinity = std::uint64_t{0x7ff} << 52U;
    const std::uint64_t magnitude = std::bit_cast<std::uint64_t>(value) << 1U >> 1U;
    return magnitude < first_to_overflow || magnitude >= infinity;
  } else if constexpr (std::same_as<T, double> || std::same_as<T, bool>) {
    return true;
  } else {
    return std::in_range<T>(value);
  }
}

/// Floats convert only to floats, and integers to integers: quantized weights are not floats that happen to be whole.
enum class NumberKind : std::uint8_t { floating, integer, boolean };

template <class T>
inline constexpr NumberKind number_kind = std::floating_point<T>  ? NumberKind::floating
                                          : std::same_as<T, bool> ? NumberKind::boolean
                                                                  : NumberKind::integer;

/// Converts `count` elements to a dtype of their kind. Gives the index of the first that is out of range, or `count`.
template <class Stored>
std::size_t decode(const void* source, std::size_t count, Dtype dtype, void* destination) {
  return visit_dtype(dtype, [&]<class T>(T) {
    std::size_t index = 0;
    if constexpr (number_kind<T> == number_kind<decltype(widen(Stored{}))>) {
      for (; index != count; ++index) {
        const auto value = widen(static_cast<const Stored*>(source)[index]);
        if (!is_in_range<T>(value)) break;
        static_cast<T*>(destination)[index] = static_cast<T>(value);
      }
    }
    return index;
  });
}

struct Encoding {
  std::string_view name;
  std::string_view safetensors_name;
  /// NumPy's `descr`, without the byte order.
  std::string_view npy_name;
  /// The narrowest dtype that is as wide. None is as wide as uint64.
  Dtype dtype;
  NumberKind kind;
  std::size_t bytes;
  std::size_t (*decode)(const void* source, std::size_t count, Dtype dtype, void* destination);
};

template <class Stored, class T = Stored>
constexpr Encoding encoding(std::string_view name, std::string_view safetensors_name, std::string_view npy_name) {
  return {name, safetensors_name, npy_name, dtype_code<T>, number_kind<T>, sizeof(Stored), &decode<Stored>};
}

/// In the order in which Python's safetensors lays tensors out: widest first, so that each is aligned.
inline constexpr Encoding encodings[] = {
    encoding<std::uint64_t, std::int64_t>("uint64", "U64", "u8"),
    encoding<std::int64_t>("int64", "I64", "i8"),
    encoding<double>("float64", "F64", "f8"),
    encoding<float>("float32", "F32", "f4"),
    encoding<std::uint32_t, std::int64_t>("uint32", "U32", "u4"),
    encoding<std::int32_t>("int32", "I32", "i4"),
    encoding<BFloat16, float>("bfloat16", "BF16", {}),
    encoding<Float16, float>("float16", "F16", "f2"),
    encoding<std::uint16_t, std::int32_t>("uint16", "U16", "u2"),
    encoding<std::int16_t, std::int32_t>("int16", "I16", "i2"),
    encoding<std::int8_t>("int8", "I8", "i1"),
    encoding<std::uint8_t>("uint8", "U8", "u1"),
    encoding<BoolByte, bool>("bool", "BOOL", "b1"),
};

/// The encoding that has `name` in the column `naming`, or null.
constexpr const Encoding* find_encoding(std::string_view Encoding::* naming, std::string_view name) {
  for (const Encoding& known : encodings) {
    if (!name.empty() && known.*naming == name) return &known;
  }
  return nullptr;
}

constexpr const Encoding& encoding_of(Dtype dtype) { return *find_encoding(&Encoding::name, name_of(dtype)); }

}  // namespace typeflow::detail

// A tensor in a file of either format, and how it gets into memory.
namespace typeflow::detail {

using StoredShape = std::vector<std::size_t>;

/// NumPy's limit.
inline constexpr std::size_t most_stored_axes = 64;

inline std::string in_quotes(std::string_view name) { return join({"\"", escaped(name), "\""}); }

/// `[2,3]`
inline std::string list_text(const StoredShape& extents) {
  std::string text;
  for (const std::size_t extent : extents) append(text, {text.empty() ? "" : ",", std::to_string(extent)});
  return join({"[", text, "]"});
}

struct StoredTensor {
  /// Empty in a .npy file.
  std::string name;
  /// The file's own word for the element type.
  std::string type_name;
  /// Null for a type that cannot be loaded.
  const Encoding* encoding = nullptr;
  /// The extents of the elements as they lie, row-major.
  StoredShape extents;
  bool big_endian = false;
  /// Where the elements are in the file.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  std::string_view dtype_name() const { return encoding != nullptr ? encoding->name : type_name; }
  std::string subject() const { return name.empty() ? "the array" : in_quotes(name); }
  std::size_t size() const { return static_cast<std::size_t>(end - begin) / encoding->bytes; }
};

/// The number of elements, which is checked so that neither it nor its bytes in any dtype overflow.
inline std::size_t checked_size(const InputFile& file, const StoredTensor& tensor) {
  if (tensor.extents.size() > most_stored_axes)
    file.refuse({tensor.subject(), " has more than ", Decimal(most_stored_axes), " axes"});
  std::size_t room = PTRDIFF_MAX / sizeof(double);
  std::size_t size = 1;
  for (const std::size_t extent : tensor.extents) {
    room /= std::max<std::size_t>(extent, 1);
    size *= extent;
  }
  if (room == 0)
    file.refuse({"the size of ", tensor.subject(), " overflows: its shape is ", list_text(tensor.extents)});
  return file.ok() ? size : 0;
}

/// As for `tf::transpose`, axis `i` of the result is axis `perm[i]` of the source. Empty if no axis moves.
using Permutation = std::vector<std::size_t>;

inline bool is_permutation_of_axes(const Permutation& perm, std::size_t rank) {
  Permutation axes(rank);
  std::iota(axes.begin(), axes.end(), std::size_t{0});
  return std::ranges::is_permutation(perm, axes);
}

inline StoredShape permuted(StoredShape values, const Permutation& perm) {
  const StoredShape before = values;
  for (std::size_t axis = 0; axis != perm.size(); ++axis) values[axis] = before[perm[axis]];
  return values;
}

/// Why `tensor` cannot be loaded as `wanted`, as the rest of a sentence about it. Empty if it can.
inline std::string misfit(const StoredTensor& tensor, const Layout& wanted, const Permutation& perm = {}) {
  const StoredShape extents = permuted(tensor.extents, perm);
  const bool converts = tensor.encoding != nullptr && tensor.encoding->kind == encoding_of(wanted.dtype).kind;
  if (converts && extents == StoredShape(wanted.extents, wanted.extents + wanted.rank)) return {};
  return join({" is ", escaped(tensor.dtype_name()), " ", list_text(extents), ", but ", describe(wanted),
               " is expected",
               tensor.encoding == nullptr ? "; that element type cannot be loaded"
               : converts                 ? ""
                                          : "; floats, integers and bools are not converted to one another"});
}

inline AlignedBytes transpose_elements(const AlignedBytes& elements, const StoredTensor& tensor,
                                       const Permutation& perm) {
  const std::size_t width = tensor.encoding->bytes;
  StoredShape strides(perm.size(), width);
  for (std::size_t axis = perm.size() - 1; axis != 0; --axis) strides[axis - 1] = strides[axis] * tensor.extents[axis];
  strides = permuted(strides, perm);
  const StoredShape extents = permuted(tensor.extents, perm);

  const std::size_t size = tensor.size();
  AlignedBytes result(size * width);
  for (std::size_t index = 0; index != size; ++index) {
    std::size_t offset = 0;
    for (std::size_t axis = perm.size(), rest = index; axis-- != 0; rest /= extents[axis])
      offset += rest % extents[axis] * strides[axis];
    std::memcpy(static_cast<char*>(result.data()) + index * width, static_cast<char*>(elements.data()) + offset, width);
  }
  return result;
}

/// Reads the elements as a `dtype` of their own kind. Refuses one that is out of its range.
inline void read_elements(const InputFile& file, const StoredTensor& tensor, Dtype dtype, void* destination,
                          const Permutation& perm = {}) {
  const Encoding& stored = *tensor.encoding;
  const std::size_t size = tensor.size();
  const bool is_verbatim = &stored == &encoding_of(dtype) && dtype != Dtype::boolean;
  if (is_verbatim && !tensor.big_endian && perm.empty())
    return file.read(tensor.begin, size * stored.bytes, destination);

  AlignedBytes elements(size * stored.bytes);
  file.read(tensor.begin, size * stored.bytes, elements.data());
  if (tensor.big_endian) {
    char* const bytes = static_cast<char*>(elements.data());
    for (std::size_t i = 0; i != size; ++i) std::reverse(bytes + i * stored.bytes, bytes + (i + 1) * stored.bytes);
  }
  if (!perm.empty()) elements = transpose_elements(elements, tensor, perm);
  if (const std::size_t index = stored.decode(elements.data(), size, dtype, destination); index != size) {
    file.refuse({"element ", Decimal(index), " of ", tensor.subject(), ", which is ", stored.name,
                 ", is out of the range of ", name_of(dtype)});
  }
}

/// If the file is refused, the result has no meaning.
template <array Result>
Result read_array(const InputFile& file, const StoredTensor& tensor, const Permutation& perm = {}) {
  constexpr const Layout& wanted = Spec<typename Result::dtype, typename Result::shape>::layout;
  if (const std::string problem = misfit(tensor, wanted, perm); !problem.empty())
    file.refuse({tensor.subject(), problem});
  Result result{};
  if (file.ok()) read_elements(file, tensor, wanted.dtype, result.data(), perm);
  return result;
}

}  // namespace typeflow::detail

namespace typeflow::detail {

inline constexpr std::string_view metadata_key = "__metadata__";

/// In the metadata. A release that changes what a checkpoint's keys or values mean raises the version.
inline constexpr std::string_view format_version_key = "typeflow_format";
inline constexpr std::string_view format_version = "1";
/// In the metadata too, if a random node has drawn: see draw_counts.hpp.
inline constexpr std::string_view draw_counts_key = "typeflow_draws";

using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;

struct SafetensorsContents {
  StoredTensors tensors;
  std::map<std::string, std::string, std::less<>> metadata;
};

/// Reads `{"NAME": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}, "__metadata__": {...}}` from the events
/// of nlohmann's parser. A parsed document would hide a repeated key, and spend gigabytes on a header of brackets.
/// Each event gives whether to go on.
class SafetensorsHeader {
 public:
  /// The offsets of the tensors are as written: counted from the end of the header, and unchecked.
  static SafetensorsContents parse(const InputFile& file, std::string_view text) {
    SafetensorsHeader header(file);
    // nlohmann would take it for the end of the text, and overlook the rest.
    if (text.find('\0') != std::string_view::npos) header.refuse({"it has a zero byte"});
    nlohmann::json::sax_parse(text, &header);
    return {std::move(header.tensors_), std::move(header.metadata_)};
  }

  bool start_object(std::size_t /*size*/) {
    if (depth_ == in_header) {
      tensor_ = {};
      fields_.clear();
      offsets_.clear();
    } else if (depth_ != 0) {
      refuse_unless_ignored();
    }
    return descend();
  }

  bool end_object() {
    if (--depth_ == in_header && name_ != metadata_key) add_tensor();
    return file_.ok();
  }

  bool start_array(std::size_t /*size*/) {
    if (!is_at(in_entry, "shape") && !is_at(in_entry, "data_offsets")) refuse_unless_ignored();
    return descend();
  }

  bool end_array() {
    --depth_;
    return file_.ok();
  }

  bool key(const std::string& text) {
    if (depth_ == in_header) {
      name_ = text;
      if (name_ == metadata_key ? std::exchange(has_metadata_, true) : tensors_.contains(name_))
        refuse({in_quotes(name_), " is listed twice"});
    } else if (depth_ == in_entry) {
      field_ = text;
      if (!is_ignored() && !fields_.insert(field_).second) refuse({in_quotes(name_), " has its ", field_, " twice"});
    }
    return file_.ok();
  }

  bool string(const std::string& text) {
    const bool is_metadata = name_ == metadata_key && depth_ == in_entry;
    if (is_metadata) metadata_[field_] = text;
    if (is_metadata && field_ == format_version_key && text != format_version) {
      file_.refuse({"it has typeflow's checkpoint format ", in_quotes(text), ", which needs a later release"});
    }
    if (is_metadata) return file_.ok();
    if (!is_at(in_entry, "dtype")) return refuse_unless_ignored();
    tensor_.type_name = text;
    return file_.ok();
  }

  bool number_unsigned(std::uint64_t number) {
    if (is_at(in_list, "shape") && std::in_range<std::size_t>(number) && tensor_.extents.size() < most_stored_axes) {
      tensor_.extents.push_back(static_cast<std::size_t>(number));
    } else if (is_at(in_list, "data_offsets") && offsets_.size() < 2) {
      offsets_.push_back(number);
    } else {
      refuse_unless_ignored();
    }
    return file_.ok();
  }

  bool null() const { return (name_ == metadata_key && depth_ == in_header) || refuse_unless_ignored(); }
  bool boolean(bool /*value*/) const { return refuse_unless_ignored(); }
  bool number_integer(std::int64_t /*negative*/) const { return refuse_unless_ignored(); }
  bool number_float(double /*number*/, const std::string& /*text*/) const { return refuse_unless_ignored(); }
  bool binary(const nlohmann::json::binary_t& /*bytes*/) const { return refuse_unless_ignored(); }

  bool parse_error(std::size_t position, const std::string& /*token*/, const nlohmann::json::exception& /*why*/) const {
    return refuse({"it is not JSON in UTF-8 at its byte ", Decimal(position)});
  }

 private:
  // How many objects and arrays are open.
  static constexpr int in_header = 1;
  static constexpr int in_entry = 2;
  static constexpr int in_list = 3;
  static constexpr int deepest = 16;

  explicit SafetensorsHeader(const InputFile& file) : file_(file) {}

  bool descend() {
    if (++depth_ > deepest) refuse({"it is nested more than ", Decimal(deepest), " deep"});
    return file_.ok();
  }

  bool is_at(int depth, std::string_view field) const { return depth_ == depth && field_ == field && !is_ignored(); }

  /// Whether this is metadata, or a field that the format does not define. Python's reader skips those too.
  bool is_ignored() const {
    return depth_ >= in_entry &&
           (name_ == metadata_key || (field_ != "dtype" && field_ != "shape" && field_ != "data_offsets"));
  }

  bool refuse_unless_ignored() const {
    if (name_ == metadata_key && depth_ == in_entry) refuse({"the metadata ", in_quotes(field_), " is not a string"});
    if (is_ignored()) return file_.ok();
    if (depth_ < in_entry) refuse({in_quotes(name_), " is not an object"});
    return refuse({"the ", field_, " of ", in_quotes(name_), " is not valid"});
  }

  void add_tensor() {
    if (fields_.size() != 3 || offsets_.size() != 2) {
      refuse({in_quotes(name_), " needs a dtype, a shape and two data_offsets"});
      return;
    }
    tensor_.name = name_;
    tensor_.encoding = find_encoding(&Encoding::safetensors_name, tensor_.type_name);
    tensor_.begin = offsets_[0];
    tensor_.end = offsets_[1];
    tensors_.emplace(name_, std::move(tensor_));
  }

  bool refuse(Pieces cause) const { return file_.refuse({"its header is damaged: ", join(cause)}); }

  const InputFile& file_;
  StoredTensors tensors_;
  decltype(SafetensorsContents::metadata) metadata_;
  bool has_metadata_ = false;
  int depth_ = 0;
  std::string name_;
  std::string field_;
  StoredTensor tensor_;
  std::set<std::string> fields_;
  std::vector<std::uint64_t> offsets_;
};

}  // namespace typeflow::detail

namespace typeflow::detail {

/// The format's own limit.
inline constexpr std::uint64_t longest_safetensors_header = 100'000'000;

/// A tensor whose dtype and shape are known only at run time.
struct LoadedTensor {
  Dtype dtype;
  StoredShape extents;
  std::size_t size;
  AlignedBytes elements;

  Layout layout() const { return {dtype, extents.size(), extents.data(), size, size * encoding_of(dtype).bytes}; }
};

/// A safetensors file whose header has been read and checked. Elements are read on demand.
class SafetensorsReader {
 public:
  explicit SafetensorsReader(const Source& source, OnError on_error = OnError::fail) : file_(source, on_error) {
    if (!starts_like_safetensors(first_bytes(file_))) refuse_foreign(file_, "a safetensors file");
    const std::uint64_t length = file_.number(0, sizeof length);
    if (length > longest_safetensors_header) {
      file_.refuse({"its header of ", std::to_string(length), " bytes is over the limit of ",
                    Decimal(longest_safetensors_header)});
    }
    contents_ = SafetensorsHeader::parse(file_, file_.text(sizeof length, static_cast<std::size_t>(length)));
    if (file_.ok()) locate_tensors(sizeof length + length);
  }

  const InputFile& file() const { return file_; }

  /// By name.
  const StoredTensors& tensors() const { return contents_.tensors; }

  /// Empty if the file has no such entry.
  std::string_view metadata(std::string_view key) const {
    const auto found = contents_.metadata.find(key);
    return found == contents_.metadata.end() ? std::string_view() : found->second;
  }

  /// Null if there is none. PyTorch's `save_model` stores tied weights once, and writes `"alias": "name"` as metadata.
  const StoredTensor* find(std::string_view name) const {
    auto found = contents_.tensors.find(name);
    if (found == contents_.tensors.end() && !metadata(name).empty()) found = contents_.tensors.find(metadata(name));
    return found == contents_.tensors.end() ? nullptr : &found->second;
  }

  const StoredTensor& at(std::string_view name) const {
    if (const StoredTensor* const found = find(name)) return *found;
    constexpr std::size_t most_shown = 20;
    std::string others;
    std::size_t shown = 0;
    for (const auto& [other, tensor] : contents_.tensors) {
      append(others, {shown == 0 ? "; it has " : ", ", shown == most_shown ? "..." : in_quotes(other)});
      if (shown++ == most_shown) break;
    }
    file_.fail({"it has no tensor ", in_quotes(name), others});
  }

  /// In the narrowest dtype that holds it.
  LoadedTensor load(const StoredTensor& tensor) const {
    if (tensor.encoding == nullptr)
      file_.fail({tensor.subject(), " is ", escaped(tensor.type_name), ", an element type that cannot be loaded"});
    const Dtype dtype = tensor.encoding->dtype;
    LoadedTensor loaded{dtype, tensor.extents, tensor.size(), AlignedBytes(tensor.size() * encoding_of(dtype).bytes)};
    read_elements(file_, tensor, dtype, loaded.elements.data());
    return loaded;
  }

 private:
  /// The tensors must cover the rest of the file exactly: no gap, no overlap and nothing after them.
  void locate_tensors(std::uint64_t start) {
    std::vector<StoredTensor*> in_order;
    for (auto& [name, tensor] : contents_.tensors) in_order.push_back(&tensor);
    std::ranges::sort(in_order, {}, [](const StoredTensor* tensor) { return std::pair(tensor->begin, tensor->end); });

    std::uint64_t covered = 0;
    for (StoredTensor* tensor : in_order) {
      check_length(*tensor);
      if (tensor->begin != covered) {
        file_.refuse({"its header is damaged: ", tensor->subject(),
                      tensor->begin < covered ? " overlaps another tensor" : " starts after a gap"});
      }
      covered = tensor->end;
      tensor->begin += start;
      tensor->end += start;
    }
    file_.require(start, covered);
    if (start + covered != file_.size())
      file_.refuse({"it has ", Decimal(file_.size() - start - covered), " bytes after its last tensor"});
  }

  void check_length(const StoredTensor& tensor) const {
    const std::size_t size = checked_size(file_, tensor);
    if (tensor.begin <= tensor.end &&
        (tensor.encoding == nullptr || tensor.end - tensor.begin == size * tensor.encoding->bytes)) {
      return;
    }
    file_.refuse({"its header is damaged: the data_offsets of ", tensor.subject(), " do not fit ",
                  escaped(tensor.dtype_name()), " ", list_text(tensor.extents)});
  }

  InputFile file_;
  SafetensorsContents contents_;
};

}  // namespace typeflow::detail
// ---- typeflow/io/safetensors_writer.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// ---- typeflow/io/replace_file.hpp

#include <cerrno>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string_view>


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

namespace typeflow::detail {

/// A tensor to write. It borrows its extents and its elements.
struct NamedTensor {
  NamedTensor(std::string key, const Layout& its_layout, const void* elements)
      : name(std::move(key)), layout(its_layout), data(elements) {}
  template <class T, std::size_t... Extents>
  NamedTensor(std::string key, const Array<T, Extents...>& array)
      : NamedTensor(std::move(key), Spec<T, Shape<Extents...>>::layout, array.data()) {}

  std::string name;
  Layout layout;
  const void* data;
};

/// `name` as a JSON string.
inline std::string safetensors_key(const std::filesystem::path& path, const std::string& name) {
  // nlohmann's only check of UTF-8 throws, but its two repairs agree exactly when there is nothing to repair.
  using Repair = nlohmann::json::error_handler_t;
  const nlohmann::json value = name;
  std::string key = value.dump(-1, ' ', false, Repair::replace);
  if (key != value.dump(-1, ' ', false, Repair::ignore)) refuse_to_write(path, {"the name ", key, " is not UTF-8"});
  if (name == metadata_key) refuse_to_write(path, {"the format keeps the name ", key, " for itself"});
  return key;
}

/// Writes, atomically, the same bytes as Python's safetensors.
inline void write_safetensors(const std::filesystem::path& path, std::vector<NamedTensor> tensors,
                              std::string_view draw_counts = {}) {
  std::ranges::sort(tensors, {}, [](const NamedTensor& tensor) {
    return std::pair(&encoding_of(tensor.layout.dtype), std::string_view(tensor.name));
  });

  std::string header = join({"{\"", metadata_key, "\":{\"", format_version_key, "\":\"", format_version, "\""});
  if (!draw_counts.empty()) append(header, {",\"", draw_counts_key, "\":\"", draw_counts, "\""});
  header += '}';
  std::vector<std::string_view> parts(2);  // The first two are the header's length and the header.
  std::set<std::string_view> names;
  std::size_t offset = 0;
  for (const auto& [name, layout, data] : tensors) {
    if (!names.insert(name).second) refuse_to_write(path, {"two tensors are named ", in_quotes(name)});
    append(header, {",", safetensors_key(path, name), R"(:{"dtype":")", encoding_of(layout.dtype).safetensors_name,
                    R"(","shape":)", list_text({layout.extents, layout.extents + layout.rank}), R"(,"data_offsets":)",
                    list_text({offset, offset + layout.bytes}), "}"});
    parts.emplace_back(static_cast<const char*>(data), layout.bytes);
    offset += layout.bytes;
  }
  header += '}';
  header.resize(round_up(header.size(), 8), ' ');

  const std::uint64_t length = header.size();
  if (length > longest_safetensors_header)
    refuse_to_write(path, {"its header would be over the limit of ", Decimal(longest_safetensors_header), " bytes"});
  parts[0] = {reinterpret_cast<const char*>(&length), sizeof length};
  parts[1] = header;
  replace_file(path, parts);
}

}  // namespace typeflow::detail

// Safetensors files, without a model or a Session.
namespace typeflow::train {

struct VariableInfo {
  std::string name;
  /// Such as "float32" or "bfloat16". A type that cannot be loaded has the file's own name for it.
  std::string dtype;
  std::vector<std::size_t> shape;

  bool operator==(const VariableInfo&) const = default;

  /// `dense.kernel: float32 [2,3]`
  friend std::ostream& operator<<(std::ostream& stream, const VariableInfo& info) {
    return stream << detail::join({info.name, ": ", info.dtype, " ", detail::list_text(info.shape)});
  }
};

/// Sorted by name. Only the header is read.
inline std::vector<VariableInfo> list_variables(const detail::Source& source) {
  const detail::SafetensorsReader reader(source);
  std::vector<VariableInfo> listed;
  listed.reserve(reader.tensors().size());
  for (const auto& [name, tensor] : reader.tensors())
    listed.push_back({name, std::string(tensor.dtype_name()), tensor.extents});
  return listed;
}

/// Reads one tensor of exactly this shape, and converts it as `load_npy` does.
template <dtype T, std::size_t... Extents>
Array<T, Extents...> load_variable(const detail::Source& source, std::string_view name) {
  const detail::SafetensorsReader reader(source);
  return detail::read_array<Array<T, Extents...>>(reader.file(), reader.at(name));
}

/// Writes one tensor, whatever its dtype and shape, as `tf::print` would. A negative `summarize` keeps every element.
inline void print_variable(const std::filesystem::path& path, std::string_view name, std::ostream& stream = std::cout,
                           std::int64_t summarize = 3) {
  const detail::SafetensorsReader reader(path);
  const detail::LoadedTensor tensor = reader.load(reader.at(name));
  std::string text;
  detail::EdgesText::write(text, tensor.layout(), tensor.elements.data(), summarize);
  stream << text << '\n';
}

/// Writes Arrays as a checkpoint, atomically: `save_variables(path, {{"x", x}, {"y", y}})`.
inline void save_variables(const std::filesystem::path& path, std::initializer_list<detail::NamedTensor> arrays) {
  detail::write_safetensors(path, arrays);
}

}  // namespace typeflow::train
// ---- typeflow/io/npy.hpp

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

// ---- typeflow/io/npy_header.hpp

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>


// A .npy file is a magic string, a version, the length of a Python dictionary, that dictionary, and the elements.
namespace typeflow::detail {

/// All that version 1 can hold. Only structured arrays need more.
inline constexpr std::size_t longest_npy_header = 65'535;

/// `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`, in any order and spacing.
class NpyDictionary {
 public:
  NpyDictionary(const InputFile& file, std::string_view text) : file_(file), rest_(text) {
    expect("{");
    read_list("}", [this] { read_entry(); });
    skip_spaces();
    if (!rest_.empty()) refuse("nothing after the dictionary");
    if (keys_.size() != 3) refuse("the keys descr, fortran_order and shape");
  }

  std::string descr;
  bool fortran_order = false;
  StoredShape shape;

 private:
  void read_entry() {
    const std::string key = read_string();
    if (!keys_.insert(key).second) refuse("each key once");
    expect(":");
    if (key == "descr") {
      if (take("[")) file_.refuse({"it holds a structured array; save each field by itself"});
      descr = read_string();
    } else if (key == "fortran_order") {
      fortran_order = take("True");
      if (!fortran_order) expect("False");
    } else if (key == "shape") {
      expect("(");
      read_list(")", [this] { shape.push_back(read_extent()); });
    } else {
      refuse("no key but descr, fortran_order and shape");
    }
  }

  void read_list(std::string_view closing, const auto& read_item) {
    while (file_.ok() && !take(closing)) {
      read_item();
      if (!take(",")) return expect(closing);
    }
  }

  std::string read_string() {
    const char quote = take("'") ? '\'' : take("\"") ? '"' : '\0';
    const std::size_t length = rest_.find(quote);
    if (quote == '\0' || length == std::string_view::npos) {
      refuse("a string");
      return {};
    }
    return std::string(std::exchange(rest_, rest_.substr(length + 1)).substr(0, length));
  }

  std::size_t read_extent() {
    skip_spaces();
    std::size_t extent = 0;
    const auto [after, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
    if (error != std::errc{}) refuse("an extent");
    rest_.remove_prefix(static_cast<std::size_t>(after - rest_.data()));
    take("L");  // Python 2's long integers.
    return extent;
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool take(std::string_view token) {
    skip_spaces();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!take(token)) refuse(in_quotes(token));
  }

  void refuse(std::string_view expected) const { file_.refuse({"its header is damaged: expected ", expected}); }

  const InputFile& file_;
  std::string_view rest_;
  std::set<std::string> keys_;
};

/// NumPy writes `<f4`, but the format allows whatever `numpy.dtype` takes, such as `<f` and `float32`. The letters for
/// C's `long` are left out, since its width is that of the machine that wrote them.
inline const Encoding* find_npy_encoding(std::string_view descr) {
  const Encoding* const named = find_encoding(&Encoding::name, descr);
  if (named != nullptr && !named->npy_name.empty()) return named;

  if (descr.find_first_of("<>|=") == 0) descr.remove_prefix(1);
  constexpr std::pair<std::string_view, std::string_view> letters[] = {
      {"?", "b1"}, {"b", "i1"}, {"B", "u1"}, {"h", "i2"}, {"H", "u2"}, {"i", "i4"},
      {"I", "u4"}, {"q", "i8"}, {"Q", "u8"}, {"e", "f2"}, {"f", "f4"}, {"d", "f8"},
  };
  for (const auto& [letter, sized] : letters) {
    if (descr == letter) descr = sized;
  }
  return find_encoding(&Encoding::npy_name, descr);
}

struct NpyHeader {
  StoredTensor tensor;
  /// An array in Fortran order is the transpose of the row-major one that has its extents reversed.
  Permutation perm;
};

/// If the file is refused, the result has no meaning.
inline NpyHeader read_npy_header(const InputFile& file) {
  if (!first_bytes(file).starts_with(npy_magic)) refuse_foreign(file, "a .npy file");
  const std::uint64_t major = file.number(6, 1);
  const std::uint64_t minor = file.number(7, 1);
  if (major < 1 || major > 3 || minor != 0)
    file.refuse({"its .npy version is ", Decimal(major), ".", Decimal(minor), ", not 1.0, 2.0 or 3.0"});
  const std::size_t start = major == 1 ? 10 : 12;
  const auto length = static_cast<std::size_t>(file.number(8, start - 8));
  if (length > longest_npy_header)
    file.refuse({"its header of ", Decimal(length), " bytes is over the limit of ", Decimal(longest_npy_header)});
  const std::string text = file.text(start, length);
  const NpyDictionary dictionary(file, text);

  NpyHeader header;
  StoredTensor& tensor = header.tensor;
  tensor.type_name = dictionary.descr;
  tensor.big_endian = tensor.type_name.starts_with('>');
  tensor.encoding = find_npy_encoding(tensor.type_name);
  if (tensor.encoding == nullptr) {
    file.refuse({"its elements are ", in_quotes(tensor.type_name),
                 ", but only bools, integers, float16, float32 and float64 can be loaded"});
    return header;
  }
  tensor.extents = dictionary.shape;
  const std::size_t bytes = checked_size(file, tensor) * tensor.encoding->bytes;
  tensor.begin = start + length;
  tensor.end = tensor.begin + bytes;
  file.require(tensor.begin, bytes);
  // Python may save more arrays to one open file. Anything else here means that the elements have shifted.
  if (const std::uint64_t extra = file.size() - tensor.end;
      extra != 0 && (extra < npy_magic.size() || file.text(tensor.end, npy_magic.size()) != npy_magic)) {
    file.refuse({"it has ", Decimal(extra), " bytes after its array; was it copied as text?"});
  }

  if (dictionary.fortran_order) {
    std::ranges::reverse(tensor.extents);
    for (std::size_t axis = tensor.extents.size(); axis-- != 0;) header.perm.push_back(axis);
  }
  return header;
}

/// Byte for byte what NumPy writes.
inline std::string npy_header(const Layout& layout) {
  const Encoding& stored = encoding_of(layout.dtype);
  std::string text =
      join({"{'descr': '", stored.bytes == 1 ? "|" : "<", stored.npy_name, "', 'fortran_order': False, 'shape': ("});
  for (std::size_t axis = 0; axis != layout.rank; ++axis)
    append(text, {axis == 0 ? "" : ", ", Decimal(layout.extents[axis])});
  append(text, {layout.rank == 1 ? ",), }" : "), }"});

  // NumPy leaves room for the first extent to grow to 21 digits, and starts the elements on a multiple of 64 bytes.
  constexpr std::size_t start = 10;
  if (layout.rank != 0) text.append(21 - std::string_view(Decimal(layout.extents[0])).size(), ' ');
  text.resize(round_up(start + text.size() + 2, 64) - start, ' ');
  text.back() = '\n';
  const char version_and_length[] = {1, 0, static_cast<char>(text.size() % 256), static_cast<char>(text.size() / 256)};
  return join({npy_magic, {version_and_length, sizeof version_and_length}, text});
}

}  // namespace typeflow::detail

namespace typeflow {

/// Writes what `numpy.save` would, atomically. No extension is added to `path`.
template <class T, std::size_t... Extents>
void save_npy(const std::filesystem::path& path, const Array<T, Extents...>& array) {
  constexpr const detail::Layout& layout = detail::Spec<T, Shape<Extents...>>::layout;
  const std::string header = detail::npy_header(layout);
  const std::string_view parts[] = {header, {reinterpret_cast<const char*>(array.data()), layout.bytes}};
  detail::replace_file(path, {parts, 2});
}

/// Reads an array of exactly this shape, from a path or from a file's bytes. Any float converts to a float, and any
/// integer to an integer that holds it.
template <dtype T, std::size_t... Extents>
Array<T, Extents...> load_npy(const detail::Source& source) {
  const detail::InputFile file(source);
  const detail::NpyHeader header = detail::read_npy_header(file);
  return detail::read_array<Array<T, Extents...>>(file, header.tensor, header.perm);
}

/// The same without exceptions. On an error, `array` keeps its values.
template <class T, std::size_t... Extents>
[[nodiscard]] std::optional<Error> try_load_npy(const detail::Source& source, Array<T, Extents...>& array) {
  const detail::InputFile file(source, detail::OnError::keep);
  const detail::NpyHeader header = detail::read_npy_header(file);
  const auto loaded = detail::read_array<Array<T, Extents...>>(file, header.tensor, header.perm);
  if (file.ok()) array = loaded;
  return file.error();
}

}  // namespace typeflow
// ---- typeflow/io/saver.hpp

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

// ---- typeflow/io/draw_counts.hpp

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>


namespace typeflow::detail {

/// How often a Session's seeded random nodes have drawn, so that a resumed run goes on with the next dropout mask.
/// A program knows a node again by its key and its size and, among nodes that share both, by the order of building.
/// In a checkpoint it is `NODE COUNT NODE COUNT ...`.
class DrawCounts : public SavedDraws {
 public:
  explicit DrawCounts(State& state) {
    for (const NodePtr& node : random_nodes().alive()) counts_[identity_of(*node)].push_back(draws_of(state, *node));
    std::erase_if(counts_, [](const auto& alike) { return std::ranges::max(alike.second) == 0; });
  }

  explicit DrawCounts(const SafetensorsReader& reader) {
    std::string_view rest = reader.metadata(draw_counts_key);
    const auto next_number = [&] {
      std::uint64_t number = 0;
      const std::string_view word = rest.substr(0, rest.find(' '));
      const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
      if (error != std::errc{} || end != word.data() + word.size())
        reader.file().refuse({"its header is damaged: ", draw_counts_key, " is not pairs of numbers"});
      rest.remove_prefix(std::min(word.size() + 1, rest.size()));
      return number;
    };
    while (!rest.empty()) {
      const std::uint64_t node = next_number();
      counts_[node].push_back(next_number());
    }
  }

  std::string text() const {
    std::string all;
    for (const auto& [node, counts] : counts_) {
      for (const std::uint64_t count : counts)
        append(all, {all.empty() ? "" : " ", std::to_string(node), " ", std::to_string(count)});
    }
    return all;
  }

  /// Gives the counts to the nodes that exist, and leaves them with `state` for those that are built later.
  static void apply(std::unique_ptr<DrawCounts> saved, State& state) {
    if (saved->counts_.empty()) return;
    for (const NodePtr& node : random_nodes().alive()) {
      if (saved->counts_.contains(identity_of(*node))) draws_of(state, *node) = saved->count_of(*node);
    }
    state.saved_draws = std::move(saved);
  }

  std::uint64_t count_of(const Node& node) const override {
    const auto alike = counts_.find(identity_of(node));
    if (alike == counts_.end()) return 0;
    std::size_t earlier = 0;
    for (const NodePtr& other : random_nodes().alive())
      earlier += other->serial < node.serial && identity_of(*other) == alike->first ? 1U : 0U;
    // A process that builds the whole graph a second time has each node twice.
    return alike->second[earlier % alike->second.size()];
  }

 private:
  static std::uint64_t identity_of(const Node& node) {
    return node.as<Distribution>().key.digest.then(node.type->layout->size).high;
  }

  std::map<std::uint64_t, std::vector<std::uint64_t>> counts_;
};

}  // namespace typeflow::detail
// ---- typeflow/io/restore.hpp

#include <cstddef>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>


namespace typeflow {
namespace train {

struct RestoreOptions {
  /// Whether the file may hold tensors that no variable takes.
  bool allow_extra = false;
  /// For a variable's key, its name in the file: `{{"head.kernel", "fc.weight"}}`.
  std::map<std::string, std::string> names{};
  /// For a variable's key, the permutation that `tf::transpose` would need on the file's tensor:
  /// `{{"head.kernel", {1, 0}}}`.
  std::map<std::string, std::vector<std::size_t>> transpose{};
};

}  // namespace train

namespace detail {

inline const Layout& layout_of(const KeyedVariable& variable) { return *variable.memory->type->layout; }

/// Pairs variables with the tensors of a file, and refuses it with every mismatch at once.
class Restoration {
 public:
  Restoration(const SafetensorsReader& reader, const KeyedVariables& variables, train::RestoreOptions options)
      : reader_(reader), unused_(std::move(options)) {
    for (const KeyedVariable& variable : variables) match(variable);
    for (const auto& [name, tensor] : reader.tensors()) {
      if (!unused_.allow_extra && !taken_.contains(name))
        note({"extra: ", in_quotes(name), " belongs to no variable; .allow_extra skips such tensors"});
    }
    for (const auto& [key, name] : unused_.names) note({".names has ", in_quotes(key), ", which is no variable's key"});
    for (const auto& [key, perm] : unused_.transpose)
      note({".transpose has ", in_quotes(key), ", which is no variable's key"});
    if (!problems_.empty()) reader.file().refuse({"it does not match the variables, so none was restored:", problems_});
  }

  /// Everything that can fail comes before the first variable changes.
  void apply(State& state) const {
    struct Staged {
      const KeyedVariable* variable;
      AlignedBytes value;
    };
    if (!reader_.file().ok()) return;
    std::map<NodeState*, Staged> staged;
    for (const auto& [variable, tensor, perm] : matches_) {
      const Layout& layout = layout_of(*variable);
      AlignedBytes value(layout.bytes);
      read_elements(reader_.file(), *tensor, layout.dtype, value.data(), perm);
      NodeState* const target = &state.to_write(*variable->memory);
      const auto tied = staged.find(target);
      if (tied == staged.end()) {
        staged.emplace(target, Staged{variable, std::move(value)});
      } else if (std::memcmp(tied->second.value.data(), value.data(), layout.bytes) != 0) {
        reader_.file().refuse({in_quotes(tied->second.variable->key), " and ", in_quotes(variable->key),
                               " are one variable, but have different values in the file"});
      }
    }
    if (!reader_.file().ok()) return;
    for (const auto& [target, source] : staged) {
      // Copied rather than swapped in, since callables hold the value's address.
      std::memcpy(target->value.data(), source.value.data(), layout_of(*source.variable).bytes);
      target->initialized = true;
    }
  }

 private:
  struct Match {
    const KeyedVariable* variable;
    const StoredTensor* tensor;
    Permutation perm;
  };

  void match(const KeyedVariable& variable) {
    const std::string key = variable.key;
    const auto renamed = unused_.names.extract(key);
    const auto turned = unused_.transpose.extract(key);
    const std::string& name = renamed ? renamed.mapped() : key;
    const Permutation perm = turned ? turned.mapped() : Permutation();
    const std::string subject =
        renamed ? join({in_quotes(name), " (for ", in_quotes(variable.key), ")"}) : in_quotes(name);

    const StoredTensor* const found = reader_.find(name);
    if (found == nullptr) return note({"missing: ", subject, ", ", describe(layout_of(variable))});
    const StoredTensor& tensor = *found;
    taken_.insert(tensor.name);
    if (turned && !is_permutation_of_axes(perm, tensor.extents.size())) {
      note({"mismatched: ", subject, " has the shape ", list_text(tensor.extents), ", and ", list_text(perm),
            " is no permutation of its axes"});
    } else if (const std::string problem = misfit(tensor, layout_of(variable), perm); !problem.empty()) {
      note({"mismatched: ", subject, turned ? ", once transposed," : "", problem});
    } else {
      matches_.push_back({&variable, &tensor, perm});
    }
  }

  void note(Pieces problem) { append(problems_, {"\n  ", join(problem)}); }

  const SafetensorsReader& reader_;
  /// Each variable takes its own entries out.
  train::RestoreOptions unused_;
  std::vector<Match> matches_;
  std::set<std::string_view> taken_;
  std::string problems_;
};

}  // namespace detail
}  // namespace typeflow

namespace typeflow::train {

/// Writes the values that variables have in a Session to a safetensors file, and reads them back.
/// The key of a variable in a struct is its path there, such as `encoder.dense.kernel`. That of any other is its name.
class Saver {
 public:
  /// Of every variable that exists now.
  Saver() : list_(every_variable()) { variables(); }

  /// Of a variable, a model, an optimizer or a tuple of them. Slots that an optimizer makes later are included.
  template <detail::holds_variables Holder>
  explicit Saver(const Holder& holder) : list_(holder), is_of_model_(detail::reaches<Holder, detail::Form::reflected>) {
    variables();
  }
  template <detail::holds_variables Holder>
    requires detail::refusal<detail::ModelVerdict<Holder>>
#ifdef __clang__  // It would report a default argument in this file.
  __attribute__((
      unavailable("this model may hide a variable; list every member that holds one in a BOOST_HANA_DEFINE_STRUCT "
                  "(tf::variables_initializer(model) names the struct)"))) explicit Saver(const Holder&);
#else
  explicit Saver(const Holder&, decltype(message_of(detail::ModelVerdict<Holder>{})) = {});
#endif

  // A move copies, so that a Saver that was moved from cannot replace a checkpoint by an empty one.
  Saver(const Saver&) = default;
  Saver& operator=(const Saver&) = default;

  /// Atomic: whenever the process stops, `path` holds either the old checkpoint or the new one.
  void save(Session& session, const std::filesystem::path& path) const {
    std::vector<detail::NamedTensor> tensors;
    std::string uninitialized;
    for (const detail::KeyedVariable& variable : nonempty_variables()) {
      const detail::Layout& layout = detail::layout_of(variable);
      const detail::NodeState& state = state_of(session).of(*variable.memory, layout.bytes);
      if (!state.initialized) detail::append(uninitialized, {" ", detail::in_quotes(variable.key)});
      tensors.emplace_back(variable.key, layout, state.value.data());
    }
    if (!uninitialized.empty()) {
      detail::refuse_to_write(path, {"Attempting to use uninitialized value", uninitialized,
                                     "; run tf::global_variables_initializer() in this Session first"});
    }
    detail::write_safetensors(path, std::move(tensors), detail::DrawCounts(state_of(session)).text());
  }

  /// Gives every variable its value from a path or from a file's bytes, or fails and changes none. They need not be
  /// initialized.
  void restore(Session& session, const detail::Source& source, RestoreOptions options = {}) const {
    restore_from(detail::SafetensorsReader(source), session, std::move(options));
  }

  /// The same without exceptions: whatever is wrong with the file is returned.
  [[nodiscard]] std::optional<Error> try_restore(Session& session, const detail::Source& source,
                                                 RestoreOptions options = {}) const {
    const detail::SafetensorsReader reader(source, detail::OnError::keep);
    if (reader.file().ok()) restore_from(reader, session, std::move(options));
    return reader.file().error();
  }

 private:
  void restore_from(const detail::SafetensorsReader& reader, Session& session, RestoreOptions options) const {
    const detail::KeyedVariables targets = nonempty_variables();
    auto draws = std::make_unique<detail::DrawCounts>(reader);
    detail::Restoration(reader, targets, std::move(options)).apply(state_of(session));
    if (reader.file().ok()) detail::DrawCounts::apply(std::move(draws), state_of(session));
  }

  static detail::KeyedVariables every_variable() {
    detail::KeyedVariables all;
    for (const detail::NodePtr& memory : detail::all_variables().alive()) all.push_back({memory->origin.name, memory});
    return all;
  }

  /// One for each key. The constructors call this so that a clash shows before training, not at the first save.
  detail::KeyedVariables variables() const {
    std::map<std::string, detail::NodePtr> owners;
    detail::KeyedVariables distinct;
    for (const detail::KeyedVariable& variable : list_.keyed()) {
      const auto [owner, is_new] = owners.emplace(variable.key, variable.memory);
      if (is_new) {
        distinct.push_back(variable);
      } else if (owner->second != variable.memory) {
        detail::fail_at(variable.memory->origin,
                        {"a Saver has two variables with the key ", detail::in_quotes(variable.key),
                         "; give each its own .name, or make them members of one struct"});
      }
    }
    return distinct;
  }

  detail::KeyedVariables nonempty_variables() const {
    detail::KeyedVariables found = variables();
    if (found.empty() && !is_of_model_) detail::fail({"this Saver has no variables; make it after them"});
    return found;
  }

  detail::VariableList list_;
  /// A model may have no weights. Any other empty list is a mistake.
  bool is_of_model_ = false;
};

}  // namespace typeflow::train

// ---- typeflow/core/restore_macros.hpp
// Gives back what hide_macros.hpp set aside.
#pragma pop_macro("min")
#pragma pop_macro("max")
#pragma pop_macro("near")
#pragma pop_macro("far")
#pragma pop_macro("small")
#pragma pop_macro("Bool")
#pragma pop_macro("None")
#pragma pop_macro("NoValue")
#pragma pop_macro("TileShape")
#pragma pop_macro("emit")
#pragma pop_macro("signals")
#pragma pop_macro("slots")
#pragma pop_macro("I")
#pragma pop_macro("abs")
#pragma pop_macro("round")
#pragma pop_macro("bit")
#pragma pop_macro("word")
#pragma pop_macro("F")
#pragma pop_macro("check")
#pragma pop_macro("require")
#pragma pop_macro("verify")

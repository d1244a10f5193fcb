#pragma once

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <string>
#include <string_view>

#include <typeflow/core/decimal.hpp>
#include <typeflow/core/error.hpp>
#include <typeflow/core/origin.hpp>
#include <typeflow/core/string.hpp>
#include <typeflow/system/append.hpp>
#include <typeflow/system/bare_metal.hpp>
#include <typeflow/system/clock.hpp>

#if !TYPEFLOW_BARE_METAL
#include <iostream>  // Its very inclusion links the streams, and the heap with them.
#endif

namespace typeflow::detail {

#if TYPEFLOW_BARE_METAL

inline void write_to_stderr(std::string_view line) {
  const PrintHandler handler = print_handler;
  if (handler == nullptr) fail({"there is no stream to print to; give tf::set_print_handler a function"});
  handler(line);
}

/// Every stream that there can be is the print handler.
class OutputStream {
 public:
  OutputStream(const char* name) : OutputStream(std::string_view(name)) {}
  OutputStream(std::string_view name) : is_log_(name.starts_with("log")) {
    for (const std::string_view known : {"stderr", "stdout", "log(info)", "log(warning)", "log(error)"}) {
      if (name == known) return;
    }
    fail({"print: firmware has no output_stream \"", name, "\"; leave that option out"});
  }

  /// A log's line has no prefix, since there is no clock, but ends as it does elsewhere.
  void write(std::string_view line, const Origin&) const {
    write_to_stderr(line);
    if (is_log_) write_to_stderr("\n");
  }

 private:
  bool is_log_;
};

#else

/// Writes `line` in one piece, so that lines from several threads do not mix.
inline void write_line(std::ostream& stream, std::string_view line) {
  const PrintHandler handler = print_handler;
  if (handler != nullptr && (&stream == &std::cout || &stream == &std::cerr)) return handler(line);
  stream.write(line.data(), static_cast<std::streamsize>(line.size())).flush();
}

inline void write_to_stderr(std::string_view line) { write_line(std::cerr, line); }

/// Where `tf::print` writes: one of TensorFlow's stream names, or a `std::ostream` that outlives the node.
class OutputStream {
 public:
  OutputStream(std::ostream& stream) : stream_(&stream) {}
  OutputStream(const char* name) : OutputStream(std::string_view(name)) {}
  OutputStream(const std::string& name) : OutputStream(std::string_view(name)) {}

  OutputStream(std::string_view name) {
    constexpr std::string_view file_scheme = "file://";
    if (name == "stdout") {
      stream_ = &std::cout;
    } else if (name == "log(info)") {
      severity_ = "I";
    } else if (name == "log(warning)") {
      severity_ = "W";
    } else if (name == "log(error)") {
      severity_ = "E";
    } else if (name.starts_with(file_scheme)) {
      stream_ = nullptr;
      append(path_, {name.substr(file_scheme.size())});
    } else if (name != "stderr") {
      fail(
          {"print: unknown output_stream \"", name,
           R"text("; use "stdout", "stderr", "log(info)", "log(warning)", "log(error)", "file://PATH" or a std::ostream)text"});
    }
  }

  void write(std::string_view line, const Origin& origin) const {
    if (stream_ == nullptr) return append_to_file(line, origin);
    if (severity_.empty()) return write_line(*stream_, line);
    write_line(*stream_,
               join({timestamp(), ": ", severity_, " ", origin.site.line() == 0 ? "typeflow" : origin.site.file_name(),
                     ":", Decimal(origin.site.line()), "] ", line, "\n"}));
  }

 private:
  /// Opened for each line, as TensorFlow does, so the file may be moved or removed between runs.
  void append_to_file(std::string_view line, const Origin& origin) const {
    std::FILE* const file = open_to_append(path_.c_str());
    if (file == nullptr) fail_at(origin, {"cannot open \"", path_, "\" to append: ", std::strerror(errno)});
    std::setvbuf(file, nullptr, _IONBF, 0);
    const bool written = std::fwrite(line.data(), 1, line.size(), file) == line.size();
    if (std::fclose(file) != 0 || !written)
      fail_at(origin, {"cannot write to \"", path_, "\": ", std::strerror(errno)});
  }

  /// `2026-12-25 16:00:00.123456`, in local time.
  static std::string timestamp() {
    const timespec now = wall_time();
    const std::tm local = local_time(now.tv_sec);
    std::array<char, 32> seconds{};
    std::strftime(seconds.data(), seconds.size(), "%Y-%m-%d %H:%M:%S", &local);
    const Decimal padded_microseconds(1'000'000 + now.tv_nsec / 1000);
    return join({seconds.data(), ".", std::string_view(padded_microseconds).substr(1)});
  }

  std::ostream* stream_ = &std::cerr;
  std::string_view severity_;
  String path_;
};

#endif

}  // namespace typeflow::detail

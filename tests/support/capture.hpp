// Captures what reaches the real file descriptors 1 and 2, by whatever route it was written:
//
//   CHECK(support::capture([&] { sess.run(op); }).err == "[1 2 3]\n");
//
// Keep CHECKs out of the captured code, or their reports are captured too.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <iostream>
#include <string>
#include <system_error>

#include "temporary_file.hpp"

namespace support {

/// Sends a file descriptor to a file while it lives. A pipe would block the writer once it was full.
class Redirect {
 public:
  explicit Redirect(int descriptor) : descriptor_(descriptor), original_(checked(::dup(descriptor))) {
    flush();
    const int file = checked(::creat(file_.path().c_str(), 0600));
    checked(::dup2(file, descriptor_));
    ::close(file);
  }
  Redirect(const Redirect&) = delete;
  Redirect& operator=(const Redirect&) = delete;
  ~Redirect() {
    flush();
    ::dup2(original_, descriptor_);
    ::close(original_);
  }

  /// All that has been written so far.
  std::string text() const {
    flush();
    return file_.text();
  }

 private:
  static int checked(int result) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot redirect a stream");
    return result;
  }

  static void flush() {
    std::cout.flush();
    std::clog.flush();
    std::fflush(nullptr);
  }

  TemporaryFile file_;
  int descriptor_;
  int original_;
};

struct Output {
  std::string out;
  std::string err;
};

template <class Action>
Output capture(const Action& action) {
  const Redirect out(STDOUT_FILENO);
  const Redirect err(STDERR_FILENO);
  action();
  return {out.text(), err.text()};
}

}  // namespace support

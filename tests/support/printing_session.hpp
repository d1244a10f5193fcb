// A Session whose prints a test can read:
//
//   support::PrintingSession sess;
//   sess.run(support::marked(x, "a"));
//   CHECK(sess.printed() == "a\n");
#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <utility>

namespace support {

class PrintingSession : public typeflow::Session {
 public:
  PrintingSession() {
    redirect_prints([this](std::string_view line) { text_ += line; });
  }
  PrintingSession(PrintingSession&&) = delete;

  /// All that was printed since the last call. Inlined, it draws a false -Wstringop-overread from g++ 12.
  [[gnu::noinline]] std::string printed() { return std::exchange(text_, {}); }

 private:
  std::string text_;
};

/// `x`, and a line of `message` whenever it runs.
auto marked(const auto& x, const std::string& message) {
  return typeflow::Print(x, std::tuple{}, {.message = message});
}

}  // namespace support

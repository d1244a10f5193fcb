// Runs a recorded Print or print, and checks that its text went to the right stream and to no other.
#pragma once

#include <cctype>
#include <cstddef>
#include <string>
#include <string_view>
#include <typeflow/typeflow.hpp>

#include "recorded_array.hpp"
#include "support/capture.hpp"
#include "support/catch.hpp"
#include "support/temporary_file.hpp"

namespace recorded {

template <class Op>
support::Output output_of(const Op& op, int runs) {
  typeflow::Session sess;
  return support::capture([&] {
    for (int run = 0; run < runs; ++run) sess.run(op);
  });
}

/// Checks and removes a prefix such as `2026-12-25 16:00:00.123456: I file:line] `.
inline std::string without_log_prefix(const std::string& text, char severity) {
  const std::size_t end = text.find("] ");
  REQUIRE(end != std::string::npos);
  const std::string time = R"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6})";
  CHECK_THAT(text.substr(0, end), Catch::Matchers::Matches(time + ": " + severity + R"( .+:\d+)"));
  return text.substr(end + 2);
}

inline void check_printed(support::Output output, std::string_view stream, const std::string& expected) {
  constexpr std::string_view log = "log(";
  if (stream.starts_with(log)) {
    output.err = without_log_prefix(output.err, static_cast<char>(std::toupper(stream[log.size()])));
  }
  CHECK(output.out == (stream == "stdout" ? expected : ""));
  CHECK(output.err == (stream == "stdout" ? "" : expected));
}

inline void check_printed(const support::Output& output, const support::TemporaryFile& file,
                          const std::string& expected) {
  CHECK(file.text() == expected);
  CHECK(output.out.empty());
  CHECK(output.err.empty());
}

}  // namespace recorded

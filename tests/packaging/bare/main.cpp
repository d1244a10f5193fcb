// Runs the cases, and writes what failed to the file `report`, whose last line has the counts.
//
// With no exceptions it passes over the checks that expect an error, and counts them as `left`. Given a number, it
// makes that one of them and ends.
#include <cstdio>
#include <cstdlib>
#include <regex>
#include <string>
#include <typeflow/core/error.hpp>
#include <utility>
#include <vector>

#include "support/catch.hpp"

namespace {

std::FILE* report = nullptr;
const char* current_case = "";
int checks = 0, failures = 0, errors_left = 0, chosen_error = -1;

auto& cases() {
  static std::vector<std::pair<const char*, void (*)()>> all;
  return all;
}

[[noreturn]] void finish() {
  std::fprintf(report, "cases %zu checks %d left %d\n", cases().size(), checks, errors_left);
  std::exit(failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace

bool bare::add_case(const char* name, void (*body)()) noexcept {
  cases().emplace_back(name, body);
  return true;
}

bool bare::check(bool holds, const char* what) {
  ++checks;
  if (holds) return true;
  ++failures;
  std::fprintf(report, "%s: %s\n", current_case, what);
  std::fflush(report);
  return false;
}

void bare::check_fails(const std::function<void()>& action, const Matcher& matches) {
#ifdef __cpp_exceptions
  try {
    action();
  } catch (const typeflow::Error& error) {
    check(matches(error.what()), error.what());
    return;
  }
#else
  if (errors_left++ != chosen_error) return;
  static const Matcher expected = matches;
  typeflow::set_error_handler([](const typeflow::Error& error) {
    check(expected(error.what()), error.what());
    finish();
  });
  action();
#endif
  check(false, "there was no error");
}

bare::Matcher contains(const std::string& text) {
  return [text](const std::string& whole) { return whole.find(text) != std::string::npos; };
}

bare::Matcher Catch::Matchers::Matches(const std::string& pattern) {
  return [pattern](const std::string& text) { return std::regex_match(text, std::regex(pattern)); };
}

int main(int argc, char** argv) {
  report = std::fopen("report", "wb");
  if (report == nullptr) return EXIT_FAILURE;
  if (argc > 1) chosen_error = std::stoi(argv[1]);
  for (const auto& [name, body] : cases()) {
    current_case = name;
    body();
  }
  finish();
}

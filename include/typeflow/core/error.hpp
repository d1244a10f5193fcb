#pragma once

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

#include <typeflow/system/target.hpp>

namespace typeflow {

/// Every mistake that types cannot show. The message names the node, the cause and the remedy.
class [[gnu::visibility("default")]] Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using ErrorHandler = void (*)(const Error&);

namespace detail_global {

[[gnu::visibility("default")]] inline std::atomic<ErrorHandler> error_handler{nullptr};

}  // namespace detail_global

namespace detail {

using Pieces = std::initializer_list<std::string_view>;

/// The words of a message, while they are put together. Text that is kept is a `String`.
using Words = std::string;

/// Any kind of string, to be written at its end.
class Appender {
 public:
  template <class Target>
    requires requires(Target& target) { target.append(std::string_view()); }
  Appender(Target& target) : target_(&target), add_(&add_to<Target>) {}

  void add(std::string_view piece) const { add_(target_, piece); }

 private:
  template <class Target>
  static void add_to(void* target, std::string_view piece) {
    static_cast<Target*>(target)->append(piece);
  }

  void* target_;
  void (*add_)(void*, std::string_view);
};

/// Kept out of line, since `std::string`'s inlined appends are slow to compile.
[[gnu::noinline]] inline void append(Appender text, Pieces pieces) {
  for (const std::string_view piece : pieces) text.add(piece);
}

[[gnu::noinline]] inline Words join(Pieces pieces) {
  Words text;
  append(text, pieces);
  return text;
}

/// The one place that throws.
[[noreturn, gnu::cold, gnu::noinline]] inline void fail(Pieces message) {
  const Error error(join(message));
  if (const ErrorHandler handler = error_handler) handler(error);
#ifdef __cpp_exceptions
  throw Error(error);
#else
  std::fprintf(stderr, "typeflow: %s\n", error.what());
  std::abort();
#endif
}

}  // namespace detail

/// Has `handler` see every error first, on the thread where it arises, and returns the handler before it. If `handler`
/// returns, the error is thrown or, in a build with no exceptions, printed before the program aborts.
inline ErrorHandler set_error_handler(ErrorHandler handler) { return detail::error_handler.exchange(handler); }

}  // namespace typeflow

#pragma once

#include <cstdio>
#include <stdexcept>
#include <string_view>

#include <typeflow/core/words.hpp>
#include <typeflow/system/bare_metal.hpp>

namespace typeflow {

/// Every mistake that types cannot show. The message names the node, the cause and the remedy.
#if TYPEFLOW_BARE_METAL
class Error {  // A `std::runtime_error` would keep its message on the heap.
 public:
  explicit Error(const detail::Words& message) : message_(message) {}
  const char* what() const { return message_.c_str(); }

 private:
  detail::Words message_;
};
#else
class [[gnu::visibility("default")]] Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};
#endif

using ErrorHandler = void (*)(const Error&);
using PrintHandler = void (*)(std::string_view);

namespace detail_global {

[[gnu::visibility("default")]] inline Atomic<ErrorHandler> error_handler{nullptr};
[[gnu::visibility("default")]] inline Atomic<PrintHandler> print_handler{nullptr};

}  // namespace detail_global

namespace detail {

/// Ends the program, for a mistake that cannot be thrown.
[[noreturn, gnu::cold, gnu::noinline]] inline void halt(Pieces message) {
  const Error error(join(message));
  if (const ErrorHandler handler = error_handler) handler(error);
  if (const PrintHandler print = print_handler) {
    for (const std::string_view piece : Pieces{"typeflow: ", error.what(), "\n"}) print(piece);
  } else if constexpr (!is_bare_metal) {
    std::fprintf(stderr, "typeflow: %s\n", error.what());
  }
  stop_program();
}

/// The one place that throws.
[[noreturn, gnu::cold, gnu::noinline]] inline void fail(Pieces message) {
#ifdef __cpp_exceptions
  const Error error(join(message));
  if (const ErrorHandler handler = error_handler) handler(error);
  throw Error(error);
#else
  halt(message);
#endif
}

}  // namespace detail

/// Has `handler` see every error first, on the thread where it arises, and returns the handler before it. If `handler`
/// returns, the error is thrown or, in a build with no exceptions, printed before the program aborts.
inline ErrorHandler set_error_handler(ErrorHandler handler) { return detail::error_handler.exchange(handler); }

/// Gives `handler` all that typeflow would write to stdout or stderr, in every Session that has not redirected its
/// prints and outside any. Returns the handler before it. Firmware has no other way to print.
inline PrintHandler set_print_handler(PrintHandler handler) { return detail::print_handler.exchange(handler); }

}  // namespace typeflow

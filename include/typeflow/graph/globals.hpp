#pragma once

#include <cstdint>

#include <typeflow/core/error.hpp>
#include <typeflow/system/bare_metal.hpp>

namespace typeflow {
namespace detail {

class Context;
struct Node;

}  // namespace detail

namespace detail_global {

[[gnu::visibility("default")]] inline Atomic<std::uint64_t> last_serial{0};

[[gnu::visibility("default")]] inline TYPEFLOW_THREAD_LOCAL const detail::Context* innermost_context = nullptr;

/// Told of each action that dies before any plan has needed it. debug.hpp sets it as the program starts.
[[gnu::visibility("default")]] inline void (*on_dropped_action)(const detail::Node&) = nullptr;

}  // namespace detail_global

namespace detail {

/// Remembers which `last_serial` its maker saw. Numbers from two counters would take one node for another, in silence.
class SerialSource {
 public:
  void check() const {
    if (counter_ == &last_serial) return;
    fail(
        {"a node or a Session came from a shared library that has its own copy of typeflow's globals; link the "
         "program with -rdynamic, and the library without -Bsymbolic or a version script that hides them. On Windows "
         "each DLL has its own copy, so pass only Arrays"});
  }

 private:
  const void* counter_ = &last_serial;
};

}  // namespace detail
}  // namespace typeflow

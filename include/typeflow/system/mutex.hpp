#pragma once

#include <mutex>

#include <typeflow/system/target.hpp>

// A standard library for a microcontroller or for WebAssembly may have no threads, and then it has no `std::mutex`.
#if (defined(__GLIBCXX__) && !defined(_GLIBCXX_HAS_GTHREADS)) || defined(_LIBCPP_HAS_NO_THREADS) || \
    (defined(_LIBCPP_HAS_THREADS) && !_LIBCPP_HAS_THREADS)

namespace typeflow::detail_global {

struct Mutex {
  void lock() {}
  void unlock() {}
};

}  // namespace typeflow::detail_global

#else

namespace typeflow::detail_global {

using Mutex = std::mutex;

}  // namespace typeflow::detail_global

#endif

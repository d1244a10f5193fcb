#pragma once

#include <ctime>

#if !defined(TIME_UTC)
#include <sys/time.h>
#endif

#include <typeflow/system/target.hpp>

// <chrono> would do for the first of these, but is slow to compile.
namespace typeflow::detail {

/// The time since 1970.
inline timespec wall_time() {
  timespec now{};
#if defined(TIME_UTC)
  ::timespec_get(&now, TIME_UTC);
#else
  timeval coarse{};
  ::gettimeofday(&coarse, nullptr);
  now.tv_sec = coarse.tv_sec;
  now.tv_nsec = coarse.tv_usec * 1000;
#endif
  return now;
}

inline std::tm local_time(std::time_t time) {
  std::tm local{};
#if defined(_WIN32)
  ::localtime_s(&local, &time);
#else
  ::localtime_r(&time, &local);
#endif
  return local;
}

}  // namespace typeflow::detail

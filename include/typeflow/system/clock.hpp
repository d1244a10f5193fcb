#pragma once

#include <ctime>

#include <typeflow/system/bare_metal.hpp>

#if !TYPEFLOW_BARE_METAL && !defined(TIME_UTC)
#include <sys/time.h>
#endif

// <chrono> would do for the first of these, but is slow to compile.
namespace typeflow::detail {

/// The time since 1970, or zero where there is no clock.
inline timespec wall_time() {
  timespec now{};
#if TYPEFLOW_BARE_METAL
#elif defined(TIME_UTC)
  ::timespec_get(&now, TIME_UTC);
#else
  timeval coarse{};
  ::gettimeofday(&coarse, nullptr);
  now.tv_sec = coarse.tv_sec;
  now.tv_nsec = coarse.tv_usec * 1000;
#endif
  return now;
}

#if !TYPEFLOW_BARE_METAL
inline std::tm local_time(std::time_t time) {
  std::tm local{};
#if defined(_WIN32)
  ::localtime_s(&local, &time);
#else
  ::localtime_r(&time, &local);
#endif
  return local;
}
#endif

}  // namespace typeflow::detail

#pragma once

#include <typeflow/system/target.hpp>

namespace typeflow::detail {

/// Its address tells one program or shared library, built for one instruction set, from another.
#if defined(_WIN32)  // A DLL shares nothing unless it is asked to.
TYPEFLOW_PER_TARGET inline constexpr char this_binary = 0;
#else
TYPEFLOW_PER_TARGET [[gnu::visibility("hidden")]] inline constexpr char this_binary = 0;
#endif

}  // namespace typeflow::detail

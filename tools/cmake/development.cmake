# Settings for our own programs: examples, tests and benchmarks. None of them reaches a user's target.
include(CheckCXXCompilerFlag)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

check_cxx_compiler_flag(-march=native TYPEFLOW_HAS_MARCH_NATIVE)
if(TYPEFLOW_HAS_MARCH_NATIVE)
  set(TYPEFLOW_NATIVE -march=native)
endif()

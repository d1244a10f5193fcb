include(CMakeFindDependencyMacro)
find_dependency(Boost 1.74)
find_dependency(xsimd)

include("${CMAKE_CURRENT_LIST_DIR}/xsimd_headers.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/typeflowTargets.cmake")

include(CMakeFindDependencyMacro)
find_dependency(Boost 1.74)
find_dependency(xsimd)

include("${CMAKE_CURRENT_LIST_DIR}/xsimd_headers.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/typeflowTargets.cmake")

# Only <typeflow/io.hpp> needs it.
find_package(nlohmann_json 3 QUIET)
if(nlohmann_json_FOUND)
  set_property(TARGET typeflow::typeflow APPEND PROPERTY INTERFACE_LINK_LIBRARIES nlohmann_json::nlohmann_json)
endif()
